#pragma once

#include <tenweld/tensor.h>

namespace tenweld {

// Stable in both directions. NaN is the largest value.
Tensor sort(const Tensor& x, int axis = -1, bool descending = false);
Tensor argsort(const Tensor& x, int axis = -1, bool descending = false);

struct TopK {
  Tensor values, indices;
};
// Sorted, best first; of equal values, the first.
TopK top_k(const Tensor& x, const Dim& k, int axis = -1, bool largest = true);

enum class Side : std::uint8_t { left, right };
// Where each value would go in the ascending vector `sorted`.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, Side side = Side::left);
Tensor isin(const Tensor& x, const Tensor& candidates);

struct Unique {
  Tensor values;           // ascending; each NaN is distinct
  Tensor indices;          // where each is first found in the flattened x
  Tensor inverse_indices;  // in x's shape
  Tensor counts;
};
// These evaluate x.
Unique unique_all(const Tensor& x);
Tensor unique_values(const Tensor& x);

}  // namespace tenweld
