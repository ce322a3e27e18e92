// Results that need no kernel.
#include <algorithm>
#include <cstring>

#include "api/core/evaluate.h"

namespace tenweld::detail {
namespace {

constexpr std::int64_t largest_host_fill = 1024;

// Turns the storage of a view's operand into the view's. The view has elements.
bool apply_view(const Node& view, Storage& storage) {
  if (view.op == Op::reshape && storage.strides.empty()) return true;
  const Sizes from = to_sizes(view.operands.front().shape());
  const Sizes to = to_sizes(view.shape);
  const Sizes attributes = to_sizes(view.attributes);
  const Sizes old = storage.strides.empty() ? row_major_strides(from) : storage.strides;
  Sizes strides = old;
  switch (view.op) {
    case Op::permute:
      for (std::size_t axis = 0; axis < to.size(); ++axis) strides[axis] = old[attributes[axis]];
      break;
    case Op::broadcast:
      for (std::size_t axis = 0; axis < from.size(); ++axis) strides[axis] = from[axis] == 1 ? 0 : old[axis];
      strides.insert(strides.begin(), to.size() - from.size(), 0);
      break;
    case Op::slice:
      for (std::size_t axis = 0; axis < to.size(); ++axis) {
        storage.data += attributes[2 * axis] * old[axis] * size_of(view.dtype);
        if (to[axis] > 1) strides[axis] *= attributes[2 * axis + 1];
      }
      break;
    case Op::window:
      strides.push_back(to.back() > 1 ? old[attributes[0]] * attributes[2] : 0);
      if (to[attributes[0]] > 1) strides[attributes[0]] *= attributes[1];
      break;
    default:
      const auto reshaped = reshaped_strides(from, old, to);
      if (!reshaped) return false;
      strides = *reshaped;
  }
  storage.strides = canonical_strides(to, strides);
  return true;
}

}  // namespace

std::optional<Storage> storage_without_kernel(const Node& node) {
  if (std::ranges::contains(node.shape, 0)) {
    return node.may_fail ? std::nullopt : std::optional(Storage::allocate(node.shape, node.dtype));
  }
  std::vector<const Node*> views;
  const Node* base = &node;
  for (; !base->is_evaluated() && ir::is_view(base->op); base = &node_of(base->operands.front())) {
    views.push_back(base);
  }
  Storage storage;
  if (base->is_evaluated()) {
    storage = base->storage;
  } else if (base->op == Op::literal && element_count(base->shape).value() <= largest_host_fill) {
    storage = Storage::allocate(base->shape, base->dtype);
    const int width = size_of(base->dtype);
    for (std::int64_t at = 0; at < storage.buffer.size(); at += width)
      std::memcpy(storage.data + at, &base->bits, width);
  } else {
    return std::nullopt;
  }
  const bool is_view =
      std::all_of(views.rbegin(), views.rend(), [&](const Node* view) { return apply_view(*view, storage); });
  return is_view ? std::optional(std::move(storage)) : std::nullopt;
}

}  // namespace tenweld::detail
