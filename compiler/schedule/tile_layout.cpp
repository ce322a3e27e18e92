#include "compiler/schedule/tile_layout.h"

#include <algorithm>
#include <cmath>

#include "compiler/measure.h"
#include "compiler/schedule/blocking.h"
#include "compiler/schedule/tile.h"
#include "ir/plan.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using Kind = ir::ExprNode::Kind;

ir::Rewriter relayout(const Machine& machine, const ir::Kernel& kernel, const ir::Symbol& innermost) {
  return ir::Rewriter([&](Expr node, ir::Rewriter& rewriter) -> Expr {
    if (!innermost || !node->is(Kind::load) || machine.arrays[node->array()].storage != ir::Storage::tile)
      return nullptr;
    std::vector<Axis> sizes = kernel.shared;
    // A tile is narrow along it, so the other axes are not as far apart as they would be in a whole array.
    ir::Index& width = std::ranges::find(sizes, innermost, &Axis::symbol)->extent;
    width = min(width, 64);
    ir::Shape shape;
    const ir::Array& array = machine.arrays[node->array()];
    const ir::Index own = rewriter(node->indices[0]) - shared_point(kernel) * array.shape[0];
    return with_indices(node, {tile_offset(array, own, sizes, innermost, kernel.halo() > 0, shape)});
  });
}

}  // namespace

ir::Symbol choose_layout_and_blockings(const Machine& machine, const ir::Kernel& kernel,
                                       std::vector<Nest>& nests, bool may_reorder) {
  std::vector<ir::Symbol> candidates{nullptr};
  const auto is_tile = [&](int array) { return machine.arrays[array].storage == ir::Storage::tile; };
  if (may_reorder && std::ranges::any_of(kernel.arrays_written(), is_tile)) {
    for (const Axis& axis : kernel.shared) candidates.push_back(axis.symbol);
  }
  ir::Symbol best;
  double least = INFINITY;
  for (const ir::Symbol& innermost : candidates) {
    ir::Rewriter rewriter = relayout(machine, kernel, innermost);
    std::vector<Blocking> blockings;
    double cycles = 0;
    for (const Nest& nest : nests) {
      ir::Stage stage = nest.stage;
      stage.rewrite_values_and_places(rewriter);
      cycles += blockings.emplace_back(choose_blocking(machine, stage, true)).cycles;
    }
    if (cycles >= least * 0.97) continue;
    least = cycles;
    best = innermost;
    for (std::size_t nest = 0; nest < nests.size(); ++nest) nests[nest].blocking = blockings[nest];
  }
  return best;
}

std::vector<Expr> panels_in_layout(const Machine& machine, const ir::Kernel& kernel, const Nest& nest,
                                   const ir::Symbol& innermost) {
  ir::Rewriter rewriter = relayout(machine, kernel, innermost);
  ir::Stage stage = nest.stage;
  stage.rewrite_values_and_places(rewriter);
  const std::vector<Panel> panels =
      find_panels(machine, stage, nest.blocking.vector_axis, nest.blocking.lanes);
  std::vector<Expr> values = nest.stage.nodes();
  std::erase_if(values,
                [&](Expr node) { return !std::ranges::contains(panels, rewriter(node), &Panel::value); });
  return values;
}

void prepare_constants(ir::Program& program, const Machine& machine, Nest& nest,
                       std::vector<ir::Kernel>& setup) {
  const ir::Symbol& across = nest.blocking.vector_axis;
  const std::vector<Panel> panels = find_panels(machine, nest.stage, across, nest.blocking.lanes);
  const std::vector<Axis> all = all_axes(nest.stage);
  // Prefetching only costs time if all the constants stay in the last cache.
  constexpr double last_cache_bytes = 32 << 20;
  double constant_bytes = 0;
  for (const ir::Array& array : program.arrays)
    constant_bytes += array.storage == ir::Storage::input && array.constant && array.shares < 0
                          ? estimate(array.bytes())
                          : 0;
  const bool come_from_memory = constant_bytes > last_cache_bytes;
  ir::Rewriter from_copies([&](Expr node, ir::Rewriter&) -> Expr {
    if (std::ranges::none_of(panels,
                             [&](const Panel& panel) { return panel.prepared && panel.value == node; }))
      return nullptr;
    std::vector<Axis> axes = all;
    std::erase_if(axes, [&](const Axis& axis) { return !node->depends_on(axis.symbol); });
    std::ranges::stable_sort(axes, {}, [&](const Axis& axis) {
      return axis.symbol == across ? 1 : nest.stage.find_axis(axis.symbol) != nullptr ? 0 : 2;
    });
    const ir::Index width = min(prepared_width(machine.target, nest.stage, nest.blocking.lanes),
                                round_up(nest.stage.find_axis(across)->extent, nest.blocking.lanes));
    ir::Array array{.storage = ir::Storage::prepared, .dtype = node->dtype, .constant = true};
    const ir::Index offset = strip_offset(axes, across, width, array.shape);
    const bool is_large = estimate(array.bytes()) > static_cast<double>(machine.target.l1_bytes) * 2;

    const Expr place = program.load(program.add_array(std::move(array)), {offset});
    for (Axis& axis : axes) axis.ordered = false;
    setup.push_back(ir::kernel_of({.axes = axes, .stores = {{place, node}}, .ops = {"pack"}}));
    setup.back().setup = true;
    nest.prepared.push_back(place->array());
    if (!is_large || !come_from_memory) return place;
    if (is_streamed(machine.target, nest.stage, node)) {
      nest.prefetches.push_back({place->array()});
    } else if (const ir::Symbol& row = nest.blocking.row_axis; row && !node->depends_on(row)) {
      std::vector<ir::Index> tiles;
      ir::Shape counts;
      for (const Axis& axis : nest.stage.axes) {
        if (node->depends_on(axis.symbol)) continue;
        const int step = nest.blocking.step_along(axis.symbol);
        tiles.push_back(floor_div(ir::Index(axis.symbol), step));
        counts.push_back(ceil_div(axis.extent, step));
      }
      const ir::Index strip = substitute(offset, across, width) - substitute(offset, across, 0);
      // A run-time number of rows may be small.
      const ir::Index turns = product(counts).is_constant() ? max(product(counts), 1) : 4;
      nest.prefetches.push_back({place->array(), width.constant(), floor_div(strip, width).constant(),
                                 ir::flat_index(tiles, counts), turns.constant()});
    }
    return place;
  });
  nest.stage.rewrite_values(from_copies);
}

}  // namespace tenweld::compiler
