#include "compiler/schedule/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "compiler/axes.h"
#include "compiler/measure.h"
#include "compiler/schedule/access.h"
#include "compiler/schedule/blocking.h"
#include "compiler/schedule/dots.h"
#include "compiler/schedule/packing.h"
#include "compiler/schedule/strip_sums.h"
#include "compiler/schedule/tile.h"
#include "compiler/schedule/tile_layout.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using Kind = ir::ExprNode::Kind;

// The innermost loop of a register tile should be a long one, whatever that does to the order in memory.
void put_longest_reduced_axis_last(ir::Stage& stage) {
  ir::Rewriter reorder([](Expr node, ir::Rewriter&) -> Expr {
    if (!node->is(Kind::reduce) || node->axes.size() < 2 || node->operands[0]->reduces) return nullptr;
    std::vector<Axis> axes = node->axes;
    // Of equal ones, the last has the shortest stride.
    const auto longest = std::ranges::max_element(axes | std::views::reverse, {},
                                                  [](const Axis& axis) { return estimate(axis.extent); })
                             .base() -
                         1;
    if (estimate(axes.back().extent) < 16) std::rotate(longest, longest + 1, axes.end());
    return reduce(node->combiner, std::move(axes), node->operands);
  });
  stage.rewrite_values(reorder);
}

// Whether every tile reads all of an operand, as attention's do, and the kernel's such operands outgrow the
// cache.
bool rereads_memory(const ir::Target& target, const ir::Kernel& kernel, const std::vector<Nest>& nests,
                    const Nest& nest) {
  const auto reread_bytes = [&](const Nest& each) {
    const ir::Symbol& row = each.blocking.row_axis;
    if (!each.contracts || !std::ranges::contains(kernel.shared, row, &Axis::symbol) ||
        private_axes(kernel, each.stage).empty())
      return 0.0;
    ir::Stage point = each.stage;
    point.axes = private_axes(kernel, each.stage);
    double bytes = 0;
    for (const Expr load : point.loads()) {
      // One with a short side, such as a list of points, is no larger than a few rows of the tile.
      const double elements = footprint(load, all_axes(point));
      const auto is_short_side = [&](const Axis& axis) { return elements < 16 * estimate(axis.extent); };
      if (!load->depends_on(row) && std::ranges::none_of(all_axes(point), is_short_side))
        bytes += elements * size_of(load->dtype);
    }
    return bytes;
  };
  double total = 0;
  for (const Nest& each : nests) total += reread_bytes(each);
  return reread_bytes(nest) > 0 && total > static_cast<double>(target.l2_bytes) * 0.6;
}

// Whether what the register tiles of one row of this tile read is too much to stay for the next row.
bool columns_outgrow_cache(const ir::Target& target, const Nest& nest) {
  const Blocking& blocking = nest.blocking;
  if (!nest.contracts || !blocking.row_axis || !blocking.vector_axis) return false;
  const std::vector<Axis> axes = all_axes(nest.stage);
  double columns = 0;
  double rows = 0;
  for (const Expr load : nest.stage.loads()) {
    const bool follows_rows = load->depends_on(blocking.row_axis);
    if (follows_rows != load->depends_on(blocking.vector_axis))
      (follows_rows ? rows : columns) += footprint(load, axes) * size_of(load->dtype);
  }
  return columns > std::max(static_cast<double>(target.l2_bytes) * 0.6, rows);
}

void order_loops(const ir::Program& program, const ir::Target& target, Nest& nest) {
  std::vector<Axis>& axes = nest.stage.axes;
  const Blocking& blocking = nest.blocking;
  const auto move_last = [&](const ir::Symbol& symbol) {
    std::ranges::stable_partition(axes, [&](const Axis& axis) { return axis.symbol != symbol; });
  };
  const auto is_ordered = [](const Axis& axis) { return axis.ordered; };
  if (nest.stage.kind != ir::Stage::Kind::update) {
    const Expr place = nest.stage.stores[0].place;
    const std::vector<Expr> loads = nest.stage.loads();
    const bool fills_scratch =
        program.arrays[place->array()].storage == ir::Storage::tile && !nest.stage.stores[0].value->reduces;
    const auto whole =
        std::ranges::find_if(loads, [&](Expr load) { return footprint(load, axes) == volume(axes); });
    const bool from_memory =
        whole != loads.end() && program.arrays[(*whole)->array()].storage != ir::Storage::tile;
    const bool follows_load = blocking.vectors == Blocking::Vectors::transposing
                                  ? from_memory
                                  : fills_scratch && whole != loads.end();
    sort_by_stride(axes, (follows_load ? *whole : place)->indices[0]);
    const std::vector<Axis> all = all_axes(nest.stage);
    std::ranges::stable_partition(axes, [&](const Axis& axis) { return is_pinned(axis, all); });
  }
  if (blocking.vectors != Blocking::Vectors::transposing) {
    move_last(blocking.row_axis);
    move_last(blocking.vector_axis);
    // Each strip of such an operand is then read once for all the rows.
    if (nest.rereads_memory || columns_outgrow_cache(target, nest)) move_last(blocking.row_axis);
  }
  if (nest.stage.kind == ir::Stage::Kind::scan || nest.stage.sorts())
    std::ranges::stable_partition(axes, std::not_fn(is_ordered));
}

