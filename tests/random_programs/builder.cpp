#include "tests/random_programs/builder.h"

#include <algorithm>
#include <numeric>

#include "tests/reference/interpreter.h"

namespace tenweld::proof {
namespace {

Shape region(std::int64_t rank, std::int64_t axis, const Index& start, std::int64_t step) {
  Shape attributes;
  for (std::int64_t at = 0; at < rank; ++at)
    attributes = joined(attributes, at == axis ? Shape{start, step} : Shape{0, 1});
  return attributes;
}

}  // namespace

Shape joined(Shape front, const Shape& back) {
  front.append_range(back);
  return front;
}

std::vector<std::int64_t> Builder::values(const Index& index) const {
  std::vector<std::int64_t> result;
  result.reserve(program.calls.size());
  for (const auto& call : program.calls)
    result.push_back(reference::evaluate(program.graph, call, {index}).front());
  return result;
}

Index Builder::symbol(const std::vector<std::int64_t>& values, ir::Interval interval, std::int64_t hint) {
  auto& symbols = program.graph.symbols;
  program.calls.resize(values.size());
  for (std::size_t call = 0; call < values.size(); ++call) program.calls[call].push_back(values[call]);
  symbols.push_back(ir::make_symbol("n" + std::to_string(symbols.size()), interval, hint));
  return Index(symbols.back());
}

NodeId Builder::input(DType dtype, const Shape& shape, const Filling& filling, const Shape& strides) {
  program.graph.inputs.emplace_back();
  program.fillings.push_back(filling);
  return program.graph.add({{.op = Op::input,
                             .dtype = dtype,
                             .bits = program.fillings.size() - 1,
                             .shape = shape,
                             .attributes = strides}});
}

NodeId Builder::constant(DType dtype, const Shape& shape) {
  const NodeId node = input(dtype, shape);
  program.graph.inputs.back().constant = true;
  return node;
}

NodeId Builder::parameter(const ir::Literal& value) {
  program.parameters.push_back(value.bits);
  return program.graph.add(
      {{.op = Op::parameter, .dtype = value.dtype, .bits = program.parameters.size() - 1}});
}

NodeId Builder::literal(const ir::Literal& value, const Shape& shape) {
  return program.graph.add({{.op = Op::literal, .dtype = value.dtype, .bits = value.bits, .shape = shape}});
}

NodeId Builder::size(const Index& value) {
  return program.graph.add({{.op = Op::size, .dtype = DType::i64, .attributes = {value}}});
}

NodeId Builder::iota(const Shape& shape, std::int64_t axis) {
  return program.graph.add({{.op = Op::iota, .dtype = DType::i64, .shape = shape, .attributes = {axis}}});
}

NodeId Builder::apply(Op op, const std::vector<NodeId>& operands) {
  Shape result;
  for (const NodeId operand : operands) {
    const Shape part = shape(operand);
    if (part.size() > result.size()) result.insert(result.begin(), part.size() - result.size(), 1);
    std::transform(part.rbegin(), part.rend(), result.rbegin(), result.rbegin(),
                   [](const Index& extent, const Index& so_far) { return so_far == 1 ? extent : so_far; });
  }
  const DType gives = info(op).gives == ir::Gives::boolean ? DType::boolean : dtype(operands.back());
  return program.graph.add({{.op = op, .dtype = gives, .shape = result}, operands});
}

NodeId Builder::cast(NodeId x, DType dtype, Op op) {
  return dtype == this->dtype(x) ? x
                                 : program.graph.add({{.op = op, .dtype = dtype, .shape = shape(x)}, {x}});
}

NodeId Builder::derive(Op op, const std::vector<NodeId>& operands, const Shape& shape,
                       const Shape& attributes, Combiner combiner, std::uint64_t bits) {
  const DType gives = op == Op::argsort || finds_position(combiner) ? DType::i64 : dtype(operands.front());
  return program.graph.add({{op, gives, combiner, bits, shape, attributes}, operands});
}

NodeId Builder::insert_axis(NodeId x, std::int64_t axis) {
  Shape result = shape(x);
  result.insert(result.begin() + axis, 1);
  return reshape(x, result);
}

NodeId Builder::permute(NodeId x, const Axes& axes) {
  Shape result;
  for (const std::int64_t axis : axes) result.push_back(shape(x)[axis]);
  return derive(Op::permute, {x}, result, {axes.begin(), axes.end()});
}

NodeId Builder::transpose(NodeId x) {
  Axes axes(rank(x));
  std::iota(axes.begin(), axes.end(), 0);
  std::reverse(axes.end() - 2, axes.end());
  return permute(x, axes);
}

NodeId Builder::slice(NodeId x, std::int64_t axis, const Index& start, const Index& length,
                      std::int64_t step) {
  Shape result = shape(x);
  result[axis] = length;
  return derive(Op::slice, {x}, result, region(rank(x), axis, start, step));
}

NodeId Builder::update(NodeId x, std::int64_t axis, const Index& start, NodeId values, std::int64_t step) {
  return derive(Op::update, {x, values}, shape(x), region(rank(x), axis, start, step));
}

NodeId Builder::window(NodeId x, std::int64_t axis, const Index& width, std::int64_t step,
                       std::int64_t dilation) {
  Shape result = joined(shape(x), {width});
  result[axis] = max(0, ceil_div(result[axis] - (width - 1) * dilation, step));
  return derive(Op::window, {x}, result, {axis, step, dilation});
}

NodeId Builder::pad(NodeId x, std::int64_t axis, const Index& before, const Index& after, NodeId fill) {
  Shape result = shape(x);
  Shape attributes(result.size());
  result[axis] = before + result[axis] + after;
  attributes[axis] = before;
  return derive(Op::pad, {x, fill}, result, attributes);
}

NodeId Builder::concat(const std::vector<NodeId>& parts, std::int64_t axis) {
  Shape result = shape(parts.front());
  result[axis] = 0;
  for (const NodeId part : parts) result[axis] = result[axis] + shape(part)[axis];
  return derive(Op::concat, parts, result, {axis});
}

NodeId Builder::reduce(Combiner combiner, NodeId x, const Axes& axes) {
  Shape result;
  for (std::int64_t axis = 0; axis < rank(x); ++axis) {
    if (!std::ranges::contains(axes, axis)) result.push_back(shape(x)[axis]);
  }
  return derive(Op::reduce, {x}, result, {axes.begin(), axes.end()}, combiner);
}

NodeId Builder::reduce_keeping(Combiner combiner, NodeId x, std::int64_t axis) {
  return insert_axis(reduce(combiner, x, {axis}), axis);
}

NodeId Builder::take(NodeId x, std::int64_t axis, NodeId indices, bool wraps) {
  const Shape source = shape(x);
  const Shape after(source.begin() + axis + 1, source.end());
  Shape attributes;
  for (std::int64_t at = 0; at < rank(x); ++at)
    attributes.emplace_back(at < axis ? at : at + rank(indices) - 1);
  attributes[axis] = ir::indexed;
  const Shape result = joined(joined({source.begin(), source.begin() + axis}, shape(indices)), after);
  const NodeId aligned = reshape(indices, joined(shape(indices), Shape(after.size(), 1)));
  return derive(Op::gather, {x, aligned}, result, attributes, Combiner::replace, wraps ? 1 : 0);
}

NodeId Builder::matmul(NodeId a, NodeId b) {
  const NodeId products = apply(Op::multiply, {insert_axis(a, rank(a)), insert_axis(b, rank(b) - 2)});
  return reduce(Combiner::sum, products, {rank(products) - 2});
}

NodeId Builder::softmax(NodeId x, std::int64_t axis) {
  const NodeId weights = apply(Op::exp, {apply(Op::subtract, {x, reduce_keeping(Combiner::max, x, axis)})});
  return apply(Op::divide, {weights, reduce_keeping(Combiner::sum, weights, axis)});
}

}  // namespace tenweld::proof
