#include "compiler/narrow_products.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "compiler/constants.h"
#include "compiler/measure.h"
#include "compiler/producers.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::DType;
using ir::Expr;
using ir::Index;
using ir::Op;
using ir::Stage;
using Kind = ir::ExprNode::Kind;

bool widens_exactly(DType from, DType to) {
  if (size_of(to) <= size_of(from) || size_of(to) > 4) return false;
  return is_integer(from) && is_integer(to) ? is_signed(to) || !is_signed(from)
                                            : is_half(from) && is_float(to);
}

class Narrower {
 public:
  Narrower(ir::Program& program, bool round_to_bf16)
      : program_(program),
        rounds_(round_to_bf16),
        producers_(inlinable_producers(program)),
        constants_(find_constants(program)) {}

  void run() {
    for (ir::Kernel& kernel : program_.kernels) {
      ir::Rewriter narrow(
          [&](Expr node, ir::Rewriter&) { return node->reduces ? narrowed(kernel.stages[0], node) : node; });
      kernel.stages[0].rewrite_values(narrow);
      kernels_.push_back(kernel);
    }
    std::vector<bool> is_read(program_.arrays.size());
    program_.kernels.clear();
    for (ir::Kernel& kernel : kernels_ | std::views::reverse) {
      const int array = kernel.stages[0].stores[0].place->array();
      if (bypassed_.contains(array) && !is_read[array]) continue;
      for (const int source : kernel.arrays_read()) is_read[source] = true;
      program_.kernels.push_back(std::move(kernel));
    }
    std::ranges::reverse(program_.kernels);
  }

 private:
  // Null if it is no sum of products.
  Expr narrowed(const Stage& stage, Expr sum) {
    if (!sum->is(Kind::reduce) || sum->combiner != ir::Combiner::sum || !sum->operands[0]->is(Op::multiply))
      return nullptr;
    std::vector<Expr> factors = sum->operands[0]->operands;
    if (!factors[0]->is(Kind::load) || !factors[1]->is(Kind::load)) return nullptr;
    for (Expr& factor : factors) factor = before_widening(factor);

    // An operand is small if each of its elements serves many outputs.
    const auto is_small = [&](Expr load) { return footprint(load, stage.axes) * 8 <= volume(stage.axes); };
    const auto is_constant = [&](Expr load) { return constants_[load->array()].derived; };
    const auto bulk = [&](Expr load) {
      return std::tuple(!is_small(load), is_constant(load), footprint(load, stage.axes));
    };
    const int large = bulk(factors[1]) >= bulk(factors[0]) ? 1 : 0;
    const Expr small = factors[1 - large];
    Expr correction = nullptr;
    if (size_of(small->dtype) == 1 && factors[large]->dtype == small->dtype && is_small(small) &&
        sum->dtype == DType::i32) {
      correction = offset_totals(stage, sum, small);
      factors[large] =
          bitcast(apply(Op::bit_xor, {factors[large], program_.pool->literal({small->dtype, 128})}),
                  small->dtype == DType::u8 ? DType::i8 : DType::u8);
    } else if (rounds_ && sum->dtype == DType::f32 && volume(sum->axes) >= 16 && is_small(small) &&
               (is_contraction(stage) || is_constant(factors[large]))) {
      for (Expr& factor : factors) factor = rounded(factor);
    }
    const Expr total =
        reduce(sum->combiner, sum->axes,
               {apply(Op::multiply, {cast(factors[0], sum->dtype), cast(factors[1], sum->dtype)})});
    return correction != nullptr ? apply(Op::add, {total, correction}) : total;
  }

  Expr before_widening(Expr load) {
    const Stage* producer = producers_[load->array()];
    if (producer == nullptr || !producer->stores[0].value->is(Op::cast)) return load;
    const Expr source = producer->stores[0].value->operands[0];
    if (!source->is(Kind::load) || !widens_exactly(source->dtype, load->dtype)) return load;
    const Expr narrow = value_at(*producer, load)->operands[0];
    if (has_tangled_indices(narrow)) return load;
    if (program_.arrays[load->array()].storage == ir::Storage::temporary) bypassed_.insert(load->array());
    return before_widening(narrow);
  }

