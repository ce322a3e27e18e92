#include "compiler/scalarize.h"

#include <algorithm>
#include <optional>

#include "compiler/measure.h"
#include "compiler/producers.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Kernel;
using ir::Stage;
using Kind = ir::ExprNode::Kind;

const ir::Store* store_to(const Stage& stage, int array) {
  const auto found =
      std::ranges::find(stage.stores, array, [](const ir::Store& store) { return store.place->array(); });
  return found != stage.stores.end() ? &*found : nullptr;
}

std::vector<Expr> loads_from(const Stage& producer, const Stage& consumer) {
  std::vector<Expr> loads = consumer.loads();
  std::erase_if(loads, [&](Expr load) { return store_to(producer, load->array()) == nullptr; });
  return loads;
}

// `later` on the axes of `earlier`, if it covers the same points and reads from it only at each one.
std::optional<Stage> on_axes_of(const Kernel& kernel, const Stage& earlier, Stage later) {
  const std::vector<Axis> own = private_axes(kernel, later);
  const std::vector<Axis> wanted = private_axes(kernel, earlier);
  if (own.size() != wanted.size()) return std::nullopt;
  const std::vector<Expr> loads = loads_from(earlier, later);
  ir::Bindings names;
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    ir::Symbol symbol = own[axis].symbol;
    if (!loads.empty()) {
      const std::vector<ir::Index>& written = store_to(earlier, loads[0]->array())->place->indices;
      symbol = loads[0]
                   ->indices[std::ranges::find(written, ir::Index(wanted[axis].symbol)) - written.begin()]
                   .as_atom();
    }
    if (!std::ranges::contains(own, symbol, &Axis::symbol)) return std::nullopt;
    names.emplace_back(symbol, ir::Index(wanted[axis].symbol));
  }
  later.rename_axes(names);
  const auto is_own_element = [&](Expr load) { return store_to(earlier, load->array())->place == load; };
  if (!std::ranges::is_permutation(later.axes, earlier.axes) ||
      !std::ranges::all_of(loads_from(earlier, later), is_own_element)) {
    return std::nullopt;
  }
  return later;
}

// Gives the reductions of `later` the loop of those in `earlier`, so that one pass serves several
// accumulators.
bool share_reduction_loop(const Stage& earlier, Stage& later) {
  const std::vector<Expr> theirs = reductions_of(earlier);
  if (theirs.empty() || theirs.size() >= short_extent || is_contraction(earlier) || is_contraction(later) ||
      !loads_from(earlier, later).empty()) {
    return false;
  }
  const std::vector<Axis>& axes = theirs[0]->axes;
  const auto fits_loop = [&](Expr reduction) {
    return extents_of(reduction->axes) == extents_of(axes) && !reduction->operands[0]->reduces;
  };
  if (!std::ranges::all_of(theirs, fits_loop) || !std::ranges::all_of(reductions_of(later), fits_loop))
    return false;
  ir::Rewriter move_over([&](Expr node, ir::Rewriter&) -> Expr {
    if (!node->is(Kind::reduce)) return nullptr;
    ir::Bindings names;
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      names.emplace_back(node->axes[axis].symbol, ir::Index(axes[axis].symbol));
    std::vector<Expr> operands;
    for (const Expr operand : node->operands) operands.push_back(substitute(operand, names));
    return reduce(node->combiner, axes, std::move(operands));
  });
  later.rewrite_values(move_over);
  return true;
}

// Unrolled over a register tile, a long epilogue costs more to compile than its trip through the scratch.
bool is_light_epilogue(const Stage& earlier, const Stage& later) {
  if (reductions_of(earlier).empty()) return true;
  int cost = 0;
  for (const Expr node : later.nodes()) cost += node->is(Kind::load) ? 0 : cost_of(node);
  return cost <= (is_contraction(earlier) ? 6 : 40);
}

bool merge_into(const Kernel& kernel, Stage& earlier, const Stage& candidate) {
  if (earlier.kind != Stage::Kind::map || candidate.kind != Stage::Kind::map ||
      earlier.halo != candidate.halo)
    return false;
  std::optional<Stage> later = on_axes_of(kernel, earlier, candidate);
  if (!later) return false;
  if (reductions_of(*later).empty() ? !is_light_epilogue(earlier, *later)
                                    : !share_reduction_loop(earlier, *later))
    return false;
  ir::Rewriter forward([&](Expr node, ir::Rewriter&) -> Expr {
    const ir::Store* store = node->is(Kind::load) ? store_to(earlier, node->array()) : nullptr;
    return store != nullptr ? store->value : nullptr;
  });
  later->rewrite_values(forward);
  earlier.stores.append_range(later->stores);
  merge_op_names(earlier.ops, later->ops);
  return true;
}

// If several stages read a contraction, it goes through the scratch anyway, and an epilogue would only take
// registers from its tile.
bool is_shared_contraction(const Kernel& kernel, const Stage& stage) {
  if (!is_contraction(stage)) return false;
  const int total = stage.stores[0].place->array();
  return stage.stores.size() == 1 &&
         std::ranges::count_if(kernel.stages, [&](const Stage& reader) {
           return std::ranges::contains(reader.loads(), total, &ir::ExprNode::array);
         }) > 1;
}

void merge_stages(Kernel& kernel) {
  std::vector<Stage> merged;
  for (const Stage& stage : kernel.stages) {
    bool absorbed = false;
    // It may move up past any stage that it doesn't read.
    for (auto earlier = merged.rbegin(); earlier != merged.rend() && !absorbed; ++earlier) {
      absorbed = !is_shared_contraction(kernel, *earlier) && merge_into(kernel, *earlier, stage);
      if (!absorbed && !loads_from(*earlier, stage).empty()) break;
    }
    if (!absorbed) merged.push_back(stage);
  }
  kernel.stages = std::move(merged);
}

}  // namespace

void scalarize(ir::Program& program) {
  std::vector<int> kernels_touching(program.arrays.size());
  for (Kernel& kernel : program.kernels) {
    if (kernel.stages.size() > 1) merge_stages(kernel);
    const std::vector<int> written = kernel.arrays_written();
    for (const int array : written) ++kernels_touching[array];
    for (const int array : kernel.arrays_read())
      kernels_touching[array] += std::ranges::binary_search(written, array) ? 0 : 1;
  }
  for (const Kernel& kernel : program.kernels) {
    if (kernel.stages[0].sorts()) continue;
    for (const int number : kernel.arrays_written()) {
      ir::Array& array = program.arrays[number];
      if (kernels_touching[number] == 1 &&
          (array.storage == ir::Storage::temporary || array.storage == ir::Storage::prepared)) {
        array.storage = ir::Storage::tile;
        array.constant = false;
      }
    }
  }
}

}  // namespace tenweld::compiler
