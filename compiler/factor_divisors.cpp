#include "compiler/factor_divisors.h"

#include <algorithm>

#include "compiler/measure.h"
#include "compiler/producers.h"

namespace tenweld::compiler {

using ir::Expr;
using ir::Op;
using Kind = ir::ExprNode::Kind;

void factor_divisors(ir::Program& program) {
  const std::vector<ir::Stage*> producers = inlinable_producers(program);
  std::vector<int> readers(program.arrays.size());
  for (const ir::Kernel& kernel : program.kernels) {
    for (const Expr load : kernel.stages[0].loads()) ++readers[load->array()];
  }

  std::vector<bool> unneeded(program.arrays.size());
  for (ir::Kernel& kernel : program.kernels) {
    ir::Stage& stage = kernel.stages[0];
    const Expr sum = stage.stores[0].value;
    if (!sum->is(Kind::reduce) || sum->combiner != ir::Combiner::sum || !sum->operands[0]->is(Op::multiply))
      continue;
    const std::vector<Expr>& factors = sum->operands[0]->operands;
    const Expr weights = factors[0];
    if (!weights->is(Kind::load) || weights == factors[1] || readers[weights->array()] != 1) continue;
    const ir::Stage* producer = producers[weights->array()];
    if (producer == nullptr || program.arrays[weights->array()].storage != ir::Storage::temporary) continue;
    const Expr quotient = value_at(*producer, weights);
    const auto is_reciprocal = [&](Expr factor) {
      const ir::Stage* source = factor->is(Kind::load) ? producers[factor->array()] : nullptr;
      return source != nullptr && source->stores[0].value->is(Op::divide) &&
             source->stores[0].value->operands[0]->is(Kind::literal);
    };
    const bool divides =
        quotient->is(Op::divide) || (quotient->is(Op::multiply) && is_reciprocal(quotient->operands[1]));
    // With more outputs than quotients, it would be more divisions.
    if (!divides || volume(stage.axes) >= volume(producer->axes)) continue;
    const Expr divisor = quotient->operands[1];
    if (std::ranges::any_of(sum->axes,
                            [&](const ir::Axis& axis) { return divisor->depends_on(axis.symbol); }))
      continue;

    const Expr total =
        reduce(sum->combiner, sum->axes, {apply(Op::multiply, {quotient->operands[0], factors[1]})});
    const Expr has_terms = program.pool->condition(product(extents_of(sum->axes)) - 1);
    stage.stores[0].value = apply(Op::select, {has_terms, apply(quotient->op, {total, divisor}),
                                               program.pool->literal({sum->dtype, 0})});
    merge_op_names(stage.ops, producer->ops);
    unneeded[weights->array()] = true;
  }
  std::erase_if(program.kernels, [&](const ir::Kernel& kernel) {
    return unneeded[kernel.stages[0].stores[0].place->array()];
  });
}

}  // namespace tenweld::compiler
