#include "compiler/split_reduction.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/axes.h"
#include "compiler/measure.h"
#include "compiler/needed_part.h"
#include "ir/fold.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using ir::Stage;
using Kind = ir::ExprNode::Kind;

constexpr std::int64_t most_chunks = 256;
constexpr double least_chunk_work = 16384;

// The fewest terms worth a chunk, or nothing if the outputs give enough tasks already.
std::optional<double> least_chunk_terms(const ir::Program& program, const Stage& stage, Expr reduction) {
  const double outputs = volume(stage.axes);
  if (is_contraction(stage)) {
    // A chunk of both operands stays in cache for all its outputs, and is several times their size.
    double side = 1;
    for (const Expr load : streamed_loads(reduction)) {
      // A constant is packed in the order in which it is read, so it streams well as it is.
      if (is_constant(program.arrays, load) && outputs > 64 * 64) return std::nullopt;
      side = std::max(side, footprint(load, stage.axes));
    }
    const double terms = std::max({512.0, 1.5 * std::sqrt(outputs), 16 * least_chunk_work / outputs});
    const bool has_few_outputs = outputs <= std::clamp(side * side, 64.0 * 64, 400.0 * 400);
    return has_few_outputs && volume(reduction->axes) >= 4 * side ? std::optional(terms) : std::nullopt;
  }
  // Outputs that lie side by side in memory are summed together, a wide strip to a task.
  const bool sums_rows = std::ranges::any_of(streamed_loads(reduction), [&](Expr load) {
    const ir::Array& array = program.arrays[load->array()];
    return !array.constant && footprint(load, stage.axes) == outputs &&
           contiguous_axis(array.offset_of(load->indices), stage.axes) != nullptr;
  });
  if (sums_rows && outputs < 16384) return std::max(128.0, least_chunk_work / outputs);
  return outputs < 64 ? std::optional(least_chunk_work) : std::nullopt;
}

// Adds the stage of partial results, and gives the reduction over them.
Expr split(ir::Program& program, const Stage& stage, Expr reduction, double least_terms,
           std::vector<ir::Kernel>& kernels) {
  std::vector<Axis> inner = reduction->axes;
  std::vector<Axis> chunks;
  ir::Bindings bindings;
  // Whole leading axes, while much is left under them; then pieces of the next.
  while (inner.size() > 1 && volume(chunks) * 4 < most_chunks &&
         estimate(inner[0].extent) <= 16 * most_chunks &&
         volume(inner) / estimate(inner[0].extent) >= least_terms / (is_contraction(stage) ? 2 : 16)) {
    chunks.push_back(ir::new_axis("c", inner[0].extent));
    bindings.emplace_back(inner[0].symbol, Index(chunks.back().symbol));
    inner.erase(inner.begin());
  }
  if (chunks.empty() || (volume(chunks) * 4 < most_chunks && volume(inner) >= 2 * least_terms)) {
    const Axis whole = inner[0];
    const double rows = std::ceil(least_terms * std::max(estimate(whole.extent), 1.0) / volume(inner));
    const std::int64_t granule = inner.size() == 1 ? 64 : 1;
    const Index least = ir::ceil_div(static_cast<std::int64_t>(rows), granule);
    Index granules = max(least, ceil_div(whole.extent, most_chunks * granule));
    // A chunk that is known to be short needs no wider totals.
    if (!is_contraction(stage)) granules = min(granules, 4 * least);
    const Index length = granules * granule;
    chunks.push_back(ir::new_axis("c", ceil_div(whole.extent, length)));
    const Index start = Index(chunks.back().symbol) * length;
    inner[0] = {make_axis("k", length), min(length, whole.extent - start)};
    bindings.emplace_back(whole.symbol, start + Index(inner[0].symbol));
  }

  Stage partial{.axes = chunks, .ops = {std::string(name(reduction->combiner))}};
  partial.ops.insert(partial.ops.end(), stage.ops.begin() + 1, stage.ops.end());
  for (const Axis& axis : stage.axes) {
    partial.axes.push_back(ir::new_axis("i", axis.extent));
    bindings.emplace_back(axis.symbol, Index(partial.axes.back().symbol));
  }
  std::vector<Expr> terms;
  for (const Expr operand : reduction->operands) terms.push_back(substitute(operand, bindings));
  std::vector<Expr> results{reduce(reduction->combiner, inner, terms)};
  if (ir::finds_position(reduction->combiner))
    results.insert(results.begin(), extreme_value(reduction->combiner, inner, terms[0]));

  std::vector<Axis> joined;
  for (const Axis& chunk : chunks) joined.push_back(ir::new_axis("k", chunk.extent));
  std::vector<Index> at = indices_of(joined);
  for (const Axis& axis : stage.axes) at.emplace_back(axis.symbol);
  Expr needed = is_contraction(stage) ? needed_part(stage) : nullptr;
  if (needed != nullptr) needed = substitute(needed, bindings);
  std::vector<Expr> loads;
  for (const Expr result : results) {
    const int array = program.add_array({.dtype = result->dtype, .shape = extents_of(partial.axes)});
    partial.stores.push_back({program.load(array, indices_of(partial.axes)), zero_unless(needed, result)});
    loads.push_back(program.load(array, at));
  }
  kernels.push_back(kernel_of(std::move(partial)));
  return reduce(reduction->combiner, joined, loads);
}

