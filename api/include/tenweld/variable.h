#pragma once

#include <tenweld/tensor.h>

namespace tenweld {

namespace detail {
struct VariableState;
}

// A shared handle to a Tensor that can be replaced. A compiled function that captures one reads and assigns
// it at each call, in place unless a live Tensor shares its memory. Calls that share one take turns.
class Variable {
 public:
  explicit Variable(const Tensor& initial);
  // Zeros that take memory only where they are written, for a cache that seldom fills.
  static Variable reserve(const Shape& shape, DType dtype = f32);

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;

  // The value now; a later assignment doesn't change it.
  [[nodiscard]] Tensor value() const;
  operator Tensor() const { return value(); }  // NOLINT(google-explicit-constructor)

  // The shape and the dtype stay as they are. A plain scalar fills it.
  void assign(const Tensor& value) const;

  // True if both are handles to one Variable.
  [[nodiscard]] bool is(const Variable& other) const { return state_ == other.state_; }

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::VariableState> state_;
};

}  // namespace tenweld
