// Integer and interval arithmetic behind Index.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ir/index.h"

namespace tenweld::ir {

constexpr std::int64_t apply(AtomNode::Kind kind, std::int64_t a, std::int64_t b) {
  if (kind == AtomNode::Kind::min) return std::min(a, b);
  if (kind == AtomNode::Kind::max) return std::max(a, b);
  if (b <= 0) return 0;
  const std::int64_t remainder = a % b;
  if (kind == AtomNode::Kind::mod) return remainder < 0 ? remainder + b : remainder;
  return a / b - (remainder < 0 ? 1 : 0);
}

// With no simplification, unless its value is a constant.
Index make_atom(AtomNode::Kind kind, const Index& a, const Index& b);

constexpr bool is_unbounded(std::int64_t end) { return end == Interval{}.low || end == Interval{}.high; }

constexpr std::int64_t saturating_add(std::int64_t a, std::int64_t b, std::int64_t unbounded) {
  std::int64_t sum = 0;
  if (a == unbounded || b == unbounded) return unbounded;
  if (__builtin_add_overflow(a, b, &sum)) return a < 0 ? Interval{}.low : Interval{}.high;
  return sum;
}

constexpr std::int64_t saturating_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (a == 0 || b == 0) return 0;
  if (!is_unbounded(a) && !is_unbounded(b) && !__builtin_mul_overflow(a, b, &result)) return result;
  return (a < 0) != (b < 0) ? Interval{}.low : Interval{}.high;
}

constexpr Interval operator+(Interval a, Interval b) {
  return {saturating_add(a.low, b.low, Interval{}.low), saturating_add(a.high, b.high, Interval{}.high)};
}

constexpr Interval operator*(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({saturating_multiply(a.low, b.low), saturating_multiply(a.low, b.high),
                   saturating_multiply(a.high, b.low), saturating_multiply(a.high, b.high)});
  return {low, high};
}

}  // namespace tenweld::ir
