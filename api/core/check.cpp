#include "api/core/check.h"

#include <algorithm>
#include <numeric>

#include "api/core/trace.h"

namespace tenweld::detail {

void Condition::refuse(std::string_view context) const {
  if (about_index) throw IndexError(message + std::string(context));
  throw ShapeError(message + std::string(context));
}

void defer(Condition condition) {
  const auto exceeds = [](const Dim& a, const Dim& b) {
    return !always_at_most(a, b) && always_at_most(b + 1, a);
  };
  if (exceeds(condition.left, condition.right) ||
      (condition.equality && exceeds(condition.right, condition.left))) {
    condition.refuse();
  }
  Trace* const trace = Trace::current();
  if (trace == nullptr) condition.refuse(", which only a compiled function can check of a symbolic size");
  trace->conditions.push_back(std::move(condition));
}

void check_shape(OpName op, const Shape& shape) {
  if (shape.size() > max_rank) {
    fail<ShapeError>(op, "the result would have {} axes; the limit is {}", shape.size(), max_rank);
  }
  std::int64_t bytes = sizeof(double);
  for (const Dim& extent : shape) {
    require_at_most(0, extent, op, "got the shape {}; no size may be negative", shape);
    if (!extent.is_constant()) continue;
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent.value(), 1), &bytes)) {
      fail<ShapeError>(op, "the size of the shape {} overflows 64 bits", shape);
    }
    if (extent.value() > ir::largest_extent) {
      fail<ShapeError>(op, "got the shape {}; no size may exceed {}", shape, ir::largest_extent);
    }
  }
}

void require_rank(OpName op, const Tensor& x, int least) {
  if (x.ndim() < least)
    fail<ShapeError>(op, "got the shape {}; it needs a rank of {} or more", x.shape(), least);
}

void require_float(OpName op, DType dtype) {
  if (!is_float(dtype)) fail<TypeError>(op, "got {}; it takes floats", dtype);
}

void require_integer(OpName op, const Tensor& indices) {
  if (!is_integer(indices.dtype()))
    fail<TypeError>(op, "got {} indices; they must be integers", indices.dtype());
}

void require_concrete(OpName op, const Tensor& x) {
  if (!x.is_traced()) return;
  fail<TypeError>(op,
                  "the result's shape depends on the values of a traced {}{}, which compile can't know; keep "
                  "the shape with where, or do this outside the function",
                  x.dtype(), x.shape());
}

int normalize_axis(OpName op, int axis, int rank) {
  if (axis < -rank || axis >= rank) fail<AxisError>(op, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

std::vector<int> normalize_axes(OpName op, const Axes& axes, int rank) {
  std::vector<int> result;
  if (!axes.listed) {
    result.resize(rank);
    std::iota(result.begin(), result.end(), 0);
    return result;
  }
  for (const int axis : *axes.listed) {
    result.push_back(normalize_axis(op, axis, rank));
    if (std::ranges::count(result, result.back()) > 1) fail<ShapeError>(op, "axis {} is named twice", axis);
  }
  return result;
}

Shape broadcast_shapes(OpName op, const Shape& a, const Shape& b) {
  const bool a_is_longer = a.size() >= b.size();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;
  auto extent = result.end() - std::ssize(shorter);
  for (const Dim& other : shorter) {
    if (*extent != 1 && other != 1) {
      require_equal(*extent, other, op,
                    "the shapes {} and {} don't broadcast; from the last axis, sizes must be equal or the "
                    "constant 1",
                    a, b);
    }
    if (*extent == 1 || (other != 1 && other.is_constant())) *extent = other;
    ++extent;
  }
  return result;
}

void require_broadcastable(OpName op, const Shape& from, const Shape& to) {
  static constexpr std::string_view rule = "the shape {} doesn't broadcast to {}";
  if (from.size() > to.size()) fail<ShapeError>(op, rule, from, to);
  auto target = to.end() - std::ssize(from);
  for (const Dim& extent : from) {
    if (extent != 1) require_equal(extent, *target, op, rule, from, to);
    ++target;
  }
}

}  // namespace tenweld::detail
