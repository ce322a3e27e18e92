#include "compiler/symmetry.h"

#include <algorithm>
#include <optional>

#include "compiler/measure.h"
#include "compiler/needed_part.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using ir::Op;

struct Sides {
  Index rows, columns;

  [[nodiscard]] Expr swapped(Expr node) const {
    return substitute(node, {{rows.as_atom(), columns}, {columns.as_atom(), rows}});
  }
};

std::optional<Sides> symmetric_sides(const ir::Stage& stage, const ir::Target& target) {
  // Below these, the diagonal's register tiles and the mirroring take what is gained. A core with a larger
  // cache has wider tiles: they are 48 and 256 for 32 KiB.
  const double least_terms = static_cast<double>(target.l1_bytes) / 128;
  const double least_side = least_terms * 3 / 16;
  const Expr sum = stage.stores[0].value;
  if (stage.kind != ir::Stage::Kind::map || stage.axes.size() < 2 || !sum->is(ir::ExprNode::Kind::reduce) ||
      sum->combiner != ir::Combiner::sum || !is_float(sum->dtype) || !sum->operands[0]->is(Op::multiply) ||
      !is_contraction(stage))
    return std::nullopt;
  const Axis& rows = stage.axes.end()[-2];
  const Axis& columns = stage.axes.back();
  const double side = estimate(rows.extent);
  // The triangle's own array is then no larger than twice the operand.
  if (rows.extent != columns.extent || side < least_side ||
      volume(sum->axes) < std::max(least_terms, side / 2))
    return std::nullopt;
  const Sides sides{Index(rows.symbol), Index(columns.symbol)};
  const std::vector<Expr>& factors = sum->operands[0]->operands;
  return sides.swapped(factors[0]) == factors[1] ? std::optional(sides) : std::nullopt;
}

}  // namespace

void mirror_symmetric_products(ir::Program& program, const ir::Target& target) {
  std::vector<ir::Kernel> kernels;
  for (ir::Kernel& kernel : program.kernels) {
    ir::Stage& stage = kernel.stages[0];
    if (const auto sides = kernel.setup ? std::nullopt : symmetric_sides(stage, target)) {
      const Expr sum = stage.stores[0].value;
      const Expr is_lower = program.pool->condition(sides->rows - sides->columns);
      const Expr lower = program.load(
          program.add_array({.dtype = sum->dtype, .shape = extents_of(stage.axes)}), indices_of(stage.axes));
      ir::Stage triangle = stage;
      triangle.stores = {{lower, zero_unless(is_lower, sum)}};
      ir::Bindings names;
      for (const Axis& axis : stage.axes)
        names.emplace_back(axis.symbol, Index(ir::make_axis("i", axis.extent)));
      triangle.rename_axes(names);
      kernels.push_back(kernel_of(std::move(triangle)));
      stage.stores[0].value = apply(Op::select, {is_lower, lower, sides->swapped(lower)});
      stage.ops = {"mirror"};
    }
    kernels.push_back(std::move(kernel));
  }
  program.kernels = std::move(kernels);
}

}  // namespace tenweld::compiler
