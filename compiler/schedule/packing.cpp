#include "compiler/schedule/packing.h"

#include <algorithm>

#include "compiler/axes.h"
#include "compiler/measure.h"
#include "compiler/schedule/access.h"
#include "compiler/schedule/blocking.h"
#include "compiler/schedule/strip_sums.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using Kind = ir::ExprNode::Kind;

void move_last(std::vector<Axis>& axes, const ir::Symbol& symbol) {
  std::ranges::stable_partition(axes, [&](const Axis& axis) { return axis.symbol != symbol; });
}

class Packer {
 public:
  Packer(ir::Program& program, const Machine& machine, Tile& tile)
      : program_(program), machine_(machine), tile_(tile) {}

  void run() {
    for (Nest& nest : std::exchange(tile_.kernel.nests, {})) add(std::move(nest), 2);
  }

 private:
  void add(Nest nest, int levels) {
    if (nest.strip > 0) {
      const auto allocate = [&](ir::DType dtype, std::vector<Axis> axes) {
        move_last(axes, nest.blocking.vector_axis);
        return allocate_rows(dtype, axes);
      };
      for (Nest& part : sum_in_strips(nest, allocate)) add(std::move(part), levels);
      return;
    }
    const Blocking::Vectors vectors = nest.blocking.vectors;
    std::vector<Nest> after;
    if (levels > 0 &&
        (vectors == Blocking::Vectors::along_axis || vectors == Blocking::Vectors::along_reduction)) {
      pack_operands(nest, levels);
      for (ir::Store& store : nest.stage.stores) {
        if (!is_transposed_store(nest.stage, store, nest.blocking.vector_axis)) continue;
        after.push_back(redirect(nest, store));
        after.back().key = nest.key;
        after.back().rounds = nest.rounds;
      }
    }
    if (vectors == Blocking::Vectors::transposing && levels > 0 && crowds_cache_sets(nest)) {
      after.push_back(redirect(nest, nest.stage.stores[0]));
    }
    tile_.kernel.nests.push_back(std::move(nest));
    std::ranges::move(after, std::back_inserter(tile_.kernel.nests));
  }

  // Rows that lie a round number of bytes apart evict each other before their cache lines are full.
  [[nodiscard]] bool crowds_cache_sets(const Nest& nest) const {
    const ir::Store& store = nest.stage.stores[0];
    const auto is_scratch = [&](Expr access) {
      return program_.arrays[access->array()].storage == ir::Storage::tile;
    };
    const auto is_shared = [&](const Axis& axis) {
      return std::ranges::contains(tile_.shared, axis.symbol, &Axis::symbol);
    };
    if (is_scratch(store.place) || is_scratch(store.value) ||
        !std::ranges::all_of(nest.stage.axes, is_shared))
      return false;
    const Index bytes =
        *lane_stride(store.place, nest.blocking.row_axis, nest.blocking.lanes) * size_of(store.place->dtype);
    return bytes.is_constant() ? bytes.constant() % 1024 == 0 : estimate(bytes) >= 1024;
  }

  [[nodiscard]] std::vector<Axis> at_capacity(std::vector<Axis> axes) const {
    for (Axis& axis : axes) axis.extent = tile_.capacity(axis);
    return axes;
  }

  Expr allocate(ir::DType dtype, ir::Shape shape, const Index& offset) {
    return program_.load(
        program_.add_array({.storage = ir::Storage::tile, .dtype = dtype, .shape = std::move(shape)}),
        {offset});
  }

  Expr allocate_rows(ir::DType dtype, const std::vector<Axis>& axes) {
    ir::Shape shape = extents_of(at_capacity(axes));
    if (shape.size() > 1) shape.back() = padded_row(shape.back(), dtype);
    return allocate(dtype, shape, ir::flat_index(indices_of(axes), shape));
  }

  [[nodiscard]] Nest copy_nest(std::vector<Axis> axes, Expr place, Expr value, const char* name,
                               bool may_pack) const {
    for (Axis& axis : axes) axis.ordered = false;
    Nest nest{{.axes = std::move(axes), .stores = {{place, value}}, .ops = {name}}};
    nest.blocking = choose_blocking(machine_, nest.stage, may_pack);
    return nest;
  }

