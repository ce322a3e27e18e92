// What an operator sees of the node that calls it.
#pragma once

#include "formats/onnx/graph.h"

namespace tenweld::onnx {

class Tracer;
struct Scope;

// A node's outputs. Those that it does not name may be left off the end.
struct Results : std::vector<Value> {
  using std::vector<Value>::vector;
  // NOLINTBEGIN(google-explicit-constructor)
  Results(Tensor tensor) { emplace_back(std::move(tensor)); }
  Results(Value value) { push_back(std::move(value)); }
  Results(const std::vector<Tensor>& tensors) : std::vector<Value>(tensors.begin(), tensors.end()) {}
  // NOLINTEND(google-explicit-constructor)
};

// Whatever is missing or of the wrong kind is a FormatError.
class Call {
 public:
  // An input that is left out is null.
  Call(Tracer& tracer, Scope& scope, const Node& node, std::vector<Value*> inputs)
      : tracer_(tracer), scope_(scope), node_(node), inputs_(std::move(inputs)) {}

  [[nodiscard]] const std::string& name() const { return node_.op.name; }
  [[nodiscard]] std::int64_t opset() const;
  [[nodiscard]] int output_count() const { return static_cast<int>(node_.outputs.size()); }
  [[nodiscard]] bool wants(int output) const {
    return output < output_count() && !node_.outputs[output].empty();
  }

  // Inputs.
  [[nodiscard]] int count() const { return static_cast<int>(inputs_.size()); }
  [[nodiscard]] bool has(int input) const { return input < count() && inputs_[input] != nullptr; }
  [[nodiscard]] Value& value(int input) const;
  Tensor operator[](int input) const;
  [[nodiscard]] std::optional<Tensor> optional(int input) const;
  [[nodiscard]] std::vector<Tensor> tensors() const;
  [[nodiscard]] const std::vector<Value>& sequence(int input) const;
  // Throws ShapeError unless the input has this rank.
  [[nodiscard]] Tensor of_rank(int input, int rank) const;

  // An input's elements, for an operator whose form depends on them. The program is specialised on whatever
  // of them is known only at the call.
  [[nodiscard]] Shape sizes(int input) const;
  [[nodiscard]] Dim size(int input) const { return only(sizes(input)); }
  [[nodiscard]] Integers integers(int input) const;
  [[nodiscard]] std::int64_t integer(int input) const { return only(integers(input)); }
  [[nodiscard]] std::vector<double> reals(int input) const;
  [[nodiscard]] double real(int input) const { return only(reals(input)); }
  // The same for a count or a condition that the operator has computed.
  [[nodiscard]] std::int64_t decide(Value& number) const;

  // Attributes, with their defaults. Integers are limited to 32 bits.
  [[nodiscard]] const Attribute* find(std::string_view name) const;
  [[nodiscard]] const Attribute& attribute(std::string_view name) const;
  [[nodiscard]] int get(std::string_view name) const { return narrow(only(attribute(name).integers)); }
  [[nodiscard]] int get(std::string_view name, int otherwise) const;
  [[nodiscard]] double get(std::string_view name, double otherwise) const;
  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const {
    return get(name, otherwise ? 1 : 0) != 0;
  }
  [[nodiscard]] Integers list(std::string_view name, Integers otherwise = {}) const;
  [[nodiscard]] DType dtype(std::string_view name, DType otherwise) const;
  // One of the choices; by default the first.
  [[nodiscard]] std::string_view choice(std::string_view name,
                                        std::initializer_list<std::string_view> choices) const;

  // Axes of a tensor of this rank, counted from the start.
  [[nodiscard]] static int axis(std::int64_t given, int rank);
  [[nodiscard]] static std::vector<int> axes(const Integers& given, int rank);
  // From the attribute "axes", or the input that took its place in later opsets.
  [[nodiscard]] std::optional<Integers> listed_axes(int input) const;

  // Traces the subgraph in an attribute.
  [[nodiscard]] Results run(std::string_view name, std::vector<Value> arguments) const;
  // Counts unrolled steps against the limit on a model's size.
  void spend(std::int64_t steps) const;
  [[nodiscard]] Tracer& tracer() const { return tracer_; }

  template <typename T>
  static T only(const std::vector<T>& values) {
    if (values.size() != 1) fail("it got {} values where it takes one", values.size());
    return values.front();
  }
  static int narrow(std::int64_t number);

 private:
  Tracer& tracer_;
  Scope& scope_;
  const Node& node_;
  std::vector<Value*> inputs_;
};

}  // namespace tenweld::onnx
