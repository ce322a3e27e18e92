#pragma once

#include <tenweld/dim.h>
#include <tenweld/dtype.h>

#include <span>

namespace tenweld {

namespace detail {
struct Node;
}
struct Subscript;

// Elements in memory that someone else keeps alive.
struct View {
  const void* data = nullptr;  // the element whose indices are all 0; any alignment
  DType dtype = f32;
  std::span<const std::int64_t> shape;
  std::span<const std::int64_t> strides;  // in elements, of any sign; none for row-major
};

// Where a Tensor's elements lie. It stays valid, and Tenweld won't overwrite it, while `owner` lives.
struct Memory {
  const void* data = nullptr;
  std::vector<std::int64_t> strides;  // in elements, one for each axis
  bool writable = false;              // true only for memory that was borrowed as writable
  std::shared_ptr<const void> owner;
};

// An immutable array, cheap to copy and safe to share between threads. Nothing runs until a value is read.
class Tensor {
 public:
  // No value; any use but assignment is a TypeError.
  Tensor() = default;
  // A plain scalar. Beside another Tensor it takes that one's dtype; alone it is bool, i64 or f32.
  // NOLINTBEGIN(google-explicit-constructor)
  template <Number T>
  Tensor(T value) : Tensor(Scalar(value)) {}
  Tensor(Scalar value);
  Tensor(const Dim& value);
  // NOLINTEND(google-explicit-constructor)

  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  // For named Tensors only, so that `x[0] = y` doesn't compile. Use update().
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  [[nodiscard]] bool has_value() const { return node_ != nullptr; }
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] const Dim& shape(int axis) const;
  [[nodiscard]] int ndim() const;
  [[nodiscard]] Dim size() const;
  // True if it depends on something that is known only when a compiled function is called.
  [[nodiscard]] bool is_traced() const;
  [[nodiscard]] bool is_evaluated() const;
  // True for a number or a Dim, and for arithmetic on them alone, which is done in f64.
  [[nodiscard]] bool is_plain() const;

  [[nodiscard]] Tensor astype(DType dtype) const;

  // NumPy's indexing; see indexing.h.
  Tensor operator[](const Subscript& subscript) const;
  template <typename... Items>
    requires(sizeof...(Items) > 1)
  Tensor operator[](const Items&... subscripts) const {
    return (*this)(subscripts...);
  }
  template <typename... Items>
  Tensor operator()(const Items&... subscripts) const;

  // These evaluate, and throw TypeError on a traced Tensor. Values convert as by astype.
  template <Number T>
  [[nodiscard]] T item() const {
    T value{};
    copy_item_to(&value, dtype_of<T>);
    return value;
  }
  template <Number T>
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> values(readable_size());
    copy_to(values.data(), dtype_of<T>);
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }
  // Writes size() elements, row-major.
  void copy_to(void* destination, DType dtype) const;
  // No copy, so it may be strided; see contiguous().
  [[nodiscard]] Memory memory() const;

 private:
  friend struct detail::Access;
  void copy_item_to(void* destination, DType dtype) const;
  [[nodiscard]] std::size_t readable_size() const;

  std::shared_ptr<detail::Node> node_;
};

// Computes them now, in one program.
void eval(std::span<const Tensor> tensors);
inline void eval(std::initializer_list<Tensor> tensors) { eval(std::span(tensors.begin(), tensors.size())); }
inline void eval(const Tensor& tensor) { eval(std::span(&tensor, 1)); }

// The same values, evaluated and row-major. Copies only if it must.
Tensor contiguous(const Tensor& x);
// The same values, evaluated, in row-major memory that is not borrowed.
Tensor copy(const Tensor& x);

inline constexpr int max_rank = 16;
// A Tensor that waits on more primitive ops than this is evaluated without being read.
inline constexpr int max_pending_ops = 1024;

}  // namespace tenweld
