#include "compiler/axes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "compiler/measure.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using ir::Stage;
using Kind = ir::ExprNode::Kind;

constexpr std::size_t most_axes = 24;

// Loops that several stages have in common.
class Space {
 public:
  // `offset` gives the one index that a load comes down to.
  Space(std::vector<Axis>& axes, std::span<Stage> stages, std::function<Index(Expr)> offset)
      : axes_(axes), stages_(stages), offset_(std::move(offset)) {}

  void tidy() {
    merge_neighbours();
    bool changed = false;
    for (std::size_t axis = 0; axis < axes_.size() && axes_.size() < most_axes;) {
      const bool was_split = split(axis);
      changed |= was_split;
      axis += was_split ? 0 : 1;
    }
    if (changed) merge_neighbours();
  }

  bool join_with_outer(std::size_t position) {
    if (position == 0 || position >= axes_.size()) return false;
    const Axis outer = axes_[position - 1];
    const Axis inner = axes_[position];
    const auto follows_both = [&](const Index& index) {
      return mentions(index, outer.symbol) == mentions(index, inner.symbol);
    };
    const auto is_uncut = [&](const Axis& axis) {
      return in_every_stage(axis, [&](const Index& extent) { return extent == axis.extent; });
    };
    if (!is_uncut(outer) || !is_uncut(inner) || !std::ranges::all_of(indices(), follows_both)) return false;
    const Axis joined = ir::new_axis(outer.symbol->name, outer.extent * inner.extent);
    const Index row = floor_div(Index(joined.symbol), inner.extent);
    // Not a remainder, so that an index that runs on from row to row is left with no division.
    replace(position - 1, 2, {joined},
            {{outer.symbol, row}, {inner.symbol, Index(joined.symbol) - row * inner.extent}},
            [&](const Index& extent) { return extent * inner.extent; });
    return true;
  }

 private:
  const std::vector<Index>& indices() {
    if (!indices_.empty()) return indices_;
    for (const Stage& stage : stages_) {
      std::vector<Expr> nodes = stage.nodes();
      for (const ir::Store& store : stage.stores) nodes.push_back(store.place);
      for (const Expr node : nodes) {
        if (node->is(Kind::load)) {
          indices_.push_back(offset_(node));
        } else {
          indices_.append_range(node->indices);
        }
        for (const Axis& axis : node->axes) indices_.push_back(axis.extent);
      }
    }
    return indices_;
  }

  // Puts `parts` in the place of `count` axes. `outer_extent` maps the first old extent to the first new one.
  void replace(std::size_t first, std::size_t count, const std::vector<Axis>& parts,
               const ir::Bindings& bindings, const std::function<Index(const Index&)>& outer_extent) {
    const std::vector<Axis> old(axes_.begin() + first, axes_.begin() + first + count);
    const auto replace_in = [&](std::vector<Axis>& axes) {
      const auto outer = std::ranges::find(axes, old[0].symbol, &Axis::symbol);
      if (outer == axes.end()) return;
      std::vector<Axis> own = parts;
      own[0].extent = outer_extent(outer->extent);
      axes.insert(outer, own.begin(), own.end());
      for (const Axis& axis : old)
        std::erase_if(axes, [&](const Axis& other) { return other.symbol == axis.symbol; });
    };
    replace_in(axes_);
    ir::Rewriter rewriter(bindings);
    for (Stage& stage : stages_) {
      replace_in(stage.axes);
      stage.rewrite_values_and_places(rewriter);
    }
    indices_.clear();
  }

  bool in_every_stage(const Axis& axis, const std::function<bool(const Index& extent)>& holds) const {
    return std::ranges::all_of(stages_, [&](const Stage& stage) {
      const Axis* own = stage.find_axis(axis.symbol);
      return holds(own != nullptr ? own->extent : axis.extent);
    });
  }

