#include "compiler/codegen/masks.h"

#include <algorithm>
#include <optional>

#include "compiler/measure.h"

namespace tenweld::compiler {
namespace {

using ir::Expr;
using ir::Index;
using Kind = ir::ExprNode::Kind;

// Not below zero exactly if the condition holds in some lane.
std::optional<Index> in_some_lane(const Index& nonnegative, const ir::Axis& lane) {
  const auto stride = stride_along(nonnegative, lane.symbol);
  if (!stride || !stride->is_constant()) return std::nullopt;
  bool follows_data = false;
  for_each_atom(nonnegative, [&](const ir::Atom& atom) {
    follows_data |= atom->value != nullptr && atom->value->depends_on(lane.symbol);
  });
  if (follows_data) return std::nullopt;
  return substitute(nonnegative, lane.symbol, stride->constant() > 0 ? lane.extent - 1 : 0);
}

// `uniform` is the condition for what all lanes read together.
Expr add_condition(Expr value, const Index& per_lane, const Index& uniform, const ir::Axis& lane) {
  // What the condition itself is made of has been read already.
  const std::vector<Expr> settled = parts(value->pool->index(per_lane));
  ir::Rewriter rewriter([&](Expr node, ir::Rewriter& inner) -> Expr {
    if (!node->reads || std::ranges::contains(settled, node)) return node;
    if (!node->is(Kind::load) && !node->is(Kind::checked)) return nullptr;
    const Expr rebuilt = inner.with_rewritten_parts(node);
    if (rebuilt->kind != node->kind) return rebuilt;
    ir::ExprNode changed = *rebuilt;
    changed.conditions.push_back(rebuilt->depends_on(lane.symbol) ? per_lane : uniform);
    return node->pool->make(std::move(changed));
  });
  return rewriter(value);
}

Expr branch_where(const Index& nonnegative, Expr value, const ir::Axis& lane, ir::Rewriter& without_guards) {
  constexpr int cost_of_a_branch = 12;
  const auto some = in_some_lane(nonnegative, lane);
  // This makes all that is read differ between lanes, and with it each guard on what was read.
  if (!some) return without_guards(add_condition(value, nonnegative, nonnegative, lane));
  value = without_guards(value);
  int cost = 0;
  for (const Expr node : nodes_of(value)) cost += cost_of(node);
  if (cost <= cost_of_a_branch && !value->reduces) return add_condition(value, nonnegative, *some, lane);
  return guard(*some, add_condition(value, nonnegative, 0, lane), value->pool->literal({value->dtype, 0}));
}

}  // namespace

Expr masked(Expr value, const Index& nonnegative, const ir::Axis& lane) {
  return add_condition(value, nonnegative, 0, lane);
}

ir::Rewriter guards_to_masks(const ir::Axis& lane) {
  return ir::Rewriter([lane](Expr node, ir::Rewriter& rewriter) -> Expr {
    if (!node->is(Kind::guard) && !node->is(Kind::condition)) return nullptr;
    const Index condition = rewriter(node->indices[0]);
    const Expr test = node->pool->condition(condition);
    if (!test->depends_on(lane.symbol)) return nullptr;
    // A boundary between whole vectors is the same for all lanes.
    const Index by_vector = floor_div(condition, lane.extent);
    if (!node->pool->index(by_vector)->depends_on(lane.symbol))
      return rewriter(with_indices(node, {by_vector}));
    if (node->is(Kind::condition)) return test;
    return apply(ir::Op::select, {test, branch_where(condition, node->operands[0], lane, rewriter),
                                  branch_where(-condition - 1, node->operands[1], lane, rewriter)});
  });
}

}  // namespace tenweld::compiler
