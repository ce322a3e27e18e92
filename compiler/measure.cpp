#include "compiler/measure.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace tenweld::compiler {

using ir::Axis;
using ir::Expr;
using ir::Index;
using Kind = ir::ExprNode::Kind;

namespace {

Index nested_work(std::span<const Expr> roots) {
  Index work;
  for (const Expr node : nodes_of(roots, [](Expr part) { return !part->is(Kind::reduce); })) {
    if (!node->is(Kind::reduce)) continue;
    Index iterations = nested_work(node->operands);
    // An extent may mention an outer axis; the symbol's own bound doesn't.
    for (const Axis& axis : node->axes) iterations = iterations * axis.symbol->extent.value_or(axis.extent);
    work = work + iterations;
  }
  return work == 0 ? 1 : work;
}

}  // namespace

int cost_of(Expr node) {
  switch (node->kind) {
    case Kind::literal:
    case Kind::parameter:
    case Kind::after: return 0;
    case Kind::apply: return info(node->op).cost;
    case Kind::checked: return 4;
    default: return 1;
  }
}

double volume(const std::vector<Axis>& axes) {
  double count = 1;
  for (const Axis& axis : axes) count *= std::max(estimate(axis.extent), 1.0);
  return count;
}

double footprint(Expr node, const std::vector<Axis>& axes) {
  double count = 1;
  for (const Axis& axis : axes)
    count *= node->depends_on(axis.symbol) ? std::max(estimate(axis.extent), 1.0) : 1;
  return count;
}

std::vector<Axis> all_axes(const ir::Stage& stage) {
  std::vector<Axis> axes = stage.axes;
  const std::vector<Expr> nodes = stage.nodes();
  for (const Expr node : nodes | std::views::reverse) {
    for (const Axis& axis : node->axes) {
      if (!std::ranges::contains(axes, axis.symbol, &Axis::symbol)) axes.push_back(axis);
    }
  }
  return axes;
}

std::vector<Axis> private_axes(const ir::Kernel& kernel, const ir::Stage& stage) {
  std::vector<Axis> axes = stage.axes;
  std::erase_if(axes, [&](const Axis& axis) {
    return std::ranges::contains(kernel.shared, axis.symbol, &Axis::symbol);
  });
  return axes;
}

Index work_of(const ir::Stage& stage) {
  // An iteration that takes many instructions counts as several.
  constexpr int cost_of_an_iteration = 16;
  int cost = 0;
  for (const Expr node : stage.nodes()) cost += cost_of(node);
  const int weight = stage.sorts() ? 16 : std::max(1, cost / cost_of_an_iteration);
  return product(extents_of(stage.axes)) * nested_work(stage.values()) * weight;
}

double work_of(const ir::Kernel& kernel) {
  double work = 0;
  for (const ir::Stage& stage : kernel.stages) work += estimate(work_of(stage));
  return work;
}

std::vector<Expr> reductions_of(const ir::Stage& stage) {
  std::vector<Expr> nodes = stage.nodes();
  std::erase_if(nodes, [](Expr node) { return !node->is(Kind::reduce); });
  return nodes;
}

std::optional<ir::DType> narrow_total(ir::Combiner combiner, Expr term) {
  if (combiner != ir::Combiner::sum || !term->is(ir::Op::cast) || !is_integer(term->dtype))
    return std::nullopt;
  const ir::DType small = term->operands[0]->dtype;
  if (is_float(small) || size_of(small) > 2) return std::nullopt;
  const ir::DType total = small == ir::DType::boolean ? ir::DType::u8
                          : small == ir::DType::u8    ? ir::DType::u16
                          : small == ir::DType::i8    ? ir::DType::i16
                                                      : ir::DType::i32;
  return size_of(total) < size_of(term->dtype) ? std::optional(total) : std::nullopt;
}

std::vector<Expr> streamed_loads(Expr reduction) {
  std::vector<Expr> loads = nodes_of(reduction->operands);
  std::erase_if(loads, [&](Expr node) {
    return !node->is(Kind::load) || std::ranges::none_of(reduction->axes, [&](const Axis& axis) {
      return node->depends_on(axis.symbol);
    });
  });
  return loads;
}

bool is_contraction(const ir::Stage& stage) {
  return std::ranges::any_of(stage.nodes(), [&](Expr node) {
    if (!node->is(Kind::reduce)) return false;
    const std::vector<Expr> loads = streamed_loads(node);
    const auto is_reused = [&](Expr load) {
      return footprint(load, stage.axes) * short_extent <= footprint(node, stage.axes);
    };
    return !loads.empty() && std::ranges::all_of(loads, is_reused);
  });
}

bool checks_indices(Expr node) {
  return std::ranges::contains(nodes_of(node), Kind::checked, &ir::ExprNode::kind);
}

bool is_constant(const std::vector<ir::Array>& arrays, Expr node) {
  return std::ranges::all_of(nodes_of(node), [&](Expr part) {
    if (part->is(Kind::load)) return arrays[part->array()].constant && part->positions.empty();
    return !part->is(Kind::parameter) && !part->is(Kind::checked);
  });
}

bool is_whole_array(const ir::Program& program, Expr node, const std::vector<Axis>& axes) {
  if (!node->is(Kind::load)) return false;
  const ir::Array& array = program.arrays[node->array()];
  return product(array.shape) == product(extents_of(axes)) &&
         array.offset_of(node->indices) == ir::flat_index(indices_of(axes), extents_of(axes));
}

bool has_tangled_indices(Expr node) {
  constexpr int most_atoms = 96;
  int atoms = 0;
  for (const Index& index : node->indices) for_each_atom(index, [&](const ir::Atom&) { ++atoms; });
  return atoms > most_atoms;
}

std::vector<Index> periods_along(const Index& index, const ir::Symbol& symbol) {
  std::vector<Index> periods;
  for_each_atom(index, [&](const ir::Atom& atom) {
    if (atom->kind != ir::AtomNode::Kind::floor_div && atom->kind != ir::AtomNode::Kind::mod) return;
    const auto stride = stride_along(atom->left, symbol);
    if (!stride || !stride->is_constant() || *stride == 0) return;
    const Index& divisor = atom->right;
    const Index period = divisor.is_constant()
                             ? divisor.constant() / std::gcd(divisor.constant(), stride->constant())
                             : divisor;
    if (period != 1) periods.push_back(period);
  });
  return periods;
}

const Axis* contiguous_axis(const Index& offset, const std::vector<Axis>& axes) {
  const Axis* longest = nullptr;
  for (const Axis& axis : axes) {
    if (stride_along(offset, axis.symbol) != 1) continue;
    if (longest == nullptr || estimate(axis.extent) > estimate(longest->extent)) longest = &axis;
  }
  return longest;
}

}  // namespace tenweld::compiler
