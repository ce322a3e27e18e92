// Sums of products. f16 and bf16 accumulate in f32 and small integers in i32; the result has the operands'
// promoted dtype.
#pragma once

#include <tenweld/tensor.h>

namespace tenweld {

// Leading axes broadcast. A vector is a row on the left and a column on the right. With `dtype`, the
// accumulator is at least that wide, and is cast to it.
Tensor matmul(const Tensor& a, const Tensor& b, std::optional<DType> dtype = {});
Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);
// Sums over the last `count` axes of a and the first of b, or over the listed pairs.
Tensor tensordot(const Tensor& a, const Tensor& b, int count = 2);
Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int>& a_axes,
                 const std::vector<int>& b_axes);
Tensor outer(const Tensor& a, const Tensor& b);

// NumPy's notation. Operands are contracted in pairs, the pair with the smallest result first.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);
template <std::convertible_to<Tensor>... Rest>
Tensor einsum(std::string_view equation, const Tensor& first, const Rest&... rest) {
  return einsum(equation, std::vector<Tensor>{first, rest...});
}

}  // namespace tenweld
