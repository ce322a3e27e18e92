#include "compiler/codegen/reductions.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/axes.h"
#include "compiler/measure.h"
#include "ir/fold.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Combiner;
using ir::DType;
using ir::Expr;
using ir::Index;
using ir::Op;
using Kind = ir::ExprNode::Kind;

constexpr int vectors_in_a_search = 4;  // between two looks at the answer

Expr join(Combiner combiner, std::span<const Expr> values) {
  if (values.size() == 1) return values[0];
  const std::size_t half = values.size() / 2;
  return apply(joining_op(combiner),
               {join(combiner, values.first(half)), join(combiner, values.subspan(half))});
}

// Integers add in any order, so what is added to a sum of dots can be its first value, for nothing.
Expr started_from_addend(Expr node) {
  if (!node->is(Op::add)) return node;
  const Expr sum = node->operands[0];
  const Expr addend = node->operands[1];
  if (!sum->is(Kind::reduce) || !sum->operands[0]->is(Kind::dot) || sum->bits == has_start ||
      addend->reduces || !product(extents_of(sum->axes)).is_constant())
    return node;
  ir::ExprNode started = *sum;
  started.operands.push_back(addend);
  started.bits = has_start;
  return node->pool->make(std::move(started));
}

class Expander {
 public:
  Expander(const Nest& nest, Axis lane) : nest_(nest), lane_(std::move(lane)) {
    for (const auto& [axis, count] : nest.blocking.copies) copies_ *= count;
    if (nest.blocking.vectors == Blocking::Vectors::along_reduction) copies_ *= short_extent;
  }

  Expr expand(Expr reduction) {
    const bool in_vectors =
        nest_.blocking.vectors == Blocking::Vectors::along_reduction && !reduction->operands[0]->reduces;
    if (ir::finds_position(reduction->combiner)) return in_vectors ? find_across_lanes(reduction) : reduction;
    if (!in_vectors) return accumulate(reduction->combiner, reduction->axes, reduction->operands[0]);
    if (may_stop_early(reduction)) return search_in_runs(reduction);
    return across_lanes(reduction);
  }

 private:
  Expr across_lanes(Expr reduction) {
    std::vector<Expr> totals;
    for (const Pass& pass : passes_over(reduction)) {
      totals.push_back(accumulate(reduction->combiner, pass.axes, pass.operands[0]));
    }
    return reduce(reduction->combiner, {lane_}, {join(reduction->combiner, totals)});
  }

  [[nodiscard]] bool may_stop_early(Expr reduction) const {
    return reduction->dtype == DType::boolean &&
           (reduction->combiner == Combiner::max || reduction->combiner == Combiner::min) &&
           estimate(reduction->axes.back().extent) >= 4.0 * vectors_in_a_search * nest_.blocking.lanes &&
           !checks_indices(reduction);
  }

  // Whole runs, each reduced to one answer, and then what is left.
  Expr search_in_runs(Expr reduction) {
    const Axis last = reduction->axes.back();
    const int run = vectors_in_a_search * nest_.blocking.lanes;
    const auto from = [&](const Index& first, const Axis& axis) {
      return substitute(reduction->operands[0], {{last.symbol, first + Index(axis.symbol)}});
    };
    std::vector<Axis> axes = reduction->axes;
    axes.back() = derived_axis(last, 4, floor_div(*last.symbol->extent, run), floor_div(last.extent, run));
    const Axis within = derived_axis(last, 5, run, run);
    const Expr one_run =
        reduce(reduction->combiner, {within}, {from(Index(axes.back().symbol) * run, within)});
    ir::ExprNode runs = *reduction;
    runs.axes = axes;
    runs.operands = {one_run->is(Kind::reduce) ? across_lanes(one_run) : one_run};
    runs.bits = stops_early;
    axes.back() = derived_axis(last, 6, run, mod(last.extent, run));
    const Expr rest =
        reduce(reduction->combiner, axes, {from(floor_div(last.extent, run) * run, axes.back())});
    return apply(joining_op(reduction->combiner), {reduction->pool->make(std::move(runs)),
                                                   rest->is(Kind::reduce) ? across_lanes(rest) : rest});
  }

