#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/grad.h>
#include <tenweld/indexing.h>
#include <tenweld/manipulation.h>
#include <tenweld/reduction.h>

#include "api/ops/primitives.h"

namespace tenweld {

using namespace detail;

namespace {

// accumulate(x in its accumulator's dtype), in the dtype of a sum of x.
template <typename Accumulate>
Tensor accumulated(const Tensor& x, std::optional<DType> stated, const Accumulate& accumulate) {
  const DType dtype = stated.value_or(is_float(x.dtype()) ? x.dtype() : is_unsigned(x.dtype()) ? u64 : i64);
  return accumulate(x.astype(dtype).astype(accumulator_dtype(dtype))).astype(dtype);
}

Tensor total(OpName op, Combiner combiner, const Tensor& x, const Axes& axes, bool keepdims,
             std::optional<DType> dtype) {
  return accumulated(x, dtype, [&](const Tensor& wide) {
    return reduced(wide, combiner, normalize_axes(op, axes, x.ndim()), keepdims);
  });
}

Tensor extremum(Combiner combiner, const Tensor& x, const Axes& axes, bool keepdims) {
  const OpName op = ir::name(combiner);
  std::vector<int> dropped = normalize_axes(op, axes, x.ndim());
  for (const int axis : dropped)
    require_at_most(1, x.shape(axis), op, "axis {} of {} is empty, so there is none", axis, x.shape());
  return reduced(x, combiner, std::move(dropped), keepdims);
}

Tensor position_of_extremum(Combiner combiner, const Tensor& x, std::optional<int> axis, bool keepdims) {
  if (axis) return extremum(combiner, x, *axis, keepdims);
  return reshaped(extremum(combiner, flatten(x), 0, false), Shape(keepdims ? x.ndim() : 0, 1));
}

Dim count_along(OpName op, const Tensor& x, const Axes& axes) {
  Dim count = 1;
  for (const int axis : normalize_axes(op, axes, x.ndim())) count = count * x.shape(axis);
  return count;
}

Tensor cumulative(OpName op, Combiner combiner, const Tensor& x, std::optional<int> axis,
                  bool include_initial = false) {
  const Tensor source = axis ? x : flatten(x);
  const int along = normalize_axis(op, axis.value_or(0), source.ndim());
  const Tensor result = scanned(source, combiner, along);
  return include_initial ? padded_along(result, along, 1, 0, combiner == Combiner::product) : result;
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return total("sum", Combiner::sum, x, axes, keepdims, dtype);
}

Tensor prod(const Tensor& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return total("prod", Combiner::product, x, axes, keepdims, dtype);
}

Tensor max(const Tensor& x, const Axes& axes, bool keepdims) {
  return extremum(Combiner::max, x, axes, keepdims);
}
Tensor min(const Tensor& x, const Axes& axes, bool keepdims) {
  return extremum(Combiner::min, x, axes, keepdims);
}

Tensor argmax(const Tensor& x, std::optional<int> axis, bool keepdims) {
  return position_of_extremum(Combiner::argmax, x, axis, keepdims);
}
Tensor argmin(const Tensor& x, std::optional<int> axis, bool keepdims) {
  return position_of_extremum(Combiner::argmin, x, axis, keepdims);
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdims) {
  const Dim count = count_along("mean", x, axes);
  return in_working_float(x, [&](const Tensor& wide) { return sum(wide, axes, keepdims) / count; });
}

Tensor var(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  const Dim count = count_along("var", x, axes);
  const Tensor divisor = correction == 0 ? Tensor(count) : maximum(Tensor(count) - correction, 0);
  return in_working_float(x, [&](const Tensor& wide) {
    return sum(square(wide - mean(wide, axes, true)), axes, keepdims) / divisor;
  });
}

Tensor stddev(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  return in_working_float(x, [&](const Tensor& wide) { return sqrt(var(wide, axes, keepdims, correction)); });
}

Tensor logsumexp(const Tensor& x, const Axes& axes, bool keepdims) {
  const std::vector<int> dropped = normalize_axes("logsumexp", axes, x.ndim());
  return in_working_float(x, [&](const Tensor& wide) {
    const Tensor peak = reduced(stop_gradient(wide), Combiner::max, dropped, true);
    const Tensor shift = where(isfinite(peak), peak, 0);
    const Tensor result = log(sum(exp(wide - shift), dropped, true)) + shift;
    return keepdims ? result : squeeze(result, dropped);
  });
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, bool keepdims) {
  return total("count_nonzero", Combiner::sum, x.astype(boolean), axes, keepdims, i64);
}

Tensor any(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduced(x.astype(boolean), Combiner::max, normalize_axes("any", axes, x.ndim()), keepdims);
}

Tensor All::operator()(const Tensor& x, const Axes& axes, bool keepdims) const {
  return reduced(x.astype(boolean), Combiner::min, normalize_axes("all", axes, x.ndim()), keepdims);
}

Tensor cumulative_sum(const Tensor& x, std::optional<int> axis, bool include_initial,
                      std::optional<DType> dtype) {
  return accumulated(x, dtype, [&](const Tensor& wide) {
    return cumulative("cumulative_sum", Combiner::sum, wide, axis, include_initial);
  });
}

Tensor cumulative_prod(const Tensor& x, std::optional<int> axis, bool include_initial,
                       std::optional<DType> dtype) {
  return accumulated(x, dtype, [&](const Tensor& wide) {
    return cumulative("cumulative_prod", Combiner::product, wide, axis, include_initial);
  });
}

Tensor cumulative_max(const Tensor& x, std::optional<int> axis) {
  return cumulative("cumulative_max", Combiner::max, x, axis);
}
Tensor cumulative_min(const Tensor& x, std::optional<int> axis) {
  return cumulative("cumulative_min", Combiner::min, x, axis);
}

Tensor diff(const Tensor& x, int axis, int n, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append) {
  axis = normalize_axis("diff", axis, x.ndim());
  if (n < 0) fail<ValueError>("diff", "got the order {}; it can't be negative", n);
  if (n == 0) return x;
  const auto edge = [&](const Tensor& given) {
    if (given.ndim() != 0) return given;
    return full(with_extent(x.shape(), axis, 1), given, result_type(std::vector{x, given}));
  };
  std::vector<Tensor> parts{x};
  if (prepend) parts.insert(parts.begin(), edge(*prepend));
  if (append) parts.push_back(edge(*append));
  Tensor result = concat(parts, axis);
  for (int order = 0; order < n && result.shape(axis) != 0; ++order) {
    const Dim length = maximum(result.shape(axis) - 1, Dim(0));
    const Tensor later = sliced_along(result, axis, 1, length);
    const Tensor earlier = sliced_along(result, axis, 0, length);
    result = result.dtype() == boolean ? later != earlier : later - earlier;
  }
  return result;
}

}  // namespace tenweld
