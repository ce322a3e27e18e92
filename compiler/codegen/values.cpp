#include "compiler/codegen/values.h"

#include "ir/fold.h"

namespace tenweld::compiler {

using ir::DType;
using ir::Expr;
using ir::Op;
using ir::Statement;
using ir::Value;
using Kind = ir::ExprNode::Kind;

void Evaluator::run(const std::vector<ir::Store>& stores) {
  std::vector<Value> values;
  with_reductions_in(ir::Stage{.stores = stores}.values(), [&] {
    for (const ir::Store& each : stores) {
      bind_positions(each.place);
      values.push_back(value(each.value, lanes_of(each.place)));
    }
    std::vector<bool> done(stores.size());
    for (std::size_t at = 0; at < stores.size(); ++at) {
      if (done[at] || store_interleaved(stores, values, at, done)) continue;
      Value stored = values[at];
      if (stores[at].combiner != ir::Combiner::replace) {
        const DType dtype = stored.dtype;
        const auto widen = [&](Value half) {
          return is_half(dtype) ? builder_.apply(Op::cast, DType::f32, {half}) : half;
        };
        const Value old = widen(load(stores[at].place));
        stored = builder_.apply(joining_op(stores[at].combiner), old.dtype, {old, widen(stored)});
        if (is_half(dtype)) stored = builder_.apply(Op::cast, dtype, {stored});
      }
      store(stores[at].place, stored);
    }
  });
}

int Evaluator::lanes_of(Expr node) const {
  return node->depends_on(lane_.symbol) ? static_cast<int>(lane_.extent.constant()) : 1;
}

Scope* Evaluator::home_of(Expr node) const {
  Scope* scope = builder_.scope();
  while (scope->symbol && !node->depends_on(scope->symbol)) scope = scope->parent;
  return scope;
}

std::optional<Value> Evaluator::known(Expr node) const {
  for (const Scope* scope = builder_.scope(); scope != nullptr; scope = scope->parent) {
    if (const auto found = scope->values.find(node); found != scope->values.end()) return found->second;
  }
  return std::nullopt;
}

Value Evaluator::value(Expr node) {
  if (const auto found = known(node)) return *found;
  Scope* const home = home_of(node);
  Scope* const here = std::exchange(builder_.scope(), home);
  bind_positions(node);
  const Value result = compute(node);
  home->values.emplace(node, result);
  builder_.scope() = here;
  return result;
}

Value Evaluator::value(Expr node, int lanes) {
  if (lanes_of(node) == lanes) return value(node);
  Scope* const home = home_of(node);
  Scope* const here = std::exchange(builder_.scope(), home);
  if (!home->splats.contains({node, lanes})) {
    const Value wide = node->is(Kind::literal)
                           ? builder_.literal(node->literal(), lanes)
                           : builder_.call("splat", {.dtype = node->dtype, .lanes = lanes}, {value(node)});
    home->splats.emplace(std::pair(node, lanes), wide);
  }
  builder_.scope() = here;
  return home->splats.at({node, lanes});
}

Value Evaluator::compute(Expr node) {
  const int lanes = lanes_of(node);
  switch (node->kind) {
    case Kind::literal: return builder_.literal(node->literal(), 1);
    case Kind::parameter:
      return builder_.define(node->dtype, 1,
                             {.kind = Statement::Kind::parameter,
                              .number = builder_.parameter_number(static_cast<int>(node->bits))});
    case Kind::index: return index_value(node->indices[0], node->dtype, lanes);
    case Kind::condition: return condition(node->indices[0], lanes);
    case Kind::guard: return guard(node);
    case Kind::load: return load(node);
    case Kind::reduce: return reduction(node);
    case Kind::scan: return scan(node);
    case Kind::checked: return checked(node);
    case Kind::after: value(node->operands[1]); return value(node->operands[0], lanes);
    case Kind::dot: return add_dot(builder_.literal({node->dtype, 0}, lanes), node);
    case Kind::apply: break;
  }
  std::vector<Value> operands;
  for (const Expr operand : node->operands) operands.push_back(value(operand, lanes));
  if (spares_divider_ && node->is(Op::divide) && lanes_of(node->operands[1]) < lanes &&
      home_of(node->operands[1]) != home_of(node))
    return builder_.call("divide_by_invariant", operands[0], {operands[0], operands[1]});
  return builder_.apply(node->op, node->dtype, operands);
}

Value Evaluator::guard(Expr node) {
  const Value result = builder_.define(node->dtype, lanes_of(node), {.kind = Statement::Kind::declare});
  const auto take = [&](const Expr& side) {
    with_reductions_in({&side, 1}, [&] {
      builder_.add(
          {.kind = Statement::Kind::assign, .result = result, .arguments = {value(side, result.lanes)}});
    });
  };
  builder_.branch(node->indices[0], [&] { take(node->operands[0]); }, [&] { take(node->operands[1]); });
  return result;
}

Value Evaluator::checked(Expr node) {
  const int lanes = lanes_of(node);
  const Expr given = node->operands[0];
  const Expr extent = node->pool->index(node->indices[0], node->dtype);
  Expr position = cast(given, node->dtype);
  if ((node->bits & ir::ExprNode::counts_from_end) != 0 && is_signed(given->dtype)) {
    const Expr is_negative = apply(Op::less, {position, node->pool->literal({node->dtype, 0})});
    position = apply(Op::select, {is_negative, apply(Op::add, {position, extent}), position});
  }
  const DType as_unsigned = node->dtype == DType::i32 ? DType::u32 : DType::u64;
  const Value outside =
      value(apply(Op::less_equal, {cast(extent, as_unsigned), cast(position, as_unsigned)}), lanes);
  Value bad = builder_.define(
      DType::boolean, 0,
      {.kind = Statement::Kind::call, .arguments = {outside}, .text = "to_lanes", .form = outside});
  if (!node->conditions.empty()) {
    bad = builder_.define(DType::boolean, 0,
                          {.kind = Statement::Kind::lanes, .arguments = {bad, active_lanes(node, lanes)}});
  }
  const char* const op = (node->bits & ir::ExprNode::for_scatter) != 0 ? "scatter" : "gather";
  builder_.add({.kind = Statement::Kind::check,
                .arguments = {bad, value(given, lanes)},
                .number = builder_.check_number({op, node->indices[0]})});
  return value(position, lanes);
}

}  // namespace tenweld::compiler
