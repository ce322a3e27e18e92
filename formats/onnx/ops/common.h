// What several families of operators share.
#pragma once

#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/indexing.h>
#include <tenweld/linalg.h>
#include <tenweld/manipulation.h>
#include <tenweld/nn.h>
#include <tenweld/print.h>
#include <tenweld/sorting.h>

#include <algorithm>
#include <numeric>

#include "formats/onnx/operators.h"

namespace tenweld::onnx {

using Op = const Call&;

// first, first + 1, ..., below `last`.
inline std::vector<int> axes_between(int first, int last) {
  std::vector<int> axes(std::max(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

inline Shape sizes_between(const Tensor& x, int first, int last) {
  if (first < 0 || first > last || last > x.ndim())
    fail<ShapeError>("the shape {} has too few axes", x.shape());
  return {x.shape().begin() + first, x.shape().begin() + last};
}
inline Shape sizes_from(const Tensor& x, int first) { return sizes_between(x, first, x.ndim()); }

inline Shape joined(Shape first, const Shape& second) {
  first.append_range(second);
  return first;
}

// A vector, made to broadcast along one axis of a tensor of this rank.
inline Tensor along(const Tensor& vector, int axis, int rank) {
  return reshape(vector, joined({vector.size()}, Shape(rank - 1 - Call::axis(axis, rank), 1)));
}

// Each element's index along one axis of x.
inline Tensor positions(const Tensor& x, int axis) { return along(arange(x.shape(axis)), axis, x.ndim()); }

inline Tensor subscripted(const Tensor& x, int axis, const Subscript& subscript) {
  Subscripts subscripts(Call::axis(axis, x.ndim()), all);
  subscripts.push_back(subscript);
  return index(x, subscripts);
}

// In the dtype that it is computed in.
inline Tensor widened(const Tensor& x) { return x.dtype() == f16 || x.dtype() == bf16 ? x.astype(f32) : x; }

// Where the elements of x that are not zero lie in its row-major order.
Tensor nonzero_positions(Op op, const Tensor& x);

// As the node's attributes say. Padding holds `fill`.
Tensor convolve(Op op, const Tensor& x, const Tensor& weight, const std::optional<Tensor>& fill = {});

// Sums of products of 8-bit integers less their zero points, in i32.
Tensor integer_matmul(const Quantized& a, const Quantized& b);
Tensor integer_conv(Op op, const Quantized& x, const Quantized& weight);
// The product of the first two inputs by that way, if both were dequantised along axes that are not summed.
std::optional<Tensor> dequantized_matmul(Op op, bool transpose_a = false, bool transpose_b = false);
std::optional<Tensor> dequantized_conv(Op op);

}  // namespace tenweld::onnx
