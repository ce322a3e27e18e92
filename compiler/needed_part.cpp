#include "compiler/needed_part.h"

#include <algorithm>

#include "compiler/measure.h"

namespace tenweld::compiler {

using ir::Expr;
using Kind = ir::ExprNode::Kind;

Expr needed_part(const ir::Stage& stage) {
  const Expr first = stage.stores[0].value;
  if (!first->is(ir::Op::select) || !first->operands[0]->is(Kind::condition)) return nullptr;
  const Expr condition = first->operands[0];
  const auto selects = [&](const ir::Store& store) {
    return store.value->is(ir::Op::select) && store.value->operands[0] == condition &&
           store.value->operands[2]->is(Kind::literal);
  };
  const auto is_affine = [&](const ir::Axis& axis) {
    const auto stride = stride_along(condition->indices[0], axis.symbol);
    return stride && stride->is_constant();
  };
  const bool may_skip = condition->positions.empty() && std::ranges::all_of(stage.stores, selects) &&
                        std::ranges::all_of(stage.axes, is_affine) &&
                        std::ranges::none_of(stage.values(), checks_indices);
  return may_skip ? condition : nullptr;
}

Expr zero_unless(Expr condition, Expr value) {
  if (condition == nullptr) return value;
  return apply(ir::Op::select, {condition, value, value->pool->literal({value->dtype, 0})});
}

}  // namespace tenweld::compiler
