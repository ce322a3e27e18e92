#include "compiler/codegen/interior.h"

#include <algorithm>

#include "compiler/measure.h"

namespace tenweld::compiler {

using ir::Expr;
using ir::Index;

std::optional<Interior> find_interior(const ir::Stage& stage, const ir::Symbol& vector_axis) {
  constexpr double shortest_row = 48;
  if (estimate(*vector_axis->extent) < shortest_row) return std::nullopt;
  const std::vector<ir::Axis> axes = all_axes(stage);
  const auto is_edge = [&](Expr node) {
    if (!node->is(ir::ExprNode::Kind::guard) || node->operands[1]->reads || !node->positions.empty())
      return false;
    return std::ranges::all_of(axes, [&](const ir::Axis& axis) {
      const auto stride = stride_along(node->indices[0], axis.symbol);
      return stride && (stage.find_axis(axis.symbol) != nullptr ? stride->is_constant() : *stride == 0);
    });
  };

  Interior interior;
  ir::Rewriter without_edges([&](Expr node, ir::Rewriter& rewriter) -> Expr {
    if (!is_edge(node)) return nullptr;
    // Of conditions that differ by a constant, the strictest decides.
    const Index& condition = node->indices[0];
    const auto like = std::ranges::find_if(
        interior.conditions, [&](const Index& other) { return (other - condition).is_constant(); });
    if (like == interior.conditions.end()) {
      interior.conditions.push_back(condition);
    } else {
      *like = min(*like, condition);
    }
    return rewriter(node->operands[0]);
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
