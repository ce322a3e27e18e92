// The graph's primitives, as ir/graph.h describes them. The caller has checked their rules; one that would
// change nothing gives back its operand.
#pragma once

#include "api/core/node.h"

namespace tenweld::detail {

// A plain number keeps its full precision, and must fit an integer dtype.
Tensor cast(OpName op, const Tensor& x, DType dtype);
// The operands have the dtypes that the primitive takes. They broadcast.
Tensor apply(OpName op, Op primitive, std::vector<Tensor> operands);
Tensor iota(const Shape& shape, int axis);

Tensor reshaped(const Tensor& x, Shape shape);
Tensor permuted(const Tensor& x, const std::vector<int>& axes);
Tensor broadcasted(const Tensor& x, const Shape& shape);
Tensor windowed(const Tensor& x, int axis, const Dim& count, const Dim& size, std::int64_t step,
                std::int64_t dilation);
// x lies at `before` in a result of `shape`.
Tensor padded(const Tensor& x, const Shape& before, const Shape& shape, const Tensor& fill);
Tensor padded_along(const Tensor& x, int axis, const Dim& before, const Dim& after,
                    const Tensor& fill = false);
// Puts step - 1 zeros after each element.
Tensor spread(const Tensor& x, int axis, std::int64_t step);

// Evenly spaced positions along each axis.
struct Region {
  // All of a tensor.
  explicit Region(const Shape& shape);
  Region(Shape starts_and_steps, Shape lengths)
      : attributes(std::move(starts_and_steps)), lengths(std::move(lengths)) {}
  Region& set(int axis, const Dim& start, const Dim& length, std::int64_t step = 1);
  bool operator==(const Region&) const = default;

  Shape attributes;
  Shape lengths;
};
Tensor sliced(const Tensor& x, const Region& region);
Tensor sliced_along(const Tensor& x, int axis, const Dim& start, const Dim& length);
Tensor updated(const Tensor& x, const Region& region, const Tensor& values);

// Over no axes, x itself.
Tensor reduced(const Tensor& x, Combiner combiner, std::vector<int> axes, bool keepdims = false);
Tensor scanned(const Tensor& x, Combiner combiner, int axis);

// Which element of a tensor goes with each element of `shape`.
struct Addressing {
  Shape shape;
  Shape axes;  // for each axis of the tensor: the axis of `shape` that walks it, or ir::indexed
  std::vector<Tensor> indices;
  bool wraps = false;

  // As take: the indices' axes stand in for `axis`.
  static Addressing taking(const Shape& source, const Tensor& indices, int axis, bool wraps);
  // As take_along_axis. The indices have the source's extents on the other axes.
  static Addressing along(const Tensor& indices, int axis, bool wraps);
};
Tensor gathered(OpName op, const Tensor& x, const Addressing& addressing);
// `values` broadcasts to the addressing's shape.
Tensor scattered(OpName op, const Tensor& x, const Addressing& addressing, const Tensor& values,
                 Combiner combiner);

// The dtype that floats are computed in: f64 for f64, and otherwise f32.
inline DType working_float(DType dtype) { return dtype == f64 ? f64 : f32; }
// The dtype of a function of real numbers.
inline DType real_dtype(DType dtype) { return is_float(dtype) ? dtype : f32; }

// body(x in its working float), rounded once.
template <typename Body>
Tensor in_working_float(const Tensor& x, const Body& body) {
  return body(x.astype(working_float(x.dtype()))).astype(real_dtype(x.dtype()));
}

// The sum over `axes` of a * b, which broadcast. Both are in their accumulator's dtype.
Tensor sum_of_products(OpName op, const Tensor& a, const Tensor& b, std::vector<int> axes);
DType accumulator_dtype(DType dtype);

// first, first + 1, ..., below `last`.
std::vector<int> axis_range(int first, int last);
Shape with_extent(Shape shape, int axis, const Dim& extent);

}  // namespace tenweld::detail