  // Adds a stage with `value_of(its indices)` for each element of a new array, and gives the array.
  int add_stage(const ir::Shape& shape, const char* op,
                const std::function<Expr(const std::vector<Index>&)>& value_of) {
    std::vector<Axis> axes;
    std::vector<Index> at;
    for (const Index& extent : shape) {
      if (extent != 1) axes.push_back(ir::new_axis("i", extent));
      at.push_back(extent == 1 ? Index(0) : Index(axes.back().symbol));
    }
    const Expr value = value_of(at);
    const int array = program_.add_array({.dtype = value->dtype, .shape = shape});
    kernels_.push_back(
        ir::kernel_of({.axes = axes, .stores = {{program_.load(array, at), value}}, .ops = {op}}));
    return array;
  }

  Expr rounded(Expr load) {
    if (load->dtype == DType::bf16) return load;
    if (!rounded_.contains(load->array())) {
      rounded_[load->array()] = add_stage(
          ir::Shape(program_.arrays[load->array()].shape), "cast",
          [&](const auto& at) { return cast(cast(with_indices(load, at), DType::f32), DType::bf16); });
    }
    return program_.load(rounded_.at(load->array()), load->indices);
  }

  // What the sum lacks once the other operand is offset.
  Expr offset_totals(const Stage& stage, Expr sum, Expr operand) {
    std::vector<Axis> own = stage.axes;
    std::erase_if(own, [&](const Axis& axis) { return !operand->depends_on(axis.symbol); });
    const auto total_at = [&](const std::vector<Index>& at, const std::vector<Axis>& summed) {
      ir::Bindings names;
      for (std::size_t axis = 0; axis < own.size(); ++axis) names.emplace_back(own[axis].symbol, at[axis]);
      for (std::size_t axis = 0; axis < summed.size(); ++axis)
        names.emplace_back(sum->axes[axis].symbol, Index(summed[axis].symbol));
      const auto offset = ir::Literal::from_integer(DType::i32, is_signed(operand->dtype) ? -128 : 128);
      return apply(Op::multiply,
                   {reduce(sum->combiner, summed, {cast(substitute(operand, names), DType::i32)}),
                    program_.pool->literal(offset)});
    };
    const auto fresh = [](std::vector<Axis> axes) {
      for (Axis& axis : axes) axis = ir::new_axis("k", axis.extent);
      return axes;
    };
    // Matmuls that have the operand in common share its totals.
    for (const std::size_t earlier : totals_[operand->array()]) {
      const ir::Store& store = kernels_[earlier].stages[0].stores[0];
      const std::vector<Axis>& summed = store.value->operands[0]->axes;
      if (program_.arrays[store.place->array()].shape == extents_of(own) &&
          extents_of(summed) == extents_of(sum->axes) &&
          total_at(store.place->indices, summed) == store.value)
        return with_indices(store.place, indices_of(own));
    }
    totals_[operand->array()].push_back(kernels_.size());
    return program_.load(
        add_stage(extents_of(own), "sum", [&](const auto& at) { return total_at(at, fresh(sum->axes)); }),
        indices_of(own));
  }

  ir::Program& program_;
  bool rounds_;
  std::vector<Stage*> producers_;
  std::vector<Constancy> constants_;
  std::vector<ir::Kernel> kernels_;
  std::set<int> bypassed_;
  std::map<int, int> rounded_;
  std::map<int, std::vector<std::size_t>> totals_;  // by operand, in `kernels_`
};

}  // namespace

void narrow_products(ir::Program& program, bool round_to_bf16) { Narrower(program, round_to_bf16).run(); }

}  // namespace tenweld::compiler
