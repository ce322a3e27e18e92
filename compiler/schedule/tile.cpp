#include "compiler/schedule/tile.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "compiler/schedule/predicates.h"
#include "ir/plan.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using Kind = ir::ExprNode::Kind;

Index name_per_task(ScheduledKernel& kernel, const char* name, const Index& value, ir::Interval range,
                    const Index& usual) {
  if (value.is_constant()) return value;
  const ir::Symbol symbol = ir::make_symbol(name, range, static_cast<std::int64_t>(estimate(usual)));
  kernel.per_task.emplace_back(symbol, value);
  return Index(symbol);
}

void number_tiles(Tile& tile, const ir::Kernel& kernel, const Tiling& tiling) {
  ScheduledKernel& scheduled = tile.kernel;
  for (std::size_t axis = 0; axis < kernel.shared.size(); ++axis) {
    const Index& extent = kernel.shared[axis].extent;
    const Index& size = tiling.sizes[axis];
    const Index count = ceil_div(extent, size);
    tile.numbers.push_back(ir::new_axis("tile", count));
    tile.shared.push_back({kernel.shared[axis].symbol, min(size, extent)});
    scheduled.tasks = scheduled.tasks * count;
  }
  scheduled.task = ir::make_axis("task", scheduled.tasks);
  Index rest(scheduled.task);
  for (const std::size_t axis : tiling.order | std::views::reverse) {
    const Axis& number = tile.numbers[axis];
    if (number.extent == 1) continue;
    scheduled.per_task.emplace_back(number.symbol, axis == tiling.order[0] ? rest : mod(rest, number.extent));
    rest = floor_div(rest, number.extent);
  }
}

void shorten(Nest& nest, const std::vector<ir::Symbol>& axes, const Index& rounded, const Index& exact) {
  const auto shorten_all = [&](std::vector<Axis>& list, const Index& extent) {
    for (Axis& axis : list) axis.extent = std::ranges::contains(axes, axis.symbol) ? extent : axis.extent;
  };
  shorten_all(nest.stage.axes, rounded);
  ir::Rewriter rewriter([&](Expr node, ir::Rewriter& inner) -> Expr {
    if (!node->is(Kind::reduce)) return nullptr;
    ir::ExprNode changed = *node;
    for (Expr& operand : changed.operands) operand = inner(operand);
    shorten_all(changed.axes, nest.blocking.vectors == Blocking::Vectors::along_reduction ? rounded : exact);
    return node->pool->make(std::move(changed));
  });
  nest.stage.rewrite_values(rewriter);
}

// Loops over vectors all stop at one round number, so that none reads what another left unwritten.
void apply_cutoff(Tile& tile, const Cutoff& cutoff, const ir::Bindings& last_point) {
  const Index whole = *cutoff.axes[0]->extent;
  std::int64_t granule = 1;
  for (const Nest& nest : tile.kernel.nests) {
    const bool in_vectors = nest.blocking.vectors == Blocking::Vectors::along_reduction;
    granule = std::lcm(granule, in_vectors ? nest.blocking.lanes : 1);
    for (const ir::Symbol& axis : cutoff.axes) granule = std::lcm(granule, nest.blocking.step_along(axis));
  }
  const Index limit = max(ir::Rewriter(last_point)(cutoff.limit), 0);
  const Index granules = ceil_div(limit, granule);
  const std::int64_t unit = mod(whole, granule) == 0 ? granule : 1;
  const Index most = floor_div(whole, unit);
  const Index count = name_per_task(tile.kernel, "limit", min(granules * (granule / unit), most),
                                    {0, most.interval().high}, most);
  if (count.is_constant()) return;
  tile.kernel.tile_extents.push_back({count.as_atom(), granule / unit, most});
  const Index exact =
      name_per_task(tile.kernel, "terms", min(limit, whole), {0, whole.interval().high}, whole);
  tile.uncut.emplace_back(count.as_atom(), most);
  if (!exact.is_constant()) tile.uncut.emplace_back(exact.as_atom(), whole);
  for (Nest& nest : tile.kernel.nests) shorten(nest, cutoff.axes, count * unit, exact);
  tile.kernel.notes.emplace_back("an index predicate bounds the loops of each tile");
}

}  // namespace

Index Tile::capacity(const Axis& axis) const {
  const auto found = std::ranges::find(shared, axis.symbol, &Axis::symbol);
  return found != shared.end() ? found->extent : axis.symbol->extent.value_or(axis.extent);
}

Index padded_row(const Index& length, ir::DType dtype) {
  const std::int64_t line = ir::buffer_alignment / size_of(dtype);
  if (length.interval().high < line) return length;
  const Index lines = ceil_div(length, line);
  return (lines.is_constant() && lines.constant() % 8 == 0 ? lines + 1 : lines) * line;
}

