#include "compiler/index_component_fusion.h"

#include <algorithm>

#include "compiler/measure.h"
#include "compiler/producers.h"

namespace tenweld::compiler {
namespace {

using ir::DType;
using ir::Expr;
using ir::Index;
using ir::Op;
using Kind = ir::ExprNode::Kind;

bool is_index_component(Expr value) {
  constexpr int highest_cost = 7;
  if (value->reads || value->reduces) return false;
  int cost = 0;
  for (const Expr node : nodes_of(value)) cost += cost_of(node);
  return cost <= highest_cost;
}

class OneHotFinder {
 public:
  explicit OneHotFinder(const std::vector<ir::Stage*>& producers) : producers_(producers) {}

  // The one term of the sum that may be other than zero; null if it is no such sum.
  Expr single_term(Expr sum) const {
    if (!sum->is(Kind::reduce) || sum->combiner != ir::Combiner::sum || sum->axes.size() != 1) return nullptr;
    const ir::Axis& axis = sum->axes[0];
    const Expr choice = definition(without_cast(sum->operands[0]));
    if (!choice->is(Op::select)) return nullptr;
    const Expr otherwise = definition(choice->operands[2]);
    const Expr test = definition(choice->operands[0]);
    if (!otherwise->is(Kind::literal) || otherwise->bits != 0 || !test->is(Op::equal)) return nullptr;
    Expr counter = test->operands[0];
    Expr wanted = test->operands[1];
    if (wanted->is(Kind::index)) std::swap(counter, wanted);
    if (!counter->is(Kind::index) || counter->indices[0] != Index(axis.symbol) ||
        !fits(counter->indices[0], counter->dtype) || wanted->depends_on(axis.symbol)) {
      return nullptr;
    }

    ir::ExprPool& pool = *sum->pool;
    const Expr in_range = apply(Op::less, {cast(wanted, DType::u64), pool.index(axis.extent, DType::u64)});
    const Expr safe = apply(Op::select, {in_range, cast(wanted, DType::i64), pool.index(0)});
    const Expr term = substitute(choice->operands[1], {{axis.symbol, pool.position(safe, axis.extent)}});
    const Expr zero = pool.literal({sum->dtype, 0});
    // The other terms still turn -0 into 0.
    const Expr total = apply(Op::add, {cast(term, sum->dtype), zero});
    return guard(axis.extent - 1, apply(Op::select, {in_range, total, zero}), zero);
  }

 private:
  [[nodiscard]] Expr definition(Expr value) const {
    const ir::Stage* producer = value->is(Kind::load) ? producers_[value->array()] : nullptr;
    return producer != nullptr && !producer->stores[0].value->reduces ? value_at(*producer, value) : value;
  }

  [[nodiscard]] Expr without_cast(Expr value) const {
    const Expr defined = definition(value);
    return defined->is(Op::cast) ? defined->operands[0] : value;
  }

  const std::vector<ir::Stage*>& producers_;
};

}  // namespace

void index_component_fusion(ir::Program& program) {
  const std::vector<ir::Stage*> producers = inlinable_producers(program);
  const OneHotFinder one_hot(producers);
  std::vector<bool> is_component(program.arrays.size());

  for (ir::Kernel& kernel : program.kernels) {
    ir::Stage& stage = kernel.stages[0];
    ir::Rewriter fuse([&](Expr node, ir::Rewriter& rewriter) -> Expr {
      if (node->is(Kind::reduce)) return one_hot.single_term(rewriter.with_rewritten_parts(node));
      if (!node->is(Kind::load) || !is_component[node->array()]) return nullptr;
      merge_op_names(stage.ops, producers[node->array()]->ops);
      return value_at(*producers[node->array()], rewriter.with_rewritten_parts(node));
    });
    stage.rewrite_values(fuse);
    const int array = stage.stores[0].place->array();
    is_component[array] = producers[array] != nullptr && is_index_component(stage.stores[0].value);
  }

  std::erase_if(program.kernels, [&](const ir::Kernel& kernel) {
    const int array = kernel.stages[0].stores[0].place->array();
    return is_component[array] && program.arrays[array].storage == ir::Storage::temporary;
  });
}

}  // namespace tenweld::compiler
