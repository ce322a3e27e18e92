// A compiled function as plain C, which builds and runs without Tenweld.
#pragma once

#include <tenweld/program.h>

namespace tenweld {

struct ExportOptions {
  // "native", "x86-64", "x86-64-v3", "x86-64-v4" or "aarch64". This CPU need not run it. If empty, the
  // function's own, which by default is this machine's.
  std::string target;
  // Include a thread pool, which needs pthreads. A caller's own parallel-for works either way.
  bool thread_pool = true;
  std::vector<std::string> output_names;  // for the header; any text
};

// Writes NAME.c, NAME.h and NAME.weights, and makes the directory if need be. The name is a C identifier, and
// starts each name in the header. Variables and random generators start from the state that they have now.
// A function keeps large captured Tensors only in packed form, so another target than its own needs the
// caller to still hold them.
void export_c(const Program& function, const std::string& directory, const std::string& name,
              const ExportOptions& options = {});
// Traces as compile_program does, and makes no machine code for this process.
void export_c(const TensorFunction& function, const std::vector<Spec>& specs, const std::string& directory,
              const std::string& name, const ExportOptions& options = {});

}  // namespace tenweld