  // A loop over vectors: the whole ones, or the last.
  struct Pass {
    std::vector<Axis> axes;
    std::vector<Expr> operands;
  };

  // Reductions that share a loop must go on sharing it.
  Axis derived_axis(const Axis& from, int role, const Index& bound, const Index& extent) {
    auto [entry, is_new] = derived_.try_emplace({from.symbol, role});
    if (is_new) entry->second = make_axis("k", bound);
    return {entry->second, extent};
  }

  std::vector<Pass> passes_over(Expr reduction) {
    const Axis last = reduction->axes.back();
    const int lanes = nest_.blocking.lanes;
    const Index vectors = floor_div(last.extent, lanes);
    const Index rest = mod(last.extent, lanes);
    const auto at = [&](const Index& first) {
      std::vector<Expr> operands;
      for (const Expr operand : reduction->operands)
        operands.push_back(substitute(operand, {{last.symbol, first + Index(lane_.symbol)}}));
      return operands;
    };
    std::vector<Pass> passes;
    if (vectors != 0) {
      Pass& whole = passes.emplace_back(Pass{reduction->axes});
      whole.axes.back() = derived_axis(last, 0, floor_div(*last.symbol->extent, lanes), vectors);
      whole.operands = at(Index(whole.axes.back().symbol) * lanes);
    }
    if (rest != 0) {
      Pass& tail = passes.emplace_back(Pass{reduction->axes, at(vectors * lanes)});
      tail.axes.back() = derived_axis(last, 1, 1, min(rest, 1));
      // A position may be loaded too, as when it comes from the chunks of a long search.
      for (auto [role, operand] : std::views::enumerate(tail.operands)) {
        const ir::Literal nothing = identity(role == 0 ? reduction->combiner : Combiner::min, operand->dtype);
        operand = guard(rest - 1 - Index(lane_.symbol), operand, reduction->pool->literal(nothing));
      }
    }
    return passes;
  }

  // Each lane finds its own best; of the lanes that hold the overall best, the lowest position wins.
  Expr find_across_lanes(Expr reduction) {
    const Combiner extreme = reduction->combiner == Combiner::argmax ? Combiner::max : Combiner::min;
    std::vector<Expr> values;
    std::vector<Expr> positions;
    for (const Pass& pass : passes_over(reduction)) {
      values.push_back(extreme_value(reduction->combiner, pass.axes, pass.operands[0]));
      positions.push_back(reduce(reduction->combiner, pass.axes, pass.operands));
    }
    const Expr best = reduce(extreme, {lane_}, {join(extreme, values)});
    const Expr never = reduction->pool->literal(ir::Literal::highest(reduction->dtype));
    for (std::size_t at = 0; at < values.size(); ++at) {
      Expr holds_best = apply(Op::equal, {values[at], best});
      if (is_float(best->dtype))
        holds_best = apply(Op::bit_or, {holds_best, apply(Op::not_equal, {values[at], values[at]})});
      positions[at] = apply(Op::select, {holds_best, positions[at], never});
    }
    return reduce(Combiner::min, {lane_}, {join(Combiner::min, positions)});
  }

