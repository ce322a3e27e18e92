#include "api/ops/primitives.h"

#include <algorithm>
#include <numeric>

#include "api/core/trace.h"
#include "ir/graph.h"

namespace tenweld::detail {
namespace {

Tensor derive(Op op, const Tensor& x, Shape shape, Shape attributes = {}) {
  return make_node(ir::info(op).name, {op, x.dtype(), std::move(shape), std::move(attributes)}, {x});
}

Tensor access(OpName op, Primitive primitive, std::vector<Tensor> operands, const Addressing& addressing) {
  const Shape source = operands.front().shape();
  auto indices = addressing.indices.begin();
  for (std::size_t axis = 0; axis < source.size(); ++axis) {
    if (addressing.axes[axis] != ir::indexed) continue;
    require_integer(op, *indices);
    if (Trace* trace = Trace::current())
      trace->index_uses.push_back({std::string(op), *indices, source[axis], addressing.wraps});
    operands.push_back(*indices++);
  }
  primitive.attributes = addressing.axes;
  primitive.bits = addressing.wraps ? 1 : 0;
  return make_node(op, std::move(primitive), std::move(operands));
}

}  // namespace

Tensor cast(OpName op, const Tensor& x, DType dtype) {
  const Node& node = node_of(x);
  if (node.dtype == dtype) return x;
  if (const auto value = plain_value(x)) {
    if (is_integer(dtype) && is_integer(node.dtype) && !holds(dtype, *value)) {
      fail<ValueError>(op, "the integer {} is out of range for {}", ir::to_string(*value), dtype);
    }
    return make_literal(convert(*value, dtype));
  }
  if (node.exact.has_value()) return cast(op, node.exact, dtype);
  return make_node(op, {Op::cast, dtype, node.shape}, {x});
}

Tensor apply(OpName op, Op primitive, std::vector<Tensor> operands) {
  Shape shape = operands.front().shape();
  for (std::size_t at = 1; at < operands.size(); ++at) {
    const Shape& other = operands[at].shape();
    if (!other.empty() && other != shape) shape = broadcast_shapes(op, shape, other);
  }
  const DType dtype = ir::info(primitive).gives == ir::Gives::boolean ? boolean : operands.back().dtype();
  return make_node(op, {primitive, dtype, std::move(shape)}, std::move(operands));
}

Tensor iota(const Shape& shape, int axis) { return make_node("arange", {Op::iota, i64, shape, {axis}}); }

Tensor reshaped(const Tensor& x, Shape shape) {
  return shape == x.shape() ? x : derive(Op::reshape, x, std::move(shape));
}

Tensor permuted(const Tensor& x, const std::vector<int>& axes) {
  if (std::ranges::is_sorted(axes)) return x;
  Shape shape;
  for (const int axis : axes) shape.push_back(x.shape()[axis]);
  return derive(Op::permute, x, std::move(shape), Shape(axes.begin(), axes.end()));
}

Tensor broadcasted(const Tensor& x, const Shape& shape) {
  return shape == x.shape() ? x : derive(Op::broadcast, x, shape);
}

Tensor windowed(const Tensor& x, int axis, const Dim& count, const Dim& size, std::int64_t step,
                std::int64_t dilation) {
  Shape shape = with_extent(x.shape(), axis, count);
  shape.push_back(size);
  return derive(Op::window, x, std::move(shape), {axis, step, dilation});
}

Tensor padded(const Tensor& x, const Shape& before, const Shape& shape, const Tensor& fill) {
  if (shape == x.shape()) return x;
  return make_node("pad", {Op::pad, x.dtype(), shape, before}, {x, cast("pad", fill, x.dtype())});
}

Tensor padded_along(const Tensor& x, int axis, const Dim& before, const Dim& after, const Tensor& fill) {
  return padded(x, with_extent(Shape(x.ndim()), axis, before),
                with_extent(x.shape(), axis, before + x.shape(axis) + after), fill);
}

Tensor spread(const Tensor& x, int axis, std::int64_t step) {
  if (step == 1) return x;
  Shape split = x.shape();
  split.insert(split.begin() + axis + 1, 1);
  return reshaped(padded_along(reshaped(x, split), axis + 1, 0, step - 1),
                  with_extent(x.shape(), axis, x.shape(axis) * step));
}

Region::Region(const Shape& shape) : lengths(shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) attributes.insert(attributes.end(), {0, 1});
}

