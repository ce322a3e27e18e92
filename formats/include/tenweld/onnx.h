// Models in ONNX's format.
#pragma once

#include <tenweld/files.h>
#include <tenweld/program.h>

namespace tenweld::onnx {

// A valid model that needs an operator, an attribute or a type that Tenweld lacks.
class UnsupportedError : public FormatError {
 public:
  using FormatError::FormatError;
};

// An input or an output, as the model declares it.
struct Port {
  // A fixed size, or the name of one that may change. Axis 0 of an input x is "x_0" if it has neither.
  using Size = std::variant<std::int64_t, std::string>;

  std::string name;
  DType dtype = f32;
  std::optional<std::vector<Size>> shape;  // none if even the rank is open
};
std::string to_string(const Port& port);

using NamedSizes = std::map<std::string, std::int64_t>;

struct LoadOptions {
  NamedSizes fixed;    // named sizes that will never change
  NamedSizes typical;  // the values of the others that the schedule should suit best
  Options compiler;
  bool lazy = false;  // compile at the first use, not at the load
};

// A shared handle to a model and its compiled code. Any number of threads may run it at once.
class Model {
 public:
  // In the file's order. An input that has a stored default is not listed, but may be given.
  [[nodiscard]] const std::vector<Port>& inputs() const;
  [[nodiscard]] const std::vector<Port>& outputs() const;
  [[nodiscard]] const Metadata& metadata() const;

  // Gives every output by name. Throws ValueError, TypeError or ShapeError for an input whose name, dtype or
  // shape the model does not take.
  [[nodiscard]] NamedTensors run(const NamedTensors& inputs) const;

  // The one program that serves every size, with the model's inputs and outputs in order. Throws ValueError,
  // which says why, if there is none because the graph takes its form from an input's sizes or values.
  [[nodiscard]] Program program() const;
  // The program that gives the outputs for these inputs. Its arguments are named as they are.
  [[nodiscard]] Program program(const NamedTensors& inputs) const;

  // What program() is compiled from, for compile_program or export_c: a function of all the inputs in order.
  // It throws as program() does. The Specs are those of the inputs whose rank is stated.
  [[nodiscard]] TensorFunction function() const;
  [[nodiscard]] const std::vector<Spec>& specs() const;

 private:
  class State;
  friend Model load(const std::string& path, const LoadOptions& options);
  friend Model parse(std::string bytes, const LoadOptions& options);
  explicit Model(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

// Reads and compiles. Throws FileError, FormatError, or one UnsupportedError that lists all that is missing.
Model load(const std::string& path, const LoadOptions& options = {});
// The same for a file's contents, which can't have external data.
Model parse(std::string bytes, const LoadOptions& options = {});

// A serialised TensorProto, as in ONNX's test data.
Tensor parse_tensor(std::string bytes);

// The names of the supported operators, sorted.
std::vector<std::string> operator_names();

}  // namespace tenweld::onnx