  // A loop that makes little code is written out.
  [[nodiscard]] Expr in_one_run(Combiner combiner, std::vector<Axis> loops, Expr term) const {
    constexpr std::int64_t most_nodes = 160;
    std::vector<Expr> unrolled{term};
    std::int64_t size = 0;
    for (const Expr node : nodes_of(term)) size += std::max(cost_of(node), 1) * copies_;
    // Fields of one word are taken in one trip, which loads it once.
    const auto picks_fields = [&](const Axis& axis) {
      return term->is(Kind::dot) && loops.size() > 1 && axis.extent == 2 &&
             std::ranges::any_of(nodes_of(term), [&](Expr node) {
               return node->is(Kind::load) && !node->depends_on(axis.symbol);
             });
    };
    std::ranges::stable_partition(loops, std::not_fn(picks_fields));
    for (; !loops.empty() && !term->reduces; loops.pop_back()) {
      const Axis& last = loops.back();
      const bool is_small = !nest_.contracts && last.extent.is_constant() && last.extent.constant() <= 8 &&
                            size * last.extent.constant() <= most_nodes;
      if (!picks_fields(last) && (!is_small || term->is(Kind::dot))) break;
      size *= last.extent.constant();
      std::vector<Expr> copies;
      for (int at = 0; at < last.extent.constant(); ++at) {
        for (const Expr each : unrolled) copies.push_back(substitute(each, {{last.symbol, at}}));
      }
      unrolled = std::move(copies);
    }
    return reduce(combiner, std::move(loops), std::move(unrolled));
  }

  // The error of an f32 sum grows with the length of a run, so runs are short and their totals are added
  // apart. Small integers are summed in runs too, in a narrow type.
  Expr accumulate(Combiner combiner, std::vector<Axis> axes, Expr term) {
    const auto narrow = narrow_total(combiner, term);
    const std::int64_t run = narrow ? narrow_run : nest_.contracts ? 256 : 32;
    const auto most_terms = [](const std::vector<Axis>& list) {
      double count = 1;
      for (const Axis& axis : list)
        count *= std::min<double>(axis.extent.interval().high, axis.symbol->interval.high + 1.0);
      return count;
    };
    const DType dtype = term->dtype;
    if (narrow) term = cast(term->operands[0], *narrow);
    if (combiner != Combiner::sum || (dtype != DType::f32 && !narrow) || most_terms(axes) <= 2.0 * run) {
      return cast(in_one_run(combiner, axes, term), dtype);
    }

    std::vector<Axis> inner;
    for (; most_terms(inner) * most_terms({axes.back()}) <= 2.0 * run; axes.pop_back())
      inner.insert(inner.begin(), axes.back());
    if (const auto length = static_cast<std::int64_t>(run / most_terms(inner)); length > 1) {
      const Axis cut = axes.back();
      axes.back() = derived_axis(cut, 2, ceil_div(*cut.symbol->extent, length), ceil_div(cut.extent, length));
      const Index start = Index(axes.back().symbol) * length;
      inner.insert(inner.begin(),
                   derived_axis(cut, 3, length,
                                mod(cut.extent, length) == 0 ? length : min(length, cut.extent - start)));
      term = substitute(term, {{cut.symbol, start + Index(inner[0].symbol)}});
    }
    const DType wide = nest_.contracts || narrow ? dtype : DType::f64;
    return cast(reduce(combiner, std::move(axes), {cast(in_one_run(combiner, inner, term), wide)}), dtype);
  }

  const Nest& nest_;
  Axis lane_;
  std::int64_t copies_ = 1;
  std::map<std::pair<ir::Symbol, int>, ir::Symbol> derived_;
};

}  // namespace

void expand_reductions(Nest& nest, const Axis& lane) {
  Expander expander(nest, lane);
  ir::Rewriter rewriter([&](Expr node, ir::Rewriter& inner) -> Expr {
    if (!node->reduces) return node;
    if (node->is(Op::add) && is_integer(node->dtype))
      return started_from_addend(inner.with_rewritten_parts(node));
    if (!node->is(Kind::reduce)) return nullptr;
    const Expr rebuilt = inner.with_rewritten_parts(node);
    return rebuilt->is(Kind::reduce) && rebuilt->axes == node->axes ? expander.expand(rebuilt) : rebuilt;
  });
  nest.stage.rewrite_values(rewriter);
}

}  // namespace tenweld::compiler
