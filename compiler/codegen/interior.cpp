#include "compiler/codegen/interior.h"

#include <algorithm>
#include <cmath>

#include "compiler/measure.h"

namespace tenweld::compiler {

using ir::Expr;
using ir::Index;

std::optional<Interior> find_interior(const ir::Stage& stage, const ir::Symbol& vector_axis) {
  constexpr double shortest_row = 48;
  if (estimate(*vector_axis->extent) < shortest_row) return std::nullopt;
  const std::vector<ir::Axis> axes = all_axes(stage);
  // The side of a guard that nearly all points take, if its condition is affine in the stage's axes.
  const auto usual_side = [&](Expr node) -> std::optional<bool> {
    if (!node->is(ir::ExprNode::Kind::guard) || !node->positions.empty()) return std::nullopt;
    Index centre = node->indices[0];
    double spread = 0;
    for (const ir::Axis& axis : axes) {
      const auto stride = stride_along(node->indices[0], axis.symbol);
      if (!stride || !(stage.find_axis(axis.symbol) != nullptr ? stride->is_constant() : *stride == 0))
        return std::nullopt;
      const Index& whole = *axis.symbol->extent;
      // Tile numbers count as 0, which leaves the axis its whole range.
      centre = substitute(centre, axis.symbol, floor_div(whole, 2));
      spread += std::abs(estimate(*stride * whole)) / 2;
    }
    if (!node->operands[1]->reads) return true;
    return std::abs(estimate(centre)) >= 0.7 * spread && spread > 0 ? std::optional(estimate(centre) >= 0)
                                                                    : std::nullopt;
  };

  Interior interior;
  ir::Rewriter without_edges([&](Expr node, ir::Rewriter& rewriter) -> Expr {
    const auto side = usual_side(node);
    if (!side) return nullptr;
    // Of conditions that differ by a constant, the strictest decides.
    const Index condition = *side ? node->indices[0] : -node->indices[0] - 1;
    const auto like = std::ranges::find_if(
        interior.conditions, [&](const Index& other) { return (other - condition).is_constant(); });
    if (like == interior.conditions.end()) {
      interior.conditions.push_back(condition);
    } else {
      *like = min(*like, condition);
    }
    return rewriter(node->operands[*side ? 0 : 1]);
  });
  ir::Stage inside = stage;
  inside.rewrite_values(without_edges);
  interior.stores = std::move(inside.stores);
  const bool along_vectors = std::ranges::any_of(
      interior.conditions, [&](const Index& each) { return mentions(each, vector_axis); });
  return along_vectors ? std::optional(std::move(interior)) : std::nullopt;
}

Index margin(const Interior& interior, const std::vector<Range>& box) {
  Index least = 0;
  for (Index condition : interior.conditions) {
    for (const Range& range : box) {
      const bool falls = stride_along(condition, range.axis)->constant() < 0;
      condition = substitute(condition, range.axis, range.first + (falls ? range.count - 1 : 0));
    }
    least = min(least, condition);
  }
  return least;
}

}  // namespace tenweld::compiler