  // A merged axis runs on into the next dimension. Where that one has a window, the load would seem to read
  // just the window's first point, and fusion would believe it.
  [[nodiscard]] bool hides_a_window(const ir::Symbol& outer, const ir::Symbol& inner) const {
    const auto is_window = [&](const Index& index) {
      return mentions(index, outer) && !mentions(index, inner) && !substitute(index, outer, 0).is_constant();
    };
    return std::ranges::any_of(stages_, [&](const Stage& stage) {
      return std::ranges::any_of(stage.loads(), [&](Expr load) {
        return load->indices.size() > 1 && std::ranges::any_of(load->indices, is_window);
      });
    });
  }

  void merge_neighbours() {
    for (std::size_t axis = axes_.size(); axis-- > 1;) {
      const Axis outer = axes_[axis - 1];
      const Axis inner = axes_[axis];
      if (outer.ordered || inner.ordered) continue;
      const Axis merged = ir::new_axis(outer.symbol->name, outer.extent * inner.extent);
      const Index flat(merged.symbol);
      const auto follows_flat = [&](const Index& index) {
        if (!mentions(index, outer.symbol) && !mentions(index, inner.symbol)) return true;
        const Index moved = substitute(substitute(index, outer.symbol, 0), inner.symbol, flat);
        return substitute(moved, merged.symbol, Index(outer.symbol) * inner.extent + Index(inner.symbol)) ==
               index;
      };
      if (in_every_stage(inner, [&](const Index& extent) { return extent == inner.extent; }) &&
          std::ranges::all_of(indices(), follows_flat) && !hides_a_window(outer.symbol, inner.symbol)) {
        replace(axis - 1, 2, {merged}, {{outer.symbol, 0}, {inner.symbol, flat}},
                [&](const Index& extent) { return extent * inner.extent; });
      }
    }
  }

  bool split(std::size_t position) {
    const Axis axis = axes_[position];
    if (axis.ordered) return false;
    std::optional<Index> best;
    for (const Index& index : indices()) {
      for (const Index& period : periods_along(index, axis.symbol)) {
        const auto divides = [&](const Index& extent) {
          return extent != period && floor_div(extent, period) * period == extent;
        };
        if ((!best || estimate(period) < estimate(*best)) && in_every_stage(axis, divides)) best = period;
      }
    }
    if (!best) return false;
    const Axis outer = ir::new_axis(axis.symbol->name, floor_div(axis.extent, *best));
    const Axis inner = ir::new_axis(axis.symbol->name, *best);
    replace(position, 1, {outer, inner}, {{axis.symbol, Index(outer.symbol) * *best + Index(inner.symbol)}},
            [&](const Index& extent) { return floor_div(extent, *best); });
    return true;
  }

  std::vector<Axis>& axes_;
  std::span<Stage> stages_;
  std::function<Index(Expr)> offset_;
  std::vector<Index> indices_;
};

Index only_index(Expr access) { return access->indices[0]; }

// The access outside the scratch that covers most of the axes; a store if it ties.
Expr widest_access(const ir::Program& program, std::span<const Stage> stages, const std::vector<Axis>& axes) {
  Expr widest = nullptr;
  for (const Stage& stage : stages) {
    for (const Expr access : stage.accesses()) {
      if (program.arrays[access->array()].storage == ir::Storage::tile) continue;
      if (widest == nullptr || footprint(access, axes) >= footprint(widest, axes)) widest = access;
    }
  }
  return widest;
}

