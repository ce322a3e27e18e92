#include "compiler/schedule/strip_sums.h"

#include <algorithm>

#include "compiler/measure.h"
#include "compiler/schedule/access.h"
#include "ir/fold.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using Kind = ir::ExprNode::Kind;

// No more streams than a prefetcher follows.
constexpr std::int64_t rows_in_a_strip = 8;

std::vector<Expr> reductions_of(const ir::Stage& stage) {
  std::vector<Expr> nodes = stage.nodes();
  std::erase_if(nodes, [](Expr node) { return !node->is(Kind::reduce); });
  return nodes;
}

}  // namespace

bool sums_in_strips(const Nest& nest) {
  const Blocking& blocking = nest.blocking;
  const std::vector<Expr> reductions = reductions_of(nest.stage);
  if (nest.contracts || blocking.vectors != Blocking::Vectors::along_axis || reductions.empty()) return false;
  const std::vector<Axis>& reduced = reductions[0]->axes;
  const auto is_plain = [&](Expr node) {
    return node->axes == reduced && !ir::finds_position(node->combiner);
  };
  const double row = estimate(*blocking.vector_axis->extent);
  const auto walks_down = [&](Expr load) {
    const auto stride = stride_along(load->indices[0], reduced.back().symbol);
    return lane_stride(load, blocking.vector_axis, blocking.lanes) == 1 && stride &&
           std::abs(estimate(*stride)) >= row;
  };
  return row > 2 * blocking.step_along(blocking.vector_axis) &&
         estimate(reduced.back().extent) >= 4 * rows_in_a_strip &&
         std::ranges::all_of(reductions, is_plain) &&
         std::ranges::any_of(streamed_loads(reductions[0]), walks_down);
}

std::vector<Nest> sum_in_strips(const Nest& nest, const ScratchAllocator& allocate) {
  const std::vector<Expr> reductions = reductions_of(nest.stage);
  std::vector<Axis> outer = reductions[0]->axes;
  const Axis rows = outer.back();
  const bool is_long = product(extents_of(outer)).interval().high > 64 * rows_in_a_strip;
  const Index strips = ceil_div(rows.extent, rows_in_a_strip);
  outer.back() = {make_axis("k", strips), strips};
  const Index start = Index(outer.back().symbol) * rows_in_a_strip;
  const Axis strip{ir::make_axis("k", rows_in_a_strip), min(rows_in_a_strip, rows.extent - start)};
  for (Axis& axis : outer) axis.ordered = true;

  const Blocking plain{.vectors = nest.blocking.vectors,
                       .vector_axis = nest.blocking.vector_axis,
                       .lanes = nest.blocking.lanes};
  Nest clear{{.axes = nest.stage.axes, .ops = {"clear"}}, plain};
  Nest accumulate{{.kind = ir::Stage::Kind::update, .axes = nest.stage.axes, .ops = nest.stage.ops},
                  nest.blocking};
  std::vector<Axis>& loops = accumulate.stage.axes;
  const auto is_in_tile = [&](const Axis& axis) { return nest.blocking.step_along(axis.symbol) > 1; };
  loops.insert(std::ranges::stable_partition(loops, std::not_fn(is_in_tile)).begin(), outer.begin(),
               outer.end());
  Nest finish{nest.stage, plain};
  finish.stage.ops = {"finish"};

  ir::Rewriter through_totals([&](Expr node, ir::Rewriter&) -> Expr {
    if (!node->is(Kind::reduce)) return nullptr;
    const bool widens = is_long && node->combiner == ir::Combiner::sum && node->dtype == ir::DType::f32;
    const Expr total = allocate(widens ? ir::DType::f64 : node->dtype, nest.stage.axes);
    const Expr term = substitute(node->operands[0], {{rows.symbol, start + Index(strip.symbol)}});
    clear.stage.stores.push_back({total, node->pool->literal(identity(node->combiner, total->dtype))});
    accumulate.stage.stores.push_back(
        {total, cast(reduce(node->combiner, {strip}, {term}), total->dtype), node->combiner});
    return cast(total, node->dtype);
  });
  finish.stage.rewrite_values(through_totals);
  return {clear, accumulate, finish};
}

}  // namespace tenweld::compiler
