// A libFuzzer target for the ONNX importer. Any bytes must be read and traced, or refused with an Error.
#include <tenweld/onnx.h>

namespace tw = tenweld;

// Ends the compile early: machine code would take most of the time, and the compiler has its own random
// tests.
struct Traced {};

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    const tw::onnx::Model model = tw::onnx::parse({data, size}, {.lazy = true});
    const auto trace = [&](const std::vector<tw::Tensor>& inputs) -> std::vector<tw::Tensor> {
      model.function()(inputs);
      throw Traced();
    };
    tw::compile_program(trace, model.specs());
  } catch (const tw::Error&) {  // NOLINT(bugprone-empty-catch)
  } catch (const Traced&) {     // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
