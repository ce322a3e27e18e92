#include "compiler/fusion_cost.h"

#include <algorithm>

#include "compiler/measure.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;

constexpr double work_of_a_task = 32768;
constexpr double tasks_for_any_machine = 32;
constexpr std::size_t most_stages = 16;
constexpr std::size_t most_nodes = 900;

std::size_t count_nodes(const ir::Kernel& kernel) {
  std::size_t count = 0;
  for (const ir::Stage& stage : kernel.stages) count += stage.nodes().size();
  return count;
}

bool has_known_size(const ir::Kernel& kernel) {
  return std::ranges::all_of(kernel.stages,
                             [](const ir::Stage& stage) { return work_of(stage).is_constant(); });
}

// What a kernel needs of a tile, once only the kept axes can be cut.
struct Demands {
  double points = 1;        // the fewest that make an efficient tile
  double reread_bytes = 0;  // the largest operand that each tile of a contraction reads again
  double reread_tiles = 1;  // over how many points that is
  bool may_starve = false;  // at some run-time size, one tile would read all of a large operand
  double column_bytes = 0;  // a strip of columns, read with a stride
};

Demands demands_of(const ir::Program& program, const MergeSide& side) {
  constexpr double register_tile_rows = 6;
  constexpr double square_tile_points = 128 * 128;
  constexpr double strip_columns = 256;
  constexpr double bytes_for_one_thread = 1 << 14;
  Demands demands;
  for (const ir::Stage& stage : side.kernel.stages) {
    const std::vector<Axis> axes = all_axes(stage);
    const bool contracts = is_contraction(stage);
    const Expr place = stage.stores[0].place;
    const Axis* stored = contiguous_axis(program.arrays[place->array()].offset_of(place->indices), side.kept);
    if (!contracts && stored != nullptr && volume(stage.axes) > short_extent * volume(side.kept))
      demands.points = std::max(demands.points, std::min(strip_columns, estimate(stored->extent)));
    // With both sides of a contraction left to cut, a tile must be large to repay reading its operands.
    const auto is_reused = [&](Expr load) { return footprint(load, side.kept) < volume(side.kept); };
    if (contracts && std::ranges::all_of(streamed_loads(reductions_of(stage)[0]), is_reused))
      demands.points = std::max(demands.points, square_tile_points);
    for (const Expr load : stage.loads()) {
      const double along_kept = footprint(load, side.kept);
      const double bytes = footprint(load, axes) / along_kept * size_of(load->dtype);
      if (contracts && along_kept < volume(side.kept)) {
        demands.points = std::max(demands.points, register_tile_rows);
        const auto is_known = [](const Axis& axis) { return axis.extent.is_constant(); };
        demands.may_starve |= bytes > bytes_for_one_thread &&
                              program.arrays[load->array()].bytes().is_constant() &&
                              std::ranges::none_of(side.kept, is_known);
        if (bytes <= demands.reread_bytes) continue;
        demands.reread_bytes = bytes;
        demands.reread_tiles = volume(side.kept) / along_kept;
      }
      const Axis* columns =
          contiguous_axis(program.arrays[load->array()].offset_of(load->indices), side.kept);
      if (!contracts && columns != nullptr && bytes > size_of(load->dtype)) {
        const double width = std::min(strip_columns, estimate(columns->extent));
        const double streamed =
            stage.stores[0].value->reduces ? std::min(2 * strip_columns, estimate(columns->extent)) : width;
        demands.points = std::max(demands.points, streamed);
        demands.column_bytes = std::max(demands.column_bytes, bytes * width);
      }
    }
  }
  return demands;
}

// Of the largest array that a side writes, for one point on the kept axes.
double bytes_per_point(const MergeSide& side) {
  double bytes = 0;
  for (const ir::Stage& stage : side.kernel.stages) {
    bytes = std::max(bytes, volume(stage.axes) / volume(side.kept) * size_of(stage.stores[0].value->dtype));
  }
  return bytes;
}

}  // namespace

std::string reason_to_keep_apart(const ir::Program& program, const ir::Target& target, const MergeSide& first,
                                 const MergeSide& second, int halo) {
  if (first.kernel.stages.size() + second.kernel.stages.size() > most_stages ||
      count_nodes(first.kernel) + count_nodes(second.kernel) > most_nodes) {
    return "the kernel would be too large";
  }
  if (halo > 0) {
    const double rows = rows_for_each_of_a_halo * (first.kernel.halo() + halo);
    const double bytes = bytes_per_point(first);
    const double cache = static_cast<double>(target.l2_bytes);
    if (std::ranges::any_of(first.kernel.stages, is_contraction))
      return "its rim is too costly to compute twice";
    if (bytes * volume(first.kept) < 10 * cache) return "it stays in cache anyway";
    if (bytes * rows > cache || volume(second.kept) / rows < tasks_for_any_machine / 2)
      return "a tile would be mostly rim";
  }
  if (!first.loses_axes() && !second.loses_axes()) return "";
  const double work = work_of(first.kernel) + work_of(second.kernel);
  if (work <= work_of_a_task && has_known_size(first.kernel) && has_known_size(second.kernel)) return "";
  if (first.kept.empty()) return "they share no axis";

  const double cache = static_cast<double>(target.l2_bytes) / 2;
  const double between = bytes_per_point(first);
  for (const MergeSide* side : {&first, &second}) {
    if (!side->loses_axes()) continue;
    const Demands demands = demands_of(program, *side);
    if (demands.may_starve ||
        volume(side->kept) / demands.points < std::min(work / work_of_a_task, tasks_for_any_machine)) {
      return "the axes that they share are too short to split among threads";
    }
    // Worth it all the same when what passes between them is far larger, as attention's scores are.
    if (demands.reread_bytes > cache / 4 && between * demands.reread_tiles < 4 * demands.reread_bytes) {
      return "each tile would read again an operand that doesn't fit in cache";
    }
    if (demands.column_bytes > cache) return "a strip of whole columns doesn't fit in cache";
  }
  return "";
}

}  // namespace tenweld::compiler