// A kernel whose nests have their blockings.
struct Draft {
  ir::Kernel kernel;
  std::vector<Nest> nests;
  ir::Symbol innermost;  // in its tile arrays

  [[nodiscard]] double cycles() const {
    double total = 0;
    for (const Nest& nest : nests) total += nest.blocking.cycles;
    return total;
  }
};

Machine machine_for(const ir::Program& program, const ir::Kernel& kernel, const ir::Target& target,
                    ScheduleOptions options) {
  return {target, program.arrays, options.layout && !kernel.setup, kernel.shared};
}

Draft draft_of(ir::Program& program, const ir::Kernel& kernel, const ir::Target& target,
               ScheduleOptions options) {
  Draft draft{kernel};
  for (const ir::Stage& stage : kernel.stages) {
    Nest& nest = draft.nests.emplace_back(Nest{.stage = stage, .contracts = is_contraction(stage)});
    if (options.optimise) form_dots(program, target, nest.stage);
    if (nest.contracts) put_longest_reduced_axis_last(nest.stage);
  }
  if (options.optimise)
    draft.innermost = choose_layout_and_blockings(machine_for(program, kernel, target, options), kernel,
                                                  draft.nests, options.layout);
  return draft;
}

// Each of a small image's rows would end in a poor register tile, so tiles run on into the next row.
Draft best_draft(ir::Program& program, const ir::Kernel& kernel, const ir::Target& target,
                 ScheduleOptions options) {
  constexpr int longest_row = 64;
  constexpr int most_pointers = 8;
  // Less would not repay a second search.
  const auto least_cycles = static_cast<double>(target.l1_bytes);
  Draft plain = draft_of(program, kernel, target, options);
  const Blocking heaviest =
      std::ranges::max(plain.nests | std::views::transform(&Nest::blocking), {}, &Blocking::cycles);
  if (!heaviest.row_axis || heaviest.cycles < least_cycles) return plain;
  const ir::Index& row = *heaviest.row_axis->extent;
  if (row.is_constant() && row.constant() > longest_row) return plain;
  const std::optional<ir::Kernel> joined = with_rows_joined(kernel, heaviest.row_axis);
  if (!joined) return plain;
  Draft other = draft_of(program, *joined, target, options);
  // Vectors along the joined axis would have to be gathered.
  const auto is_alike = [](const auto& nests) {
    const auto& [before, after] = nests;
    return (!before.contracts || after.blocking.vector_axis == before.blocking.vector_axis) &&
           after.blocking.copies_along(after.blocking.row_axis) <= most_pointers;
  };
  // The estimates count no remainder for a run-time size, though each row will leave one.
  const double to_beat = plain.cycles() * (row.is_constant() ? 0.99 : 1.01);
  return other.cycles() < to_beat && std::ranges::all_of(std::views::zip(plain.nests, other.nests), is_alike)
             ? other
             : plain;
}

}  // namespace

ScheduledKernel schedule(ir::Program& program, const ir::Kernel& given, const ir::Target& target,
                         ScheduleOptions options, std::vector<ir::Kernel>& setup) {
  auto [kernel, nests, innermost] = best_draft(program, given, target, options);
  const Machine machine = machine_for(program, kernel, target, options);
  const Machine at_run_time{target, program.arrays, false};
  if (options.optimise) {
    for (Nest& nest : nests) {
      const Blocking& blocking = nest.blocking;
      if (blocking.vectors == Blocking::Vectors::none || blocking.vectors == Blocking::Vectors::transposing)
        continue;
      prepare_constants(program, machine, nest, setup);
      nest.panels = panels_in_layout(at_run_time, kernel, nest, innermost);
      const auto bounds_a_loop = [&](const Axis& axis) { return is_pinned(axis, all_axes(nest.stage)); };
      if (std::ranges::none_of(private_axes(kernel, nest.stage), bounds_a_loop))
        nest.strip = strip_length(target, nest);
    }
  }
  for (Nest& nest : nests) nest.rereads_memory = rereads_memory(target, kernel, nests, nest);
  const Tiling tiling = choose_tiling(machine, kernel, nests);
  Tile tile = cut_into_tiles(program, kernel, std::move(nests), tiling, innermost);
  add_packing(program, at_run_time, tile);

  for (Nest& nest : tile.kernel.nests) {
    order_loops(program, target, nest);
    nest.spares_divider = should_spare_divider(target, nest);
    tile.kernel.notes.push_back(describe(nest));
  }
  if (!tiling.sizes.empty() && tiling.derived.empty())
    tile.kernel.notes.push_back(fmt::format("tiles of {}", to_string(extents_of(tile.shared))));
  return std::move(tile.kernel);
}

}  // namespace tenweld::compiler
