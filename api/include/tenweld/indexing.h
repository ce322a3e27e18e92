// An index out of range is an IndexError: at once for a number, on evaluation for a Tensor.
#pragma once

#include <tenweld/reduction.h>
#include <tenweld/tensor.h>

#include <variant>

namespace tenweld {

// An open bound.
inline constexpr std::nullopt_t end = std::nullopt;

// Constant bounds count from the end if negative, and are clamped, as in NumPy. A symbolic bound is a
// position: the call is refused if it lies outside the axis.
struct Slice {
  std::optional<Dim> start;
  std::optional<Dim> stop;
  std::int64_t step = 1;
};

struct NewAxis {};
struct Ellipsis {};
inline constexpr NewAxis newaxis;
inline constexpr Ellipsis ellipsis;

// One item between NumPy's brackets. A Tensor holds integers, or is a bool mask, which is evaluated.
struct Subscript {
  // NOLINTBEGIN(google-explicit-constructor)
  template <std::integral T>
    requires(!std::is_same_v<T, bool>)
  Subscript(T position) : item(Dim(position)) {}
  Subscript(const Dim& position) : item(position) {}
  Subscript(const Slice& slice) : item(slice) {}
  Subscript(All /*all*/) : item(Slice{}) {}
  Subscript(NewAxis axis) : item(axis) {}
  Subscript(Ellipsis rest) : item(rest) {}
  Subscript(const Tensor& indices) : item(indices) {}
  // NOLINTEND(google-explicit-constructor)

  std::variant<Dim, Slice, NewAxis, Ellipsis, Tensor> item;
};
using Subscripts = std::vector<Subscript>;

// x[subscripts], by NumPy's rules for basic and advanced indexing.
Tensor index(const Tensor& x, const Subscripts& subscripts);

template <typename... Items>
Tensor Tensor::operator()(const Items&... subscripts) const {
  return index(*this, {Subscript(subscripts)...});
}

// How a written value joins the one that is there. Under `replace`, the last duplicate index wins.
enum class Combine : std::uint8_t { replace, add, multiply, max, min };

// x with x[subscripts] = value. The value broadcasts, and is cast to x's dtype.
Tensor update(const Tensor& x, const Subscripts& subscripts, const Tensor& value,
              Combine combine = Combine::replace);
template <std::convertible_to<Subscript> Item>
Tensor update(const Tensor& x, const Item& subscript, const Tensor& value,
              Combine combine = Combine::replace) {
  return update(x, Subscripts{Subscript(subscript)}, value, combine);
}

// Negative indices count from the end. With no axis, x is flattened first.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);
// The inverse of take_along_axis. `values` broadcasts to the indices.
Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& values, int axis = -1,
               Combine combine = Combine::replace);
Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& values, int axis = -1);

// One Tensor of positions for each axis. Evaluates x.
std::vector<Tensor> nonzero(const Tensor& x);

}  // namespace tenweld
