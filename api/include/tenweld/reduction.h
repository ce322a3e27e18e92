#pragma once

#include <tenweld/tensor.h>

namespace tenweld {

// By default, bool and signed integers give i64, and unsigned ones u64. f16 and bf16 accumulate in f32.
Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdims = false, std::optional<DType> dtype = {});
Tensor prod(const Tensor& x, const Axes& axes = {}, bool keepdims = false, std::optional<DType> dtype = {});
// NaN propagates. An empty axis is a ShapeError.
Tensor max(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor min(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
// The first position wins, and NaN wins. With no axis, a position in the flattened x.
Tensor argmax(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor argmin(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);

Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
// Divides by the count less `correction`.
Tensor var(const Tensor& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
// NumPy's `std`, which C++ has taken.
Tensor stddev(const Tensor& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
Tensor logsumexp(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor count_nonzero(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor any(const Tensor& x, const Axes& axes = {}, bool keepdims = false);

// `all(x)` is the reduction, and `all` alone is the subscript for a whole axis.
struct All {
  Tensor operator()(const Tensor& x, const Axes& axes = {}, bool keepdims = false) const;
};
inline constexpr All all;

// With no axis, x is flattened first. Dtypes are as for sum.
Tensor cumulative_sum(const Tensor& x, std::optional<int> axis = {}, bool include_initial = false,
                      std::optional<DType> dtype = {});
Tensor cumulative_prod(const Tensor& x, std::optional<int> axis = {}, bool include_initial = false,
                       std::optional<DType> dtype = {});
Tensor cumulative_max(const Tensor& x, std::optional<int> axis = {});
Tensor cumulative_min(const Tensor& x, std::optional<int> axis = {});
Tensor diff(const Tensor& x, int axis = -1, int n = 1, const std::optional<Tensor>& prepend = {},
            const std::optional<Tensor>& append = {});

}  // namespace tenweld
