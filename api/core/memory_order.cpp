#include "api/core/memory_order.h"

#include <algorithm>
#include <numeric>

namespace tenweld::detail {
namespace {

// Only the order of a node's strides counts here. A node with none is as easy to make in any order.
using Strides = Sizes;

bool keeps_axes(const Node& node) {
  return ir::is_elementwise(node.op) || node.op == Op::slice || node.op == Op::pad || node.op == Op::concat ||
         node.op == Op::scan;
}

// Axes of 1 come first, as does one that has no stride yet, such as the axis that `stack` adds.
Sizes order_of(const Strides& strides, const Shape& shape) {
  Sizes order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t axis) {
    const bool is_first = shape[axis] == 1 || strides[axis] == 0;
    return std::pair(is_first ? std::numeric_limits<std::int64_t>::min() : -std::abs(strides[axis]), axis);
  });
  return order;
}

Strides of_stored(const Node& node) {
  const Sizes shape = to_sizes(node.shape);
  Strides strides = node.storage.strides.empty() ? row_major_strides(shape) : node.storage.strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) {
      strides[axis] = 0;
    } else if (strides[axis] == 0) {
      return {};
    }
  }
  return strides;
}

// What the operands that are not broadcast agree on, or else row-major.
Strides of_operands(const Node& node, const std::vector<Strides>& known) {
  const Strides* shared = nullptr;
  for (const Tensor& tensor : node.operands) {
    const Node& operand = node_of(tensor);
    const Strides& strides = known[operand.position];
    if (strides.empty() || (ir::is_elementwise(node.op) && operand.shape != node.shape)) continue;
    if (shared == nullptr) shared = &strides;
    if (*shared != strides && order_of(*shared, node.shape) != order_of(strides, node.shape)) {
      return row_major_strides(to_sizes(node.shape));
    }
  }
  return shared == nullptr ? Strides() : *shared;
}

Strides strides_of(const Node& node, const std::vector<Strides>& known) {
  if (std::ranges::contains(node.shape, 0)) return {};
  if (node.is_evaluated()) return of_stored(node);
  if (keeps_axes(node)) return of_operands(node, known);
  if (node.op != Op::permute && node.op != Op::reshape) return {};
  const Node& source = node_of(node.operands.front());
  const Strides& old = known[source.position];
  if (old.empty()) return {};
  if (node.op == Op::reshape)
    return reshaped_strides(to_sizes(source.shape), old, to_sizes(node.shape)).value_or(Strides());
  Strides strides;
  for (const Dim& axis : node.attributes) strides.push_back(old[axis.value()]);
  return strides;
}

}  // namespace

std::vector<Sizes> memory_orders(const Walk& walk, std::span<const Tensor> outputs) {
  const bool may_differ = std::ranges::any_of(walk.order(), [](const Tensor* tensor) {
    const Node& node = node_of(*tensor);
    return node.is_evaluated() ? !node.storage.strides.empty() : node.op == Op::permute;
  });
  if (!may_differ) return {};
  std::vector<Strides> known;
  known.reserve(walk.order().size());
  for (const Tensor* tensor : walk.order()) known.push_back(strides_of(node_of(*tensor), known));
  std::vector<Sizes> orders;
  for (const Tensor& output : outputs) {
    Sizes& order = orders.emplace_back(order_of(known[node_of(output).position], output.shape()));
    if (!order.empty() && strides_in_order(output.shape(), order).empty()) order.clear();
  }
  return orders;
}

std::vector<InputSet> followed_inputs(const Walk& walk, std::span<const Tensor> outputs,
                                      std::span<const Tensor> inputs) {
  std::vector<InputSet> known(walk.order().size());
  for (std::size_t at = 0; at < std::min(inputs.size(), InputSet().size()); ++at) {
    if (node_of(inputs[at]).op == Op::input) known[node_of(inputs[at]).position].set(at);
  }
  for (const Tensor* tensor : walk.order()) {
    const Node& node = node_of(*tensor);
    if (node.is_evaluated() || !keeps_axes(node)) continue;
    for (const Tensor& operand : node.operands) {
      const bool is_broadcast = ir::is_elementwise(node.op) ? operand.shape() != node.shape
                                                            : operand.shape().size() != node.shape.size();
      if (!is_broadcast) known[node.position] |= known[node_of(operand).position];
    }
  }
  std::vector<InputSet> followed;
  for (const Tensor& output : outputs) followed.push_back(known[node_of(output).position]);
  return followed;
}

Sizes strides_in_order(const Shape& shape, const Sizes& order) {
  Sizes strides(order.size());
  std::int64_t inner = 1;
  bool is_row_major = true;
  std::int64_t inner_axis = max_rank;
  for (std::size_t at = order.size(); at-- > 0;) {
    const std::int64_t extent = shape[order[at]].value();
    if (extent == 1) continue;
    strides[order[at]] = std::exchange(inner, inner * extent);
    is_row_major = is_row_major && order[at] < std::exchange(inner_axis, order[at]);
  }
  if (is_row_major || inner == 0) strides.clear();
  return strides;
}

}  // namespace tenweld::detail
