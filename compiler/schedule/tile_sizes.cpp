#include "compiler/schedule/tile_sizes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "compiler/measure.h"
#include "compiler/schedule/access.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;

constexpr std::int64_t wanted_tasks = 256;
constexpr std::int64_t row_bytes = 256;  // the least that is worth reading in one place

// Data that should stay in cache while a tile runs.
struct Resident {
  Expr value;
  Index bytes;  // for one point on the shared axes
  bool packed = false;
};

// With few terms for each byte that streams by, the time goes to those bytes, which are fastest in long rows.
bool waits_for_memory(const Machine& machine, const ir::Kernel& kernel) {
  constexpr double terms_for_each_byte = 8;
  double bytes = 0;
  for (const ir::Stage& stage : kernel.stages) {
    for (const Expr access : stage.accesses()) {
      if (machine.arrays[access->array()].storage != ir::Storage::tile &&
          footprint(access, kernel.shared) == volume(kernel.shared))
        bytes += size_of(access->dtype);
    }
  }
  return work_of(kernel) / volume(kernel.shared) <= terms_for_each_byte * bytes;
}

class Tiler {
 public:
  Tiler(const Machine& machine, const ir::Kernel& kernel, const std::vector<Nest>& nests)
      : machine_(machine),
        kernel_(kernel),
        axes_(kernel.shared),
        granules_(axes_.size(), 1),
        least_(axes_.size(), 1),
        waits_for_memory_(waits_for_memory(machine, kernel)) {
    for (const Nest& nest : nests) {
      study(nest);
      if (nest.contracts && (main_ == nullptr || nest.blocking.cycles > main_->blocking.cycles))
        main_ = &nest;
    }
    if (kernel.halo() > 0) at_least(axes_.back().symbol, rows_for_each_of_a_halo * kernel.halo());
    const Index share = floor_div(work_per_point_ * product(extents_of(axes_)), wanted_tasks);
    wanted_work_ = main_ != nullptr ? max(share, 32768) : min(max(share, 4096), 16384);
  }

