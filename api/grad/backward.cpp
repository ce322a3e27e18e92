// The walk back along a tape.
#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/grad.h>
#include <tenweld/reduction.h>

#include <algorithm>
#include <unordered_map>

#include "api/grad/rules.h"
#include "api/ops/primitives.h"

namespace tenweld {

using namespace detail;

namespace {

// Sums over the axes along which x was broadcast, and broadcasts along those that the cotangent lacks.
Tensor shaped_like(const Tensor& cotangent, const Tensor& x) {
  const int added = cotangent.ndim() - x.ndim();
  std::vector<int> axes;
  Shape shape;
  for (int axis = 0; axis < cotangent.ndim(); ++axis) {
    const bool stretched = axis < added || (x.shape(axis - added) == 1 && cotangent.shape(axis) != 1);
    if (stretched) axes.push_back(axis);
    if (axis >= added) shape.push_back(stretched ? 1 : cotangent.shape(axis));
  }
  return broadcasted(reshaped(sum(cotangent, axes), shape), x.shape()).astype(x.dtype());
}

class Cotangents {
 public:
  void add(const Tensor& x, const Tensor& cotangent) {
    if (!cotangent.has_value()) return;
    Tensor& total = totals_[&node_of(x)];
    total = total.has_value() ? total + shaped_like(cotangent, x) : shaped_like(cotangent, x);
  }

  // It has no value if nothing was added.
  [[nodiscard]] Tensor of(const Tensor& x) const {
    const auto found = totals_.find(&node_of(x));
    return found == totals_.end() ? Tensor() : found->second;
  }

  void forget(const Tensor& x) { totals_.erase(&node_of(x)); }

 private:
  std::unordered_map<const Node*, Tensor> totals_;
};

std::vector<Tensor> pull_back(const Tape& tape, const std::vector<Tensor>& inputs,
                              const std::vector<Tensor>& outputs, const std::vector<Tensor>& given) {
  if (given.size() != outputs.size())
    fail<TypeError>("vjp", "got {} cotangents for {} outputs", given.size(), outputs.size());
  Cotangents cotangents;
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    if (!given[at].has_value() || !tape.depends_on_inputs(outputs[at])) continue;
    require_broadcastable("vjp", given[at].shape(), outputs[at].shape());
    cotangents.add(outputs[at], given[at].astype(outputs[at].dtype()));
  }
  for (auto entry = tape.entries().rbegin(); entry != tape.entries().rend(); ++entry) {
    const Tensor cotangent = cotangents.of(entry->result);
    if (!cotangent.has_value()) continue;
    cotangents.forget(entry->result);
    for (int input = 0; input < std::ssize(entry->inputs); ++input) {
      if (!tape.depends_on_inputs(entry->inputs[input])) continue;
      cotangents.add(entry->inputs[input], entry->rule ? entry->rule(cotangent, entry->result, input)
                                                       : primitive_gradient(*entry, cotangent, input));
    }
  }
  std::vector<Tensor> gradients(inputs.size());
  std::ranges::transform(inputs, gradients.begin(), [&](const Tensor& input) {
    const Tensor gradient = cotangents.of(input);
    return gradient.has_value() ? gradient : zeros_like(input);
  });
  return gradients;
}

// With respect to these very nodes, wherever `function` finds them.
Vjp record(const TensorFunction& function, const std::vector<Tensor>& inputs) {
  for (const Tensor& input : inputs) {
    if (!is_float(input.dtype()))
      fail<TypeError>("grad", "an input is {}; only floats have gradients", input.dtype());
  }
  const auto tape = std::make_shared<Tape>(inputs);
  const Tape::Recording recording(tape.get());
  const std::vector<Tensor> outputs = function(inputs);
  return {outputs,
          [=](const std::vector<Tensor>& given) { return pull_back(*tape, inputs, outputs, given); }};
}

ValueAndGrad<std::vector<Tensor>> of_scalar(const Vjp& recorded) {
  if (recorded.outputs.empty()) fail<TypeError>("grad", "the function gives no result");
  const Tensor& value = recorded.outputs.front();
  if (!is_float(value.dtype()))
    fail<TypeError>("grad", "the result is {}; only floats have gradients", value.dtype());
  if (value.ndim() != 0)
    fail<ShapeError>("grad",
                     "the result has the shape {}; it must have no axes. Take its sum or mean, or use vjp",
                     value.shape());
  std::vector<Tensor> cotangents(recorded.outputs.size());
  cotangents.front() = 1;
  return {value, recorded.pullback(cotangents), {recorded.outputs.begin() + 1, recorded.outputs.end()}};
}

}  // namespace

Vjp vjp(const TensorFunction& function, const std::vector<Tensor>& inputs) {
  // Nodes of their own tell the inputs from each other, and from the same Tensors captured.
  std::vector<Tensor> own(inputs.size());
  std::ranges::transform(inputs, own.begin(), alias);
  return record(function, own);
}

ValueAndGrad<std::vector<Tensor>> value_and_grad(const TensorFunction& function,
                                                 const std::vector<Tensor>& inputs) {
  return of_scalar(vjp(function, inputs));
}

ValueAndGrad<std::vector<Tensor>> value_and_grad(const std::function<Tensor()>& loss,
                                                 const std::vector<Variable>& variables) {
  return of_scalar(record([&](const std::vector<Tensor>& /*values*/) { return std::vector{loss()}; },
                          {variables.begin(), variables.end()}));
}

}  // namespace tenweld
