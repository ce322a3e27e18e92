#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenweld {

namespace detail {
struct Access;
}

// A size: a number, or an expression of symbols that get their values when a compiled function is called.
class Dim {
 public:
  Dim() = default;
  template <std::integral T>
  Dim(T value) : constant_(static_cast<std::int64_t>(value)) {}  // NOLINT(google-explicit-constructor)
  // A new symbol, never negative. The name is only a label; `typical` guides the schedule. Calls in which
  // every Dim that has a `frequent` value takes it, as a length is 1 in decoding, get a schedule of their
  // own.
  explicit Dim(std::string_view name, std::optional<std::int64_t> typical = {},
               std::optional<std::int64_t> frequent = {});

  [[nodiscard]] bool is_constant() const { return !symbolic_; }
  // Throws ShapeError if it is symbolic.
  [[nodiscard]] std::int64_t value() const {
    if (symbolic_) refuse_value();
    return constant_;
  }

  // True if both are the same expression.
  friend bool operator==(const Dim& a, const Dim& b) {
    return a.constant_ == b.constant_ && (a.symbolic_ == b.symbolic_ || a.has_terms_of(b));
  }

 private:
  friend struct detail::Access;
  [[noreturn]] void refuse_value() const;
  [[nodiscard]] bool has_terms_of(const Dim& other) const;

  std::int64_t constant_ = 0;
  std::shared_ptr<const void> symbolic_;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
// These floor. A constant divisor must be positive; a symbolic one that is not gives 0.
Dim operator/(const Dim& a, const Dim& divisor);
Dim operator%(const Dim& a, const Dim& divisor);
Dim ceil_div(const Dim& a, const Dim& divisor);
Dim minimum(const Dim& a, const Dim& b);
Dim maximum(const Dim& a, const Dim& b);
// True only if it holds for every value of the symbols.
bool always_at_most(const Dim& a, const Dim& b);

using Shape = std::vector<Dim>;

Dim element_count(const Shape& shape);
std::string to_string(const Dim& dim);
std::string to_string(const Shape& shape);

// One axis, a list of axes, or by default every axis. Negative ones count from the end.
struct Axes {
  Axes() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Axes(int axis) : listed(std::in_place, 1, axis) {}
  Axes(std::initializer_list<int> axes) : listed(axes) {}
  Axes(std::vector<int> axes) : listed(std::move(axes)) {}
  // NOLINTEND(google-explicit-constructor)

  std::optional<std::vector<int>> listed;
};

}  // namespace tenweld
