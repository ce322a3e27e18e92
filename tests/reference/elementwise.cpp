// Each elementwise primitive, on one value and then on a range.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include "ir/invariant.h"
#include "tests/reference/element.h"

namespace tenweld::reference {
namespace {

using ir::DType;
using ir::Literal;
using ir::Op;
using Point = std::array<double, 3>;
__extension__ using Wide = __int128;

// The stated 4 ULP, and one more since the true value is itself rounded here.
constexpr int math_ulps = 5;

Element exactly(double value) { return Element::between(value, value); }
Element truth(bool holds) { return {.integer = holds ? 1 : 0}; }

template <typename Number>
std::optional<bool> compare(Op op, Number a, Number b) {
  switch (op) {
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    default: return std::nullopt;
  }
}

Wide floored_quotient(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

std::uint64_t integer_power(Wide base, Wide exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  if (exponent == 0) return 1;
  const std::uint64_t root = integer_power(base, exponent / 2);
  return root * root * (exponent % 2 != 0 ? static_cast<std::uint64_t>(base) : 1);
}

// The low 64 bits are right.
Wide unwrapped(Op op, DType dtype, Wide a, Wide b) {
  const bool shifts_out = b < 0 || b >= Wide{8} * size_of(dtype);
  switch (op) {
    case Op::bit_not: return dtype == DType::boolean ? 1 - a : ~a;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left: return shifts_out ? 0 : static_cast<std::uint64_t>(a) << b;
    case Op::shift_right: return a >> (shifts_out ? 64 : b);
    case Op::negate: return -a;
    case Op::abs: return a < 0 ? -a : a;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return Wide{static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)};
    case Op::floor_divide: return b == 0 ? 0 : floored_quotient(a, b);
    case Op::remainder: return b == 0 ? 0 : a - b * floored_quotient(a, b);
    case Op::maximum: return a < b ? b : a;
    case Op::minimum: return a < b ? a : b;
    case Op::pow: return integer_power(a, b);
    default: ir::broken("the op takes no integers");
  }
}

Element on_integers(Op op, DType dtype, DType result, std::span<const Element> operands) {
  const Literal first = Literal::from_integer(dtype, operands.front().integer);
  if (op == Op::cast) return Element::of(first.cast(result));
  if (op == Op::bitcast) return Element::of({result, first.bits});
  const auto widened = [&](const Element& element) {
    return dtype == DType::u64 ? Wide{static_cast<std::uint64_t>(element.integer)} : Wide{element.integer};
  };
  const Wide a = widened(operands.front());
  const Wide b = widened(operands.back());
  if (const auto holds = compare(op, a, b)) return truth(*holds);
  return Element::of(Literal::from_integer(dtype, static_cast<std::int64_t>(unwrapped(op, dtype, a, b))));
}

// Python's divmod, which NumPy follows.
template <typename Real>
Real floored(Op op, Real a, Real b) {
  const Real truncated = std::fmod(a, b);
  if (b == 0) return op == Op::remainder ? truncated : a / b;
  const bool steps_down = truncated != 0 && (b < 0) != (truncated < 0);
  if (op == Op::remainder)
    return truncated == 0 ? std::copysign(Real{0}, b) : steps_down ? truncated + b : truncated;
  const Real quotient = (a - truncated) / b - (steps_down ? 1 : 0);
  if (quotient == 0) return std::copysign(Real{0}, a / b);
  return std::floor(quotient) + (quotient - std::floor(quotient) > 0.5 ? 1 : 0);
}

template <typename Real>
std::optional<Element> correctly_rounded(Op op, const Point& point) {
  const auto a = static_cast<Real>(point[0]);
  const auto b = static_cast<Real>(point[1]);
  const auto c = static_cast<Real>(point[2]);
  switch (op) {
    case Op::negate: return exactly(-a);
    case Op::abs: return exactly(std::fabs(a));
    case Op::add: return exactly(a + b);
    case Op::subtract: return exactly(a - b);
    case Op::multiply: return exactly(a * b);
    case Op::divide: return exactly(a / b);
    // A target without the instruction rounds twice.
    case Op::fma: return hull(exactly(std::fma(a, b, c)), exactly(a * b + c));
    case Op::floor_divide:
    case Op::remainder: return exactly(floored(op, a, b));
    case Op::maximum:
    case Op::minimum:
      if (std::isnan(a) || std::isnan(b)) return exactly(NAN);
      // Of two zeros, either will do.
      if (a == b) return hull(exactly(a), exactly(b));
      return exactly((a < b) == (op == Op::minimum) ? a : b);
    case Op::floor: return exactly(std::floor(a));
    case Op::ceil: return exactly(std::ceil(a));
    case Op::trunc: return exactly(std::trunc(a));
    case Op::round: return exactly(std::nearbyint(a));
    case Op::sqrt: return exactly(std::sqrt(a));
    default: return std::nullopt;
  }
}

template <typename Real>
Real math_function(Op op, Real a, Real b) {
  switch (op) {
    case Op::pow: return std::pow(a, b);
    case Op::hypot: return std::hypot(a, b);
    case Op::exp: return std::exp(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log1p: return std::log1p(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::atan2: return std::atan2(a, b);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erf: return std::erf(a);
    case Op::erfc: return std::erfc(a);
    default: ir::broken("the op takes no floats");
  }
}

template <typename Real, typename Precise>
Element in_working_type(Op op, const Point& point) {
  if (const auto result = correctly_rounded<Real>(op, point)) return *result;
  const auto value = static_cast<Real>(math_function<Precise>(op, point[0], point[1]));
  const bool special_argument = point[0] == 0 || !std::isfinite(point[0]);
  if (std::isnan(value) || (special_argument && value == std::trunc(value))) return exactly(value);
  // The error never changes the sign.
  Real small = std::fabs(value);
  Real large = small;
  for (int step = 0; step < math_ulps; ++step) {
    small = std::nextafter(small, Real{0});
    large = std::nextafter(large, std::numeric_limits<Real>::infinity());
  }
  return std::signbit(value) ? Element::between(-large, -small) : Element::between(small, large);
}

Element at_point(Op op, DType dtype, DType result, const Point& point) {
  const auto [a, b, c] = point;
  if (op == Op::cast) return Element::of(Literal::from_double(result, a));
  if (op == Op::bitcast) {
    return std::isnan(a) ? Element::anything() : Element::of({result, Literal::from_double(dtype, a).bits});
  }
  if (const auto holds = compare(op, a, b)) return truth(*holds);
  Element element = dtype == DType::f64 ? in_working_type<double, long double>(op, point)
                                        : in_working_type<float, double>(op, point);
  element.low = round_to(dtype, element.low);
  element.high = round_to(dtype, element.high);
  if ((op == Op::multiply || op == Op::divide) && !std::isnan(a * b + 0 * element.low)) {
    element.negotiable =
        op == Op::multiply ? std::fma(a, b, -element.low) != 0 : std::fma(element.low, b, -a) != 0;
  } else if (op == Op::multiply || op == Op::divide) {
    // Only a NaN that meets a number other than 0 is sure to reach the sum.
    element.negotiable = a == 0 || b == 0 || !(std::isnan(a) || std::isnan(b));
  }
  return element;
}

// Whether the op is monotonic in each operand on each side of zero, so that corners bound it.
bool corners_bound(Op op, std::span<const Element> operands) {
  const Element& a = operands.front();
  const Element& b = operands.back();
  const auto is_one_number = [](const Element& x) { return !(x.low < x.high); };
  switch (op) {
    case Op::equal:
    case Op::not_equal: return a.high < b.low || b.high < a.low || (is_one_number(a) && is_one_number(b));
    case Op::pow: return !b.is_nan() && (a.low >= 0 || is_one_number(b));
    case Op::sin:
    case Op::cos:
    case Op::tan: {
      const double quarter_turn = std::acos(0.0);
      return std::fabs(a.low) < 1e6 && std::floor(a.low / quarter_turn) == std::floor(a.high / quarter_turn);
    }
    case Op::bitcast:
    case Op::floor_divide:
    case Op::remainder: return is_one_number(a) && is_one_number(b);
    default: return true;
  }
}

double reach(Op op, std::span<const Element> operands) {
  const auto as_factor = [](double size) { return std::isfinite(size) ? std::max(size, 1.0) : 1.0; };
  const auto largest = [&](const Element& x) {
    return std::max(x.reach, as_factor(std::max(std::fabs(x.low), std::fabs(x.high))));
  };
  const Element& a = operands.front();
  const Element& b = operands.back();
  if (op == Op::multiply) return largest(a) * largest(b);
  if (op == Op::divide) return largest(a) * as_factor(1 / std::min(std::fabs(b.low), std::fabs(b.high)));
  return a.reach;
}

// Tries each operand's ends, and both zeros if they lie between.
Element over_corners(Op op, DType dtype, DType result, std::span<const Element> operands, Point point,
                     std::size_t next) {
  if (next == operands.size()) return at_point(op, dtype, result, point);
  const auto with = [&](double value) {
    point[next] = value;
    return over_corners(op, dtype, result, operands, point, next + 1);
  };
  const Element& range = operands[next];
  if (range.is_exact()) return with(range.low);
  const Element ends = hull(with(range.low), with(range.high));
  if (std::signbit(range.low) == std::signbit(range.high)) return ends;
  return hull(ends, hull(with(-0.0), with(0.0)));
}

}  // namespace

Element apply(Op op, DType taken, DType result, std::span<const Element> operands) {
  if (op == Op::select) {
    return operands[0].known ? operands[operands[0].integer != 0 ? 1 : 2] : hull(operands[1], operands[2]);
  }
  if (!std::ranges::all_of(operands, &Element::known)) return Element::anything();
  if (!is_float(taken)) return on_integers(op, taken, result, operands);
  if (!std::ranges::all_of(operands, &Element::is_exact) && !corners_bound(op, operands))
    return Element::anything();
  Element element = over_corners(op, taken, result, operands, {}, 0);
  // A factor may be moved out of a longer product too.
  if (op == Op::multiply || op == Op::divide || op == Op::negate || (op == Op::cast && taken == result)) {
    element.negotiable = element.negotiable || std::ranges::any_of(operands, &Element::negotiable);
    element.reach = reach(op, operands);
  }
  return element;
}

}  // namespace tenweld::reference
