#include "compiler/schedule/access.h"

#include <algorithm>

namespace tenweld::compiler {

using ir::Axis;
using ir::Index;

std::optional<Index> lane_stride(ir::Expr access, const ir::Symbol& axis, int lanes) {
  if (std::ranges::any_of(access->positions,
                          [&](const ir::Symbol& at) { return at->value->depends_on(axis); })) {
    return std::nullopt;
  }
  if (auto stride = stride_along(access->indices[0], axis)) return stride;
  const ir::Symbol lane = ir::make_axis("lane", lanes);
  return stride_along(
      substitute(access->indices[0], axis, Index(ir::make_symbol("vector")) * lanes + Index(lane)), lane);
}

const Axis* transposable_axis(ir::Expr access, const ir::Symbol& axis, const std::vector<Axis>& axes) {
  constexpr int shortest_row = 8;
  const auto stride = lane_stride(access, axis, shortest_row);
  if (!stride || *stride == 0 || *stride == 1 || !access->positions.empty()) return nullptr;
  const auto found = std::ranges::find_if(axes, [&](const Axis& other) {
    return other.symbol != axis && !other.ordered && estimate(other.extent) >= shortest_row &&
           !is_pinned(other, axes) && lane_stride(access, other.symbol, shortest_row) == 1;
  });
  return found != axes.end() ? &*found : nullptr;
}

bool is_pinned(const Axis& axis, const std::vector<Axis>& axes) {
  return std::ranges::any_of(axes, [&](const Axis& other) { return mentions(other.extent, axis.symbol); });
}

}  // namespace tenweld::compiler