void flatten_accesses(ir::Program& program, ir::Kernel& kernel) {
  std::map<int, std::vector<std::size_t>> private_dimensions;
  std::map<int, std::size_t> halo_dimensions;
  for (const Stage& stage : kernel.stages) {
    for (const ir::Store& store : stage.stores) {
      if (program.arrays[store.place->array()].storage != ir::Storage::tile) continue;
      std::vector<std::size_t>& dimensions = private_dimensions[store.place->array()];
      for (std::size_t dimension = 0; dimension < store.place->indices.size(); ++dimension) {
        const ir::Symbol symbol = store.place->indices[dimension].as_atom();
        if (stage.halo > 0 && symbol == kernel.shared.back().symbol)
          halo_dimensions[store.place->array()] = dimension;
        if (!std::ranges::contains(kernel.shared, symbol, &Axis::symbol)) dimensions.push_back(dimension);
      }
      if (const std::vector<Index>& strides = program.arrays[store.place->array()].strides;
          !strides.empty()) {
        std::ranges::stable_partition(dimensions,
                                      [&](std::size_t dimension) { return strides[dimension] != 1; });
      }
    }
  }
  ir::Rewriter flatten([&](Expr node, ir::Rewriter& rewriter) -> Expr {
    if (!node->is(Kind::load)) return nullptr;
    const Expr load = rewriter.with_rewritten_parts(node);
    const ir::Array& array = program.arrays[load->array()];
    if (array.storage != ir::Storage::tile) return with_indices(load, {array.offset_of(load->indices)});
    std::vector<Index> at = indices_of(kernel.shared);
    ir::Shape shape = extents_of(kernel.shared);
    if (halo_dimensions.contains(load->array())) at.back() = load->indices[halo_dimensions.at(load->array())];
    for (const std::size_t dimension : private_dimensions.at(load->array())) {
      at.push_back(load->indices[dimension]);
      shape.push_back(array.shape[dimension]);
    }
    return with_indices(load, {ir::flat_index(at, shape)});
  });
  for (Stage& stage : kernel.stages) stage.rewrite_values_and_places(flatten);
  for (const auto& [number, dimensions] : private_dimensions) {
    Index count = 1;
    for (const std::size_t dimension : dimensions) count = count * program.arrays[number].shape[dimension];
    program.arrays[number].shape = {count};
  }
}

}  // namespace

void sort_by_stride(std::vector<Axis>& axes, const Index& offset) {
  const auto distance = [&](const Axis& axis) {
    const double step =
        std::abs(estimate(substitute(offset, axis.symbol, 1)) - estimate(substitute(offset, axis.symbol, 0)));
    return mentions(offset, axis.symbol) ? step : INFINITY;
  };
  std::ranges::stable_sort(axes, std::greater{}, distance);
}

Expr extreme_value(ir::Combiner combiner, std::vector<Axis> axes, Expr value) {
  return reduce(combiner == ir::Combiner::argmax ? ir::Combiner::max : ir::Combiner::min, std::move(axes),
                {value});
}

Expr merge_reduced_axes(const ir::Program& program, Expr reduction) {
  const std::vector<Expr> loads = streamed_loads(reduction);
  if (ir::finds_position(reduction->combiner)) return reduction;
  const auto offset = [&](Expr load) {
    return load->is(Kind::load) ? program.arrays[load->array()].offset_of(load->indices) : Index();
  };
  std::vector<Axis> axes = reduction->axes;
  if (!loads.empty()) {
    sort_by_stride(axes,
                   offset(std::ranges::max(loads, {}, [&](Expr load) { return footprint(load, axes); })));
  }
  Stage body{.stores = {{reduction->pool->literal({}), reduction->operands[0]}}};
  Space(axes, {&body, 1}, offset).tidy();
  return reduce(reduction->combiner, std::move(axes), {body.stores[0].value});
}

std::optional<ir::Kernel> with_rows_joined(ir::Kernel kernel, const ir::Symbol& rows) {
  const std::size_t position = std::ranges::find(kernel.shared, rows, &Axis::symbol) - kernel.shared.begin();
  Space space(kernel.shared, kernel.stages, only_index);
  const bool joins =
      kernel.halo() == 0 && (space.join_with_outer(position + 1) || space.join_with_outer(position));
  return joins ? std::optional(std::move(kernel)) : std::nullopt;
}

void flatten_kernel(ir::Program& program, ir::Kernel& kernel) {
  const bool is_fixed = kernel.halo() > 0;
  if (const Expr widest = is_fixed ? nullptr : widest_access(program, kernel.stages, kernel.shared)) {
    sort_by_stride(kernel.shared, program.arrays[widest->array()].offset_of(widest->indices));
  }
  flatten_accesses(program, kernel);
  if (!is_fixed) Space(kernel.shared, kernel.stages, only_index).tidy();
  for (Stage& stage : kernel.stages) {
    std::vector<Axis> own = private_axes(kernel, stage);
    Space(own, {&stage, 1}, only_index).tidy();
  }
}

}  // namespace tenweld::compiler
