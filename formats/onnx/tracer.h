// Walks a model's nodes inside `compile`, and calls each one's operator.
#pragma once

#include <tenweld/random.h>

#include <unordered_map>

#include "formats/onnx/call.h"

namespace tenweld::onnx {

// One call of a function, or of the main graph.
struct Frame {
  // Null if it refers to an attribute that the caller did not give.
  [[nodiscard]] const Attribute* resolve(const Attribute& attribute) const;

  std::int64_t opset = 0;
  std::map<std::string_view, const Attribute*> attributes;
};

struct Scope {
  // Null for a function's input that its caller left out.
  Value* find(const std::string& name);

  const Frame& frame;
  Scope* outer = nullptr;
  std::unordered_map<std::string_view, Value> values;
};

// Thrown when the trace can't go on without the elements of a value that a call computes.
struct Question {
  Value value;
  std::string asker;
};

class Tracer {
 public:
  // The answers are to the Questions that earlier traces threw, in order.
  Tracer(const Definition& definition, std::span<const Tensor> answers, bool has_symbols, Generator generator)
      : definition_(definition),
        answers_(answers),
        has_symbols_(has_symbols),
        generator_(std::move(generator)) {}

  // The main graph's outputs. An input takes the place of an initializer of its name.
  std::vector<Tensor> model(const std::vector<Spec>& specs, const std::vector<Tensor>& inputs);
  Results subgraph(const Graph& graph, Scope& outer, std::vector<Value> arguments);

  // Makes the value a constant. Throws ShapeError if fixed sizes would do that, or else a Question.
  void settle(Value& value);
  void spend(std::int64_t steps);
  [[nodiscard]] const Generator& generator() const { return generator_; }

 private:
  Results walk(const Graph& graph, Scope& scope);
  void visit(const Node& node, Scope& scope);
  Results expand(const Function& function, const Node& node, const Frame& caller,
                 const std::vector<Value*>& inputs);

  const Definition& definition_;
  std::span<const Tensor> answers_;
  bool has_symbols_;
  Generator generator_;
  int depth_ = 0;
  std::int64_t steps_ = 0;
};

}  // namespace tenweld::onnx
