#include "tests/reference/element.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tenweld::reference {
namespace {

bool at_most(double a, double b) { return a < b || (a == b && (std::signbit(a) || !std::signbit(b))); }

}  // namespace

Element Element::of(const ir::Literal& literal) {
  if (!is_float(literal.dtype)) return {.integer = literal.as_integer()};
  const double value = literal.as_double();
  return between(value, value);
}

bool Element::is_exact() const { return known && (is_nan() || at_most(high, low)); }

bool Element::permits(const ir::Literal& actual) const {
  if (!known) return true;
  if (!is_float(actual.dtype)) return actual.as_integer() == integer;
  const double value = actual.as_double();
  return is_nan() ? std::isnan(value) : at_most(low, value) && at_most(value, high);
}

std::string to_string(const Element& element, ir::DType dtype) {
  if (!element.known) return "anything";
  if (!is_float(dtype)) return to_string(ir::Literal::from_integer(dtype, element.integer));
  std::string low = to_string(ir::Literal::from_double(dtype, element.low));
  if (element.is_exact()) return low;
  return fmt::format("{} to {}", low, to_string(ir::Literal::from_double(dtype, element.high)));
}

Element hull(const Element& a, const Element& b) {
  if (!a.known || !b.known || a.integer != b.integer || a.is_nan() != b.is_nan()) return Element::anything();
  Element both = a;
  if (at_most(b.low, a.low)) both.low = b.low;
  if (at_most(a.high, b.high)) both.high = b.high;
  both.negotiable = a.negotiable || b.negotiable;
  both.reach = std::max(a.reach, b.reach);
  return both;
}

double round_to(ir::DType dtype, double value) {
  if (dtype == ir::DType::f64) return value;
  if (dtype == ir::DType::f32) return static_cast<float>(value);
  return ir::Literal::from_double(dtype, value).as_double();
}

}  // namespace tenweld::reference