  Tiling run() {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
      sizes_.push_back(ir::round_up(least_[axis], granules_[axis]));
    std::vector<std::size_t> order(axes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<std::size_t> growth(order.rbegin(), order.rend());
    if (main_ != nullptr) {
      std::ranges::stable_partition(
          growth, [&](std::size_t axis) { return axes_[axis].symbol == main_->blocking.row_axis; });
      std::ranges::stable_partition(
          growth, [&](std::size_t axis) { return axes_[axis].symbol == main_->blocking.vector_axis; });
    }
    for (const std::size_t axis : growth) {
      if (!is_pinned(axes_[axis], all_axes_) && may_derive_another()) grow(axis);
    }

    // Tasks that use the same panel follow one another.
    if (const Resident* kept = costliest_to_replace()) {
      std::ranges::stable_partition(
          order, [&](std::size_t axis) { return kept->value->depends_on(axes_[axis].symbol); });
    }
    return {sizes_, derived_, order};
  }

 private:
  // Each size that depends on the call spells out those before it many times over.
  [[nodiscard]] bool may_derive_another() const {
    constexpr int most_atoms = 200;
    int atoms = 0;
    for (const auto& [symbol, size] : derived_) for_each_atom(size, [&](const ir::Atom&) { ++atoms; });
    return derived_.size() < 3 && atoms <= most_atoms;
  }

  void at_least(const ir::Symbol& symbol, std::int64_t size) {
    const auto found = std::ranges::find(axes_, symbol, &Axis::symbol);
    if (found != axes_.end()) least_[found - axes_.begin()] = std::max(least_[found - axes_.begin()], size);
  }

  // Along the row axis, and where that is short, along others that share the vector operand.
  void at_least_rows(const Nest& nest, double rows) {
    const ir::Symbol& row = nest.blocking.row_axis;
    at_least(row, static_cast<std::int64_t>(rows));
    if (!row) return;
    rows /= estimate(*row->extent);
    const std::vector<Expr> loads = streamed_loads(reductions_of(nest.stage)[0]);
    for (const Axis& axis : axes_ | std::views::reverse) {
      const auto is_shared_along_it = [&](Expr load) {
        return !load->depends_on(row) && !load->depends_on(axis.symbol);
      };
      if (rows <= 1 || axis.symbol == row || std::ranges::none_of(loads, is_shared_along_it)) continue;
      at_least(axis.symbol, static_cast<std::int64_t>(std::ceil(rows)));
      rows /= std::max(estimate(axis.extent), 1.0);
    }
  }

  void study(const Nest& nest) {
    const Blocking& blocking = nest.blocking;
    const std::vector<Axis> axes = all_axes(nest.stage);
    all_axes_.append_range(axes);
    ir::Stage point = nest.stage;
    point.axes = private_axes(kernel_, nest.stage);
    work_per_point_ = work_per_point_ + work_of(point);
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
      granules_[axis] = std::lcm(granules_[axis], blocking.step_along(axes_[axis].symbol));

    const auto keep = [&](Expr value, bool packed) {
      Index bytes = size_of(value->dtype);
      for (const Axis& axis : all_axes(point))
        bytes = bytes * (value->depends_on(axis.symbol) ? axis.symbol->extent.value_or(axis.extent) : 1);
      if (nest.strip > 0 && bytes != size_of(value->dtype))
        bytes = min(bytes, size_of(value->dtype) * nest.strip);
      residents_.push_back({value, bytes, packed});
    };
    for (const ir::Store& store : nest.stage.stores) {
      if (machine_.arrays[store.place->array()].storage == ir::Storage::tile) keep(store.place, false);
    }
    if (nest.contracts && nest.strip > 0) {
      // No panel outlives its round, so the tile itself must repay the packing.
      const bool is_large = point.axes.empty() && volume(nest.stage.axes) >= 32 * 128 * 144 &&
                            estimate(*blocking.vector_axis->extent) >= 256;
      const bool streams = nest.panels.empty() && nest.prepared.empty();
      at_least(blocking.vector_axis, streams ? 512 : is_large && !nest.panels.empty() ? 128 : 64);
      at_least_rows(nest, is_large ? 144 : 72);
      keep(nest.stage.stores[0].place, false);
    }
    if (nest.rereads_memory) at_least(blocking.row_axis, 48);
    // A panel of rows is filled a cache line at a time.
    const auto is_of_rows = [&](Expr panel) {
      return std::ranges::any_of(nodes_of(panel), [&](Expr node) {
        return node->is(ir::ExprNode::Kind::load) && lane_stride(node, blocking.row_axis, 1) == 1;
      });
    };
    if (nest.contracts && blocking.row_axis && std::ranges::any_of(nest.panels, is_of_rows)) {
      // Both operands may be packed for each tile, which a larger one repays better.
      const double side = std::min(std::sqrt(volume(nest.stage.axes) / 16), 128.0);
      at_least(blocking.row_axis, waits_for_memory_ ? 16 : std::max<std::int64_t>(48, side));
      at_least(blocking.vector_axis, waits_for_memory_ ? 1024 : std::max<std::int64_t>(64, side));
    }
    if (nest.contracts) {
      for (const Expr load : nest.stage.loads()) {
        const bool packed =
            std::ranges::any_of(nest.panels, [&](Expr panel) { return panel->free == load->free; });
        if (footprint(load, axes_) < volume(axes_)) keep(load, packed);
      }
    }
    if (!blocking.vector_axis) return;

    const auto is_packed_constant = [&](Expr access) {
      return std::ranges::contains(nest.prepared, access->array());
    };
    for (const Expr access : nest.stage.accesses()) {
      const std::int64_t block = std::min<std::int64_t>(row_bytes / size_of(access->dtype), 128);
      const std::int64_t side = nest.contracts                                      ? 16
                                : footprint(access, axes) >= 64 * 4 * block * block ? 2 * block
                                                                                    : block;
      const Axis* other = transposable_axis(access, blocking.vector_axis, axes);
      if (other != nullptr && nest.stage.find_axis(other->symbol) != nullptr) {
        at_least(other->symbol, side);
        at_least(blocking.vector_axis, side);
      }
      // Rows of a few cache lines at least, where the tile is a strip of columns.
      if (!nest.contracts && footprint(access, all_axes(point)) > short_extent &&
          lane_stride(access, blocking.vector_axis, blocking.lanes) == 1 &&
          machine_.arrays[access->array()].storage != ir::Storage::tile && !is_packed_constant(access)) {
        at_least(blocking.vector_axis, nest.strip > 0 ? 8 * block : 4 * block);
      }
    }
  }

  [[nodiscard]] Index points_in_tile(Expr only_of) const {
    Index points = 1;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (sizes_[axis] != 1 && (only_of == nullptr || only_of->depends_on(axes_[axis].symbol)))
        points = points * min(sizes_[axis], axes_[axis].extent);
    }
    return points;
  }

