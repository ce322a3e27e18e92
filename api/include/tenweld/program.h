// `compile` with its types erased, for bindings and importers. compile.h has the typed form.
#pragma once

#include <tenweld/options.h>
#include <tenweld/tensor.h>

#include <variant>

namespace tenweld {

namespace detail {
class CompiledProgram;
class ProgramCache;
}  // namespace detail

// What an argument must be. Each symbol must be, alone or as a * symbol + b, the size of some axis or an
// integer argument.
struct Spec {
  enum class Kind : std::uint8_t { tensor, real, integer };

  DType dtype = f32;
  Shape shape;
  std::string name;  // for messages and dumps
  Kind kind = Kind::tensor;

  static Spec like(const Tensor& x) { return {x.dtype(), x.shape()}; }
  // A number given at each call. The callable gets it as a plain scalar.
  static Spec real() { return {.kind = Kind::real}; }
  // An integer given at each call, which becomes the value of `dim`: a size, or a position in a cache.
  static Spec integer(const Dim& dim) { return {.dtype = i64, .shape = {dim}, .kind = Kind::integer}; }
};

// One argument of a call. What it points to must outlive the call.
using Argument = std::variant<Scalar, const Tensor*, View>;

struct KernelArray {
  enum class Role : std::uint8_t { input, output, temporary, prepared };
  std::string name;
  DType dtype = f32;
  Shape shape;
  Role role = Role::input;
  bool is_written = false;
};

struct Kernel {
  std::string name;
  std::string source;  // C that compiles by itself
  std::vector<KernelArray> arrays;
  std::vector<std::string> ops;
  Dim bytes_moved;
  Dim flops;
  std::vector<std::string> notes;  // the schedule, and why a neighbour was not fused
};

// A shared handle to a compiled function. Any number of threads may call it at once.
class Program {
 public:
  // Runs now. `results` has one place for each output. Arguments may alias, be strided or be unaligned; a
  // new pattern of strides compiles once more.
  void call(std::span<const Argument> arguments, std::span<Tensor> results) const;
  [[nodiscard]] std::vector<Tensor> call(std::span<const Tensor> arguments) const;
  // As call, but a result's place that holds borrowed memory is written through. Any other place is replaced.
  void call_into(std::span<const Argument> arguments, std::span<Tensor> results) const;
  // Those that a call with these arguments runs.
  [[nodiscard]] std::vector<Kernel> kernels(std::span<const Argument> arguments) const;
  // Calls it, and gives the seconds that each of those took.
  [[nodiscard]] std::vector<double> profile(std::span<const Argument> arguments) const;

  [[nodiscard]] const std::vector<Spec>& inputs() const;
  [[nodiscard]] const std::vector<Spec>& outputs() const;

  // These describe the program for row-major arguments. Kernels are in the order that a call runs them.
  [[nodiscard]] std::vector<Kernel> kernels() const;
  // With each size at the value that these arguments give it.
  [[nodiscard]] std::vector<Kernel> kernels_for(std::span<const Argument> arguments) const;
  [[nodiscard]] std::string source() const;
  [[nodiscard]] std::string explain() const;
  // One self-contained page: the graph by kernel, and each kernel's cost, notes and C.
  [[nodiscard]] std::string explain_html(std::string_view title = "Compiled function") const;
  [[nodiscard]] std::string graph_text() const;
  [[nodiscard]] std::string graph_dot() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<const detail::CompiledProgram> state_;
};

// Programs of one family share machine code where their graphs differ only in sizes, scalars or captured
// Tensors: what has changed once becomes an argument of the code. So a tracer can trace each shape with
// plain numbers, and a hundred batch sizes compile at most three times.
class ProgramFamily {
 public:
  ProgramFamily();

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::ProgramCache> state_;
};

using TensorFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

// Calls `function` once, on this thread, with a traced Tensor for each Spec.
Program compile_program(const TensorFunction& function, const std::vector<Spec>& specs,
                        const Options& options = {}, const ProgramFamily* family = nullptr);

// True while this thread is inside the callable of a `compile` or a `grad`.
bool is_tracing();

}  // namespace tenweld
