// The Evaluator's reductions and scans.
#include <algorithm>
#include <array>

#include "compiler/axes.h"
#include "compiler/codegen/reductions.h"
#include "compiler/codegen/values.h"
#include "ir/fold.h"

namespace tenweld::compiler {

using ir::Combiner;
using ir::DType;
using ir::Expr;
using ir::Op;
using ir::Statement;
using ir::Value;
using Kind = ir::ExprNode::Kind;

constexpr double least_unrolled_trips = 16;

void Evaluator::with_reductions_in(std::span<const Expr> roots, const Builder::Body& body) {
  const auto is_loop = [&](Expr node) { return node->is(Kind::reduce) && node->axes[0] != lane_; };
  std::vector<Expr> found =
      nodes_of(roots, [&](Expr node) { return node->reduces && !is_loop(node) && !node->is(Kind::guard); });
  std::erase_if(found, std::not_fn(is_loop));
  std::swap(reductions_, found);
  const Scope* const outer = std::exchange(reductions_scope_, builder_.scope());
  body();
  reductions_ = std::move(found);
  reductions_scope_ = outer;
}

Value Evaluator::declare(Value initial) {
  return builder_.define(initial.dtype, initial.lanes,
                         {.kind = Statement::Kind::declare, .arguments = {initial}});
}

Value Evaluator::add_dot(Value total, Expr dot) {
  constexpr std::array helpers{"dot_bf16", "dot_u8_i8", "dot_u7_i8", "dot_i16"};
  return builder_.call(helpers.at(dot->bits), total,
                       {total, value(dot->operands[0], total.lanes), value(dot->operands[1], total.lanes)});
}

void Evaluator::accumulate(Value total, Combiner combiner, Expr term) {
  const bool fuses = combiner == Combiner::sum && is_float(term->dtype) && term->is(Op::multiply) &&
                     home_of(term) == builder_.scope();
  const Value next =
      term->is(Kind::dot) ? add_dot(total, term)
      : fuses             ? builder_.apply(
                                Op::fma, total.dtype,
                                {value(term->operands[0], total.lanes), value(term->operands[1], total.lanes), total})
              : builder_.apply(joining_op(combiner), total.dtype, {total, value(term, total.lanes)});
  builder_.add({.kind = Statement::Kind::assign, .result = total, .arguments = {next}});
}

// Only a better value replaces the best, so the first of equals stays. NaN beats every number.
void Evaluator::keep_best(Value best, Value position, Expr node) {
  const Value candidate = value(node->operands[0], best.lanes);
  const bool wants_larger = node->combiner == Combiner::argmax;
  Value keeps = builder_.apply(Op::less_equal, DType::boolean,
                               {wants_larger ? candidate : best, wants_larger ? best : candidate});
  if (is_float(best.dtype)) {
    keeps = builder_.apply(Op::bit_or, DType::boolean,
                           {keeps, builder_.apply(Op::not_equal, DType::boolean, {best, best})});
  }
  for (const auto& [variable, fresh] :
       {std::pair{best, candidate}, {position, value(node->operands[1], best.lanes)}}) {
    builder_.add({.kind = Statement::Kind::assign,
                  .result = variable,
                  .arguments = {builder_.apply(Op::select, variable.dtype, {keeps, variable, fresh})}});
  }
}

void Evaluator::leave_when_known(const std::vector<std::pair<Expr, Value>>& totals) {
  std::optional<Value> all_known;
  for (auto [node, is_known] : totals) {
    if (node->combiner == Combiner::min)
      is_known =
          builder_.apply(Op::bit_xor, DType::boolean, {is_known, builder_.literal({DType::boolean, 1}, 1)});
    all_known = all_known ? builder_.apply(Op::bit_and, DType::boolean, {*all_known, is_known}) : is_known;
  }
  if (all_known) builder_.add({.kind = Statement::Kind::leave, .arguments = {*all_known}});
}

Value Evaluator::reduction(Expr node) {
  if (node->axes[0] == lane_) {
    const Value lanes = value(node->operands[0], static_cast<int>(lane_.extent.constant()));
    const std::string helper = "reduce_" + std::string(info(joining_op(node->combiner)).name);
    return builder_.define(
        node->dtype, 1, {.kind = Statement::Kind::call, .arguments = {lanes}, .text = helper, .form = lanes});
  }

  Scope* const home = builder_.scope();
  // The loops that are open inside this scope are no place for what joins it.
  const auto belongs_here = [&](Expr other) {
    for (const Scope* inner = reductions_scope_; inner != home && inner != nullptr; inner = inner->parent) {
      if (!inner->symbol || other->depends_on(inner->symbol)) return false;
    }
    return home_of(other) == home;
  };
  std::vector<Expr> group = reductions_;
  std::erase_if(
      group, [&](Expr other) { return other->axes != node->axes || known(other) || !belongs_here(other); });
  if (!std::ranges::contains(group, node)) group = {node};

  // A search holds the extreme value anyway.
  std::unordered_map<Expr, Value> totals;
  std::unordered_map<Expr, Value> bests;
  std::vector<Expr> terms;
  for (const Expr each : std::vector(group)) {
    if (!ir::finds_position(each->combiner)) continue;
    const Expr extreme = extreme_value(each->combiner, each->axes, each->operands[0]);
    const Value best = declare(builder_.literal(identity(each->combiner, extreme->dtype), lanes_of(each)));
    bests.emplace(each, best);
    if (lanes_of(extreme) == best.lanes && totals.emplace(extreme, best).second) std::erase(group, extreme);
  }
  const auto terms_of = [](Expr each) {
    return std::span(each->operands).first(each->operands.size() - (each->bits == has_start ? 1 : 0));
  };
  for (const Expr each : group) {
    const int lanes = lanes_of(each);
    totals.emplace(
        each, declare(each->bits == has_start
                          ? value(each->operands.back(), lanes)
                          : builder_.literal(bests.contains(each) ? ir::Literal{each->dtype, 0}
                                                                  : identity(each->combiner, each->dtype),
                                             lanes)));
    terms.append_range(terms_of(each));
  }

  const std::function<void(std::size_t)> from_axis = [&](std::size_t axis) {
    if (axis < node->axes.size()) {
      const bool is_innermost = axis + 1 == node->axes.size() && !node->operands[0]->reduces;
      const int unrolled =
          is_innermost && estimate(node->axes[axis].extent) >= least_unrolled_trips ? unrolled_ : 1;
      const auto trip = [&] {
        from_axis(axis + 1);
        if (unrolled > 1) builder_.call_for_effect("hold_loads", {}, {});
      };
      return builder_.loop(node->axes[axis], trip, unrolled);
    }
    with_reductions_in(terms, [&] {
      // Term by term across the accumulators, so that no two neighbouring instructions wait for each other.
      for (std::size_t term = 0; term < terms.size(); ++term) {
        for (const Expr each : group) {
          if (bests.contains(each) && term == 0) keep_best(bests.at(each), totals.at(each), each);
          if (!bests.contains(each) && term < terms_of(each).size())
            accumulate(totals.at(each), each->combiner, each->operands[term]);
        }
      }
    });
    if (node->bits != stops_early) return;
    std::vector<std::pair<Expr, Value>> running;
    for (const Expr each : group) running.emplace_back(each, totals.at(each));
    leave_when_known(running);
  };
  from_axis(0);
  home->values.insert(totals.begin(), totals.end());
  return totals.at(node);
}

Value Evaluator::scan(Expr node) {
  Scope* const loop = builder_.scope();
  builder_.scope() = loop->parent;
  // Adding to -0 changes nothing, so the first sum is the first element.
  const Value total =
      declare(builder_.literal(node->combiner == Combiner::sum ? ir::Literal::from_double(node->dtype, -0.0)
                                                               : identity(node->combiner, node->dtype),
                               lanes_of(node)));
  builder_.scope() = loop;
  const Op op = joining_op(node->combiner);
  const auto after_total = [&](Value more) { return builder_.apply(op, total.dtype, {total, more}); };
  Value terms = value(node->operands[0], total.lanes);
  const bool along_lanes = mentions(node->indices[0], lane_.symbol);
  if (along_lanes) terms = builder_.call("running_" + std::string(info(op).name), total, {terms});
  const Value result = after_total(terms);
  const Value next = along_lanes ? after_total(builder_.call("last_lane", total, {terms})) : result;
  builder_.add({.kind = Statement::Kind::assign, .result = total, .arguments = {next}});
  return result;
}

}  // namespace tenweld::compiler