  void grow(std::size_t axis) {
    const Index& extent = axes_[axis].extent;
    const std::int64_t granule = granules_[axis];
    const Index least = floor_div(sizes_[axis], granule);
    sizes_[axis] = 1;
    Index granules = floor_div(wanted_work_, max(work_per_point_ * points_in_tile(nullptr) * granule, 1));

    Index bytes;
    for (const Resident& resident : residents_) {
      if (resident.value->depends_on(axes_[axis].symbol))
        bytes = bytes + resident.bytes * points_in_tile(resident.value);
    }
    const bool is_columns = main_ != nullptr && axes_[axis].symbol == main_->blocking.vector_axis;
    const std::int64_t cache =
        main_ == nullptr ? machine_.target.l1_bytes / 2 : machine_.target.l2_bytes / (is_columns ? 2 : 4);
    if (bytes != 0) granules = min(granules, floor_div(cache / granule, max(bytes, 1)));
    // A run-time size may be far below its hint, and the columns then have to supply the tasks.
    if (is_columns)
      granules = min(granules, std::max<std::int64_t>((waits_for_memory_ ? 4096 : 256) / granule, 1));
    granules = max(granules, least);

    // As even as they can be.
    const Index all = max(ceil_div(extent, granule), 1);
    granules = max(ceil_div(all, max(ceil_div(all, granules), 1)), 1);
    if (!granules.is_constant()) {
      const ir::Symbol symbol =
          ir::make_symbol("tile", {1, std::min(granules.interval().high, ir::largest_extent)},
                          static_cast<std::int64_t>(estimate(granules)));
      derived_.emplace_back(symbol, ir::Rewriter(derived_)(granules));
      granules = Index(symbol);
    }
    sizes_[axis] = granules * granule;
  }

  [[nodiscard]] const Resident* costliest_to_replace() const {
    const auto cost = [&](const Resident& resident) {
      const bool reused = footprint(resident.value, axes_) < volume(axes_);
      return reused ? estimate(resident.bytes * points_in_tile(resident.value)) * (resident.packed ? 4 : 1)
                    : 0;
    };
    return residents_.empty() ? nullptr : &*std::ranges::max_element(residents_, {}, cost);
  }

  const Machine& machine_;
  const ir::Kernel& kernel_;
  const std::vector<Axis>& axes_;
  std::vector<std::int64_t> granules_, least_;
  bool waits_for_memory_;
  std::vector<Axis> all_axes_;
  std::vector<Index> sizes_;
  std::vector<Resident> residents_;
  const Nest* main_ = nullptr;  // the largest contraction
  Index work_per_point_;
  Index wanted_work_;
  ir::Bindings derived_;
};

}  // namespace

Tiling choose_tiling(const Machine& machine, const ir::Kernel& kernel, const std::vector<Nest>& nests) {
  return Tiler(machine, kernel, nests).run();
}

}  // namespace tenweld::compiler
