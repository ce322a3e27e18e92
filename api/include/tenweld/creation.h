#pragma once

#include <tenweld/tensor.h>

#include <functional>

namespace tenweld {

// Copies.
Tensor tensor(const View& view);
// Copies `count` row-major elements, which must fill the shape.
Tensor tensor(const void* data, std::size_t count, DType dtype, const Shape& shape);

template <Number T>
Tensor tensor(std::span<const T> values, const Shape& shape) {
  return tensor(values.data(), values.size(), dtype_of<T>, shape);
}
template <Number T>
Tensor tensor(std::span<T> values, const Shape& shape)
  requires(!std::is_const_v<T>)
{
  return tensor(values.data(), values.size(), dtype_of<T>, shape);
}
template <Number T>
Tensor tensor(std::initializer_list<T> values, const Shape& shape) {
  return tensor(values.begin(), values.size(), dtype_of<T>, shape);
}
template <Number T>
Tensor tensor(const std::vector<T>& values, const Shape& shape) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<std::uint8_t> bytes(values.begin(), values.end());
    return tensor(bytes.data(), bytes.size(), boolean, shape);
  } else {
    return tensor(values.data(), values.size(), dtype_of<T>, shape);
  }
}
template <Number T>
Tensor tensor(std::initializer_list<T> values) {
  return tensor(values, {values.size()});
}
template <Number T>
Tensor tensor(const std::vector<T>& values) {
  return tensor(values, {values.size()});
}

// New row-major memory, which `write` fills.
Tensor from_writer(const Shape& shape, DType dtype, const std::function<void(void* data)>& write);

enum class Sharing : std::uint8_t {
  writable,   // may change at any time, and `into` may write it
  read_only,  // may change at any time
  frozen,     // never changes, as a mapped file, so `compile` captures it without a copy
};

// Wraps memory without a copy. A lazy result reads it when it is evaluated. `owner`, which may be null, is
// dropped when nothing refers to the memory, on whichever thread that happens.
Tensor borrow(const View& view, Sharing sharing, std::shared_ptr<const void> owner = nullptr);
Tensor borrow(const void* data, DType dtype, const Shape& shape, Sharing sharing,
              std::shared_ptr<const void> owner = nullptr);
template <Number T>
Tensor borrow(T* data, const Shape& shape) {
  return borrow(data, dtype_of<std::remove_const_t<T>>, shape,
                std::is_const_v<T> ? Sharing::read_only : Sharing::writable);
}

// `value` broadcasts to the shape, and gives the dtype if none is stated.
Tensor full(const Shape& shape, const Tensor& value, std::optional<DType> dtype = {});
Tensor zeros(const Shape& shape, DType dtype = f32);
Tensor ones(const Shape& shape, DType dtype = f32);
Tensor empty(const Shape& shape, DType dtype = f32);  // zeros
Tensor full_like(const Tensor& x, const Tensor& value, std::optional<DType> dtype = {});
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor empty_like(const Tensor& x, std::optional<DType> dtype = {});

Tensor arange(const Dim& stop, DType dtype = i64);
Tensor arange(const Dim& start, const Dim& stop, std::int64_t step = 1, DType dtype = i64);
Tensor float_arange(double start, double stop, double step, DType dtype = f32);
// If any bound is a float, the default dtype is f32.
template <Number A, Number B, Number C = int>
  requires(std::is_floating_point_v<std::common_type_t<A, B, C>>)
Tensor arange(A start, B stop, C step = 1, DType dtype = f32) {
  return float_arange(start, stop, step, dtype);
}
Tensor linspace(double start, double stop, const Dim& count, bool endpoint = true, DType dtype = f32);
Tensor eye(const Dim& rows, const std::optional<Dim>& columns = {}, const Dim& k = 0, DType dtype = f32);
Tensor tril(const Tensor& x, const Dim& k = 0);
Tensor triu(const Tensor& x, const Dim& k = 0);
// `indexing` is "xy" or "ij".
std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, std::string_view indexing = "xy");

}  // namespace tenweld