Region& Region::set(int axis, const Dim& start, const Dim& length, std::int64_t step) {
  const auto first = attributes.begin() + std::ptrdiff_t{2} * axis;
  first[0] = length == 0 ? 0 : start;
  first[1] = length == 0 || length == 1 ? 1 : step;
  lengths[axis] = length;
  return *this;
}

Tensor sliced(const Tensor& x, const Region& region) {
  return region == Region(x.shape()) ? x : derive(Op::slice, x, region.lengths, region.attributes);
}

Tensor sliced_along(const Tensor& x, int axis, const Dim& start, const Dim& length) {
  return sliced(x, Region(x.shape()).set(axis, start, length));
}

Tensor updated(const Tensor& x, const Region& region, const Tensor& values) {
  Tensor written = broadcasted(cast("update", values, x.dtype()), region.lengths);
  if (region == Region(x.shape())) return written;
  return make_node("update", {Op::update, x.dtype(), x.shape(), region.attributes}, {x, written});
}

Tensor reduced(const Tensor& x, Combiner combiner, std::vector<int> axes, bool keepdims) {
  if (axes.empty()) return x;
  std::ranges::sort(axes);
  Shape shape;
  Shape kept = x.shape();
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (std::ranges::binary_search(axes, axis)) {
      kept[axis] = 1;
    } else {
      shape.push_back(kept[axis]);
    }
  }
  const DType dtype = ir::finds_position(combiner) ? i64 : x.dtype();
  const Tensor result = make_node(
      "reduce", {Op::reduce, dtype, std::move(shape), Shape(axes.begin(), axes.end()), combiner}, {x});
  return keepdims ? reshaped(result, std::move(kept)) : result;
}

Tensor scanned(const Tensor& x, Combiner combiner, int axis) {
  return make_node("scan", {Op::scan, x.dtype(), x.shape(), {axis}, combiner}, {x});
}

Addressing Addressing::taking(const Shape& source, const Tensor& indices, int axis, bool wraps) {
  Addressing addressing{Shape(source.begin(), source.begin() + axis), {}, {}, wraps};
  Shape aligned = indices.shape();
  addressing.shape.append_range(aligned);
  addressing.shape.insert(addressing.shape.end(), source.begin() + axis + 1, source.end());
  for (int at = 0; at < std::ssize(source); ++at) {
    addressing.axes.emplace_back(at < axis ? at : at == axis ? ir::indexed : at + indices.ndim() - 1);
    if (at > axis) aligned.emplace_back(1);
  }
  addressing.indices = {reshaped(indices, std::move(aligned))};
  return addressing;
}

Addressing Addressing::along(const Tensor& indices, int axis, bool wraps) {
  const std::vector<int> axes = axis_range(0, indices.ndim());
  return {indices.shape(), with_extent(Shape(axes.begin(), axes.end()), axis, ir::indexed), {indices}, wraps};
}

Tensor gathered(OpName op, const Tensor& x, const Addressing& addressing) {
  return access(op, {Op::gather, x.dtype(), addressing.shape}, {x}, addressing);
}

Tensor scattered(OpName op, const Tensor& x, const Addressing& addressing, const Tensor& values,
                 Combiner combiner) {
  if (x.dtype() == boolean && combiner == Combiner::sum) combiner = Combiner::max;
  if (x.dtype() == boolean && combiner == Combiner::product) combiner = Combiner::min;
  return access(op, {Op::scatter, x.dtype(), x.shape(), {}, combiner},
                {x, broadcasted(cast(op, values, x.dtype()), addressing.shape)}, addressing);
}

Tensor sum_of_products(OpName op, const Tensor& a, const Tensor& b, std::vector<int> axes) {
  return reduced(apply(op, Op::multiply, {a, b}), Combiner::sum, std::move(axes));
}

DType accumulator_dtype(DType dtype) {
  if (is_float(dtype)) return working_float(dtype);
  return size_of(dtype) < size_of(i32) ? i32 : dtype;
}

std::vector<int> axis_range(int first, int last) {
  std::vector<int> axes(std::max(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Shape with_extent(Shape shape, int axis, const Dim& extent) {
  shape[axis] = extent;
  return shape;
}

}  // namespace tenweld::detail