// A scatter that combines many values into a small array fills a private copy for each chunk of them, then
// combines the copies. `stage` is left with the values after the last whole chunk.
void split_scatter(ir::Program& program, Stage& stage, std::vector<ir::Kernel>& kernels) {
  constexpr double values_for_each_element = 3;
  const ir::Store store = stage.stores[0];
  const ir::Array target = program.arrays[store.place->array()];
  const auto is_ordered = [](const Axis& axis) { return axis.ordered; };
  if (store.combiner == ir::Combiner::replace || is_half(target.dtype) || stage.axes.empty() ||
      !std::ranges::all_of(stage.axes, is_ordered))
    return;
  const Axis whole = stage.axes[0];
  const double least_values =
      std::max(least_chunk_work, values_for_each_element * estimate(product(target.shape)));
  if (volume(stage.axes) < 4 * least_values || !target.bytes().is_constant()) return;
  const auto rows =
      static_cast<std::int64_t>(std::ceil(least_values * estimate(whole.extent) / volume(stage.axes)));
  const Index length = max(rows, floor_div(whole.extent, most_chunks / 4));
  const Index count = floor_div(whole.extent, length);

  std::vector<Axis> elements;
  std::vector<Index> at;
  for (const Index& extent : target.shape) {
    if (extent != 1) elements.push_back(ir::new_axis("i", extent));
    at.push_back(extent != 1 ? Index(elements.back().symbol) : 0);
  }
  ir::Shape shape = target.shape;
  shape.insert(shape.begin(), count);
  const int copies = program.add_array({.dtype = target.dtype, .shape = shape});
  program.arrays[copies].updates = copies;
  const auto in_copy = [&](const Axis& chunk, std::vector<Index> indices) {
    indices.insert(indices.begin(), Index(chunk.symbol));
    return program.load(copies, std::move(indices));
  };

  const Axis chunk = ir::new_axis("c", count);
  Stage clear{.axes = elements,
              .stores = {{in_copy(chunk, at), program.pool->literal(identity(store.combiner, target.dtype))}},
              .ops = {"clear"}};
  clear.axes.insert(clear.axes.begin(), chunk);
  Stage partial = stage;
  partial.axes[0] = {make_axis("i", length), length, true};
  ir::Rewriter in_chunk(
      ir::Bindings{{whole.symbol, Index(chunk.symbol) * length + Index(partial.axes[0].symbol)}});
  partial.stores = {{in_copy(chunk, in_chunk(store.place)->indices), in_chunk(store.value), store.combiner}};
  partial.axes.insert(partial.axes.begin(), chunk);
  const Axis each = ir::new_axis("k", count);
  const Stage join{Stage::Kind::update,
                   elements,
                   {{program.load(store.place->array(), at),
                     reduce(store.combiner, {each}, {in_copy(each, at)}), store.combiner}},
                   {"join"}};
  for (const Stage& added : {clear, partial, join}) kernels.push_back(kernel_of(added));

  stage.axes[0].extent = mod(whole.extent, length);
  ir::Rewriter after_chunks(ir::Bindings{{whole.symbol, count * length + Index(whole.symbol)}});
  stage.rewrite_values_and_places(after_chunks);
}

}  // namespace

void split_reduction(ir::Program& program) {
  std::vector<ir::Kernel> kernels;
  ir::Rewriter tidy([&](Expr node, ir::Rewriter& inner) -> Expr {
    if (!node->reduces) return node;
    return node->is(Kind::reduce) ? merge_reduced_axes(program, inner.with_rewritten_parts(node)) : nullptr;
  });
  for (ir::Kernel& kernel : program.kernels) {
    Stage& stage = kernel.stages[0];
    ir::Rewriter splitter([&](Expr node, ir::Rewriter&) -> Expr {
      if (!node->is(Kind::reduce)) return nullptr;
      const Expr reduction = tidy(node);
      const auto least_terms = least_chunk_terms(program, stage, reduction);
      // A size that is unknown may be long.
      const bool unknown = stage.axes.empty() && !product(extents_of(reduction->axes)).is_constant();
      if (!least_terms || (!unknown && volume(reduction->axes) < 4 * *least_terms)) return reduction;
      return split(program, stage, reduction, *least_terms, kernels);
    });
    if (!kernel.setup && stage.kind == Stage::Kind::map && stage.stores[0].value->reduces)
      stage.rewrite_values(splitter);
    if (stage.kind == Stage::Kind::update) split_scatter(program, stage, kernels);
    if (product(extents_of(stage.axes)) != 0) kernels.push_back(std::move(kernel));
  }
  program.kernels = std::move(kernels);
}

}  // namespace tenweld::compiler
