#include <tenweld/elementwise.h>
#include <tenweld/linalg.h>
#include <tenweld/manipulation.h>

#include <algorithm>

#include "api/ops/primitives.h"

namespace tenweld {

using namespace detail;

namespace {

// Two operands in their accumulator's dtype.
struct Factors {
  Factors(OpName op, const Tensor& first, const Tensor& second, std::optional<DType> stated = {}) {
    const DType common = result_type(std::array{first, second});
    dtype = stated.value_or(common);
    const DType wide = accumulator_dtype(common);
    const DType accumulator = can_cast(dtype, wide) ? wide : accumulator_dtype(result_type(common, dtype));
    a = cast(op, first, common).astype(accumulator);
    b = cast(op, second, common).astype(accumulator);
  }

  Tensor a, b;
  DType dtype;
};

void require_summable(OpName op, const Tensor& a, int a_axis, const Tensor& b, int b_axis) {
  require_equal(a.shape(a_axis), b.shape(b_axis), op,
                "got the shapes {} and {}; the summed sizes, {} and {}, must be equal", a.shape(), b.shape(),
                a.shape(a_axis), b.shape(b_axis));
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, std::optional<DType> dtype) {
  require_rank("matmul", a, 1);
  require_rank("matmul", b, 1);
  require_summable("matmul", a, -1, b, b.ndim() == 1 ? -1 : -2);
  Factors factors("matmul", a, b, dtype);
  if (b.ndim() > 1) {
    if (a.ndim() > 1) {
      detail::broadcast_shapes("matmul's batch axes", Shape(a.shape().begin(), a.shape().end() - 2),
                               Shape(b.shape().begin(), b.shape().end() - 2));
      factors.b = expand_dims(factors.b, -3);
    }
    factors.a = expand_dims(factors.a, -1);
  }
  const int summed = std::max(factors.a.ndim(), factors.b.ndim()) - (b.ndim() > 1 ? 2 : 1);
  return sum_of_products("matmul", factors.a, factors.b, {summed}).astype(factors.dtype);
}

Tensor vecdot(const Tensor& a, const Tensor& b, int axis) {
  const int a_axis = normalize_axis("vecdot", axis, a.ndim());
  const int b_axis = normalize_axis("vecdot", axis, b.ndim());
  require_summable("vecdot", a, a_axis, b, b_axis);
  const Factors factors("vecdot", moveaxis(a, a_axis, -1), moveaxis(b, b_axis, -1));
  return sum_of_products("vecdot", factors.a, factors.b, {std::max(a.ndim(), b.ndim()) - 1})
      .astype(factors.dtype);
}

Tensor tensordot(const Tensor& a, const Tensor& b, int count) {
  if (count < 0 || count > std::min(a.ndim(), b.ndim())) {
    fail<ShapeError>("tensordot", "the shapes {} and {} don't both have {} axes to sum", a.shape(), b.shape(),
                     count);
  }
  return tensordot(a, b, axis_range(a.ndim() - count, a.ndim()), axis_range(0, count));
}

Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int>& a_axes,
                 const std::vector<int>& b_axes) {
  if (a_axes.size() != b_axes.size()) {
    fail<ShapeError>("tensordot", "got {} axes of one operand to pair with {} of the other", a_axes.size(),
                     b_axes.size());
  }
  const std::vector<int> left = normalize_axes("tensordot", a_axes, a.ndim());
  const std::vector<int> right = normalize_axes("tensordot", b_axes, b.ndim());
  const auto count = static_cast<int>(left.size());
  for (int at = 0; at < count; ++at) require_summable("tensordot", a, left[at], b, right[at]);
  const std::vector<int> summed = axis_range(a.ndim() - count, a.ndim());
  const Factors factors("tensordot", a, b);
  return sum_of_products("tensordot",
                         expand_dims(moveaxis(factors.a, left, summed), axis_range(count - b.ndim(), 0)),
                         moveaxis(factors.b, right, axis_range(0, count)), summed)
      .astype(factors.dtype);
}

Tensor outer(const Tensor& a, const Tensor& b) { return expand_dims(flatten(a), 1) * flatten(b); }

}  // namespace tenweld