Index tile_offset(const ir::Array& array, const Index& own, const std::vector<Axis>& sizes,
                  const ir::Symbol& innermost, bool has_halo, ir::Shape& shape) {
  std::vector<Index> at = indices_of(sizes);
  shape = extents_of(sizes);
  // A read ahead counts whole rows into the array's own part of the offset. Left there, it fixes the layout.
  const bool is_fixed = has_halo && !innermost;
  const bool is_split = has_halo && innermost;
  if (is_split) at.back() = at.back() + floor_div(own, array.shape[0]);
  if (array.shape[0] != 1 || is_fixed) {
    at.push_back(is_split ? mod(own, array.shape[0]) : own);
    shape.push_back(array.shape[0]);
  }
  if (innermost) {
    const auto axis = std::ranges::find(sizes, innermost, &Axis::symbol) - sizes.begin();
    std::rotate(at.begin() + axis, at.begin() + axis + 1, at.end());
    std::rotate(shape.begin() + axis, shape.begin() + axis + 1, shape.end());
  }
  if (shape.size() > 1 && !is_fixed) shape.back() = padded_row(shape.back(), array.dtype);
  return ir::flat_index(at, shape);
}

Tile cut_into_tiles(ir::Program& program, const ir::Kernel& kernel, std::vector<Nest> nests,
                    const Tiling& tiling, const ir::Symbol& innermost) {
  const auto cutoff = kernel.halo() == 0 ? find_cutoff(program, kernel, nests) : std::nullopt;
  Tile tile{.kernel = {.per_call = tiling.derived, .nests = std::move(nests)}};
  number_tiles(tile, kernel, tiling);
  if (kernel.halo() > 0) tile.shared.back().extent = tile.shared.back().extent + kernel.halo();

  ir::Bindings from_origin;
  ir::Bindings last_point;
  for (std::size_t at = 0; at < kernel.shared.size(); ++at) {
    const Axis& axis = kernel.shared[at];
    const Index& size = tiling.sizes[at];
    const bool is_whole = tile.numbers[at].extent == 1;
    const Index origin = is_whole ? 0 : Index(tile.numbers[at].symbol) * size;
    Index count = is_whole ? axis.extent : size;
    if (!is_whole && mod(axis.extent, size) != 0) {
      count = name_per_task(tile.kernel, "count", min(size, axis.extent - origin), {1, size.interval().high},
                            size);
      tile.kernel.tile_extents.push_back({count.as_atom(), size, axis.extent});
    }
    from_origin.emplace_back(axis.symbol, size == 1 ? origin : origin + Index(axis.symbol));
    last_point.emplace_back(axis.symbol, origin + count - 1);
    for (Nest& nest : tile.kernel.nests) {
      Index& extent = std::ranges::find(nest.stage.axes, axis.symbol, &Axis::symbol)->extent;
      const int halo = at + 1 == kernel.shared.size() ? nest.stage.halo : 0;
      extent = provably_less_equal(axis.extent + halo, extent) ? count + halo
                                                               : max(min(count + halo, extent - origin), 0);
    }
  }

  std::map<int, ir::Shape> shapes;
  ir::Rewriter shift(from_origin);
  ir::Rewriter undo_shift([&](Expr node, ir::Rewriter& rewriter) -> Expr {
    if (!node->is(Kind::load) || program.arrays[node->array()].storage != ir::Storage::tile) return nullptr;
    const ir::Array& array = program.arrays[node->array()];
    const Index own = rewriter(node->indices[0]) - shift(shared_point(kernel) * array.shape[0]);
    return with_indices(
        node, {tile_offset(array, own, tile.shared, innermost, kernel.halo() > 0, shapes[node->array()])});
  });
  for (Nest& nest : tile.kernel.nests) {
    nest.stage.rewrite_values_and_places(shift);
    nest.stage.rewrite_values_and_places(undo_shift);
    const auto columns = std::ranges::find(tile.shared, nest.blocking.vector_axis, &Axis::symbol);
    for (Prefetch& prefetch : nest.prefetches) {
      prefetch.turn = shift(prefetch.turn);
      // Each row of register tiles reads all of this tile's blocks, so it fetches those of the next tile.
      if (prefetch.turns != 0 && nest.strip == 0 && columns != tile.shared.end() &&
          tile.numbers[columns - tile.shared.begin()].extent != 1)
        prefetch.blocks_ahead = ceil_div(columns->extent, prefetch.width);
    }
    for (Expr& panel : nest.panels) panel = undo_shift(shift(panel));
  }
  for (const auto& [array, shape] : shapes) program.arrays[array].shape = shape;
  if (cutoff) apply_cutoff(tile, *cutoff, last_point);
  return tile;
}

}  // namespace tenweld::compiler
