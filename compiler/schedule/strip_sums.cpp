#include "compiler/schedule/strip_sums.h"

#include <algorithm>
#include <cmath>

#include "compiler/measure.h"
#include "compiler/needed_part.h"
#include "compiler/schedule/access.h"
#include "ir/fold.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using Kind = ir::ExprNode::Kind;

bool walks_down_long_rows(const Nest& nest, Expr reduction) {
  const Blocking& blocking = nest.blocking;
  const double row = estimate(*blocking.vector_axis->extent);
  const auto walks_down = [&](Expr load) {
    const auto stride = stride_along(load->indices[0], reduction->axes.back().symbol);
    return lane_stride(load, blocking.vector_axis, blocking.lanes) == 1 && stride &&
           std::abs(estimate(*stride)) >= row;
  };
  return row > 2 * blocking.step_along(blocking.vector_axis) &&
         std::ranges::any_of(streamed_loads(reduction), walks_down);
}

bool outgrows_cache(const ir::Target& target, const Nest& nest, Expr reduction) {
  const ir::Symbol& across = nest.blocking.vector_axis;
  if (std::ranges::none_of(streamed_loads(reduction), [&](Expr load) { return load->depends_on(across); }))
    return false;
  // An operand on the other side is packed again for each tile of columns, so those should be wide.
  const bool packs_rows =
      std::ranges::any_of(nest.panels, [&](Expr panel) { return !panel->depends_on(across); });
  const double wanted = packs_rows ? 128 : nest.panels.empty() ? 0 : 32;
  const double columns =
      std::max<double>(std::min(wanted, estimate(*across->extent)), nest.blocking.step_along(across));
  return columns * volume(reduction->axes) * size_of(reduction->dtype) >
         static_cast<double>(target.l2_bytes) / 2;
}

}  // namespace

std::int64_t strip_length(const ir::Target& target, const Nest& nest) {
  constexpr std::int64_t streams_for_the_prefetcher = 8;
  constexpr std::int64_t bytes_of_a_packed_row = 1024;
  const std::vector<Expr> reductions = reductions_of(nest.stage);
  if (nest.blocking.vectors != Blocking::Vectors::along_axis || reductions.empty()) return 0;
  const Expr first = reductions[0];
  const auto is_plain = [&](Expr node) {
    return node->axes == first->axes && !ir::finds_position(node->combiner);
  };
  if (!std::ranges::all_of(reductions, is_plain) || (!nest.contracts && !nest.prepared.empty())) return 0;
  const double terms = estimate(first->axes.back().extent);
  if (!nest.contracts) {
    return terms >= 4 * streams_for_the_prefetcher && walks_down_long_rows(nest, first)
               ? streams_for_the_prefetcher
               : 0;
  }
  // With few rows, the other operand is too little reused to pack, and streams by as in a column sum.
  const double streamed_bytes = terms * estimate(*nest.blocking.vector_axis->extent) * size_of(first->dtype);
  if (nest.panels.empty() && nest.prepared.empty() && streamed_bytes > static_cast<double>(target.l2_bytes) &&
      estimate(*nest.blocking.vector_axis->extent) >= 256 && walks_down_long_rows(nest, first)) {
    return 2 * streams_for_the_prefetcher;
  }
  const double most =
      static_cast<double>(bytes_of_a_packed_row * std::max<std::int64_t>(target.l2_bytes >> 19, 1)) /
      size_of(first->dtype);
  if (terms < most / 2 || !outgrows_cache(target, nest, first)) return 0;
  return static_cast<std::int64_t>(
      first->axes.back().extent.is_constant() ? std::ceil(terms / std::ceil(terms / most)) : most);
}

std::vector<Nest> sum_in_strips(const Nest& nest, const ScratchAllocator& allocate) {
  const std::vector<Expr> reductions = reductions_of(nest.stage);
  std::vector<Axis> outer = reductions[0]->axes;
  const Axis rows = outer.back();
  const bool is_long = product(extents_of(outer)).interval().high > 64 * nest.strip;
  const Index strips = ceil_div(rows.extent, nest.strip);
  outer.back() = {make_axis("k", strips), strips};
  const Index start = Index(outer.back().symbol) * nest.strip;
  const Axis strip{ir::make_axis("k", nest.strip),
                   mod(rows.extent, nest.strip) == 0 ? nest.strip : min(nest.strip, rows.extent - start)};
  ir::Rewriter in_strip(ir::Bindings{{rows.symbol, start + Index(strip.symbol)}});

  const Blocking plain{.vectors = nest.blocking.vectors,
                       .vector_axis = nest.blocking.vector_axis,
                       .lanes = nest.blocking.lanes};
  Nest clear{{.axes = nest.stage.axes, .ops = {"clear"}}, plain};
  Nest accumulate{.stage = {.axes = nest.stage.axes, .ops = nest.stage.ops},
                  .blocking = nest.blocking,
                  .contracts = nest.contracts,
                  .prefetches = nest.prefetches,
                  .rounds = outer};
  for (Prefetch& prefetch : accumulate.prefetches) prefetch.terms = nest.strip;
  Nest finish{nest.stage, plain};
  finish.stage.ops = {"finish"};
  for (const Expr panel : nest.panels) {
    const bool is_reduced = std::ranges::any_of(
        reductions[0]->axes, [&](const Axis& axis) { return panel->depends_on(axis.symbol); });
    accumulate.panels.push_back(in_strip(panel));
    if (!is_reduced) finish.panels.push_back(panel);
  }

  const Expr needed = nest.contracts ? needed_part(nest.stage) : nullptr;
  ir::Rewriter through_totals([&](Expr node, ir::Rewriter&) -> Expr {
    if (!node->is(Kind::reduce)) return nullptr;
    const bool widens =
        is_long && !nest.contracts && node->combiner == ir::Combiner::sum && node->dtype == ir::DType::f32;
    const Expr total = allocate(widens ? ir::DType::f64 : node->dtype, nest.stage.axes);
    const Expr term = in_strip(node->operands[0]);
    clear.stage.stores.push_back({total, node->pool->literal(identity(node->combiner, total->dtype))});
    accumulate.stage.stores.push_back(
        {total, zero_unless(needed, cast(reduce(node->combiner, {strip}, {term}), total->dtype)),
         node->combiner});
    return cast(total, node->dtype);
  });
  finish.stage.rewrite_values(through_totals);
  return {clear, accumulate, finish};
}

}  // namespace tenweld::compiler