  Nest redirect(const Nest& nest, ir::Store& store) {
    std::vector<Axis> axes = nest.stage.axes;
    move_last(axes, nest.blocking.vector_axis);
    const Expr place = std::exchange(store.place, allocate_rows(store.place->dtype, axes));
    return copy_nest(axes, place, store.place, "unpack", false);
  }

  Expr allocate_panel(const Nest& nest, Expr value, std::vector<Axis> axes) {
    const ir::Symbol& across = nest.blocking.vector_axis;
    const auto is_reduced = [&](const Axis& axis) { return nest.stage.find_axis(axis.symbol) == nullptr; };
    if (!across || !value->depends_on(across)) {
      // Scalars are read one by one, so they stay the way round that they came.
      const std::vector<Expr> parts = nodes_of(value);
      const auto load = std::ranges::find(parts, Kind::load, &ir::ExprNode::kind);
      if (across && load != parts.end()) sort_by_stride(axes, (*load)->indices[0]);
      return allocate_rows(value->dtype, axes);
    }
    move_last(axes, across);
    if (std::ranges::none_of(axes, is_reduced)) return allocate_rows(value->dtype, axes);
    std::ranges::stable_partition(axes, std::not_fn(is_reduced));
    ir::Shape shape;
    const Index offset = strip_offset(at_capacity(axes), across, nest.blocking.step_along(across), shape);
    return allocate(value->dtype, shape, offset);
  }

  // Which tile the panel belongs to, if several tasks in a row can use it.
  [[nodiscard]] std::optional<Index> key_for(Expr value, const std::vector<Axis>& axes) const {
    const auto is_per_tile = [&](Expr node) {
      return node->is(Kind::load) && program_.arrays[node->array()].storage == ir::Storage::tile;
    };
    if (std::ranges::any_of(nodes_of(value), is_per_tile)) return std::nullopt;
    std::vector<Axis> numbers;
    bool reused = false;
    for (std::size_t at = 0; at < tile_.shared.size(); ++at) {
      if (tile_.numbers[at].extent == 1) continue;
      const bool covers = std::ranges::contains(axes, tile_.shared[at].symbol, &Axis::symbol);
      if (covers || value->depends_on(tile_.numbers[at].symbol)) {
        numbers.push_back(tile_.numbers[at]);
      } else {
        reused = true;
      }
    }
    return reused ? std::optional(ir::flat_index(indices_of(numbers), extents_of(numbers))) : std::nullopt;
  }

  void pack_operands(Nest& nest, int levels) {
    const std::vector<Axis> all = all_axes(nest.stage);
    std::vector<std::pair<Expr, Expr>> replaced;
    const std::vector<Expr> nodes = nest.stage.nodes();
    for (const Expr value : nest.panels) {
      if (!std::ranges::contains(nodes, value)) continue;
      std::vector<Axis> axes = all;
      std::erase_if(
          axes, [&](const Axis& axis) { return !value->depends_on(axis.symbol) && !is_pinned(axis, all); });
      const Expr place = allocate_panel(nest, value, axes);
      replaced.emplace_back(value, place);
      const std::optional<Index> key = nest.key || !nest.rounds.empty() ? nest.key : key_for(value, axes);
      if (key) {
        for (Axis& axis : axes) axis.extent = ir::Rewriter(tile_.uncut)(axis.extent);
      }
      Nest pack = copy_nest(axes, place, value, "pack", levels > 1);
      pack.key = key;
      pack.rounds = nest.rounds;
      if (levels > 1 && pack.blocking.vectors == Blocking::Vectors::along_axis) {
        for (const Panel& panel :
             find_panels(machine_, pack.stage, pack.blocking.vector_axis, pack.blocking.lanes))
          pack.panels.push_back(panel.value);
      }
      add(std::move(pack), levels - 1);
    }
    ir::Rewriter from_panels([&](Expr node, ir::Rewriter&) -> Expr {
      const auto found = std::ranges::find(replaced, node, &std::pair<Expr, Expr>::first);
      return found != replaced.end() ? found->second : nullptr;
    });
    nest.stage.rewrite_values(from_panels);
  }

  ir::Program& program_;
  const Machine& machine_;
  Tile& tile_;
};

}  // namespace

void add_packing(ir::Program& program, const Machine& machine, Tile& tile) {
  Packer(program, machine, tile).run();
}

}  // namespace tenweld::compiler
