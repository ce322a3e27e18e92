#include "tests/prelude/support/expected.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace tenweld::prelude_tests {
namespace {

using ir::DType;
using ir::Literal;
using ir::Op;
using Wide = __int128;

template <typename Number>
std::optional<bool> comparison(Op op, Number a, Number b) {
  switch (op) {
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    default: return std::nullopt;
  }
}

Wide integer_power(Wide base, Wide exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? integer_power(base, -exponent) : 0;
  if (exponent == 0) return 1;
  const auto root = static_cast<std::uint64_t>(integer_power(base, exponent / 2));
  const std::uint64_t power = root * root * (exponent % 2 == 0 ? 1 : static_cast<std::uint64_t>(base));
  return power;
}

Wide integer_result(Op op, Wide a, Wide b, DType dtype) {
  if (const auto holds = comparison(op, a, b)) return *holds ? 1 : 0;
  const bool shifts_all_out = b < 0 || b >= Wide{8} * ir::size_of(dtype);
  const Wide rest = b == 0 ? 0 : ((a % b) + b) % b;
  switch (op) {
    case Op::bit_not: return dtype == DType::boolean ? 1 - a : ~a;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left: return shifts_all_out ? 0 : a << b;
    case Op::shift_right: return a >> (shifts_all_out ? 100 : b);
    case Op::negate: return -a;
    case Op::abs: return a < 0 ? -a : a;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return static_cast<Wide>(static_cast<__uint128_t>(a) * static_cast<__uint128_t>(b));
    case Op::floor_divide: return b == 0 ? 0 : (a - rest) / b;
    case Op::remainder: return rest;
    case Op::maximum: return std::max(a, b);
    case Op::minimum: return std::min(a, b);
    case Op::pow: return integer_power(a, b);
    default: throw std::logic_error("no integer rule");
  }
}

// Python's divmod, which NumPy follows.
template <typename Float>
std::pair<Float, Float> float_divmod(Float a, Float b) {
  Float rest = std::fmod(a, b);
  if (b == 0) return {a / b, rest};
  Float quotient = (a - rest) / b;
  if (rest != 0 && (b < 0) != (rest < 0)) {
    rest += b;
    quotient -= 1;
  }
  Float whole = std::floor(quotient);
  if (quotient - whole > Float{0.5}) whole += 1;
  return {quotient == 0 ? std::copysign(Float{0}, a / b) : whole,
          rest == 0 ? std::copysign(Float{0}, b) : rest};
}

template <typename Float>
Float float_result(Op op, Float a, Float b, Float c, bool has_fma) {
  if (const auto holds = comparison(op, a, b)) return *holds ? 1 : 0;
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::fma: return has_fma ? std::fma(a, b, c) : (a * b) + c;
    case Op::divide: return a / b;
    case Op::floor_divide: return float_divmod(a, b).first;
    case Op::remainder: return float_divmod(a, b).second;
    case Op::maximum: return std::isnan(b) || b > a ? b : a;
    case Op::minimum: return std::isnan(b) || b < a ? b : a;
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::round: return std::nearbyint(a);
    case Op::sqrt: return std::sqrt(a);
    default: throw std::logic_error("no float rule");
  }
}

template <typename Float>
Float library_result(Op op, Float x, Float y) {
  switch (op) {
    // glibc's powl mishandles the power -2^63. Twice that power gives the same double.
    case Op::pow: return std::pow(x, y == -0x1p63 ? 2 * y : y);
    case Op::hypot: return std::hypot(x, y);
    case Op::exp: return std::exp(x);
    case Op::expm1: return std::expm1(x);
    case Op::log: return std::log(x);
    case Op::log1p: return std::log1p(x);
    case Op::log2: return std::log2(x);
    case Op::log10: return std::log10(x);
    case Op::sin: return std::sin(x);
    case Op::cos: return std::cos(x);
    case Op::tan: return std::tan(x);
    case Op::asin: return std::asin(x);
    case Op::acos: return std::acos(x);
    case Op::atan: return std::atan(x);
    case Op::atan2: return std::atan2(x, y);
    case Op::sinh: return std::sinh(x);
    case Op::cosh: return std::cosh(x);
    case Op::tanh: return std::tanh(x);
    case Op::asinh: return std::asinh(x);
    case Op::acosh: return std::acosh(x);
    case Op::atanh: return std::atanh(x);
    case Op::erf: return std::erf(x);
    case Op::erfc: return std::erfc(x);
    default: throw std::logic_error("no math function");
  }
}

template <typename Float, typename Wider>
double ulp_distance(Float result, Wider truth) {
  using Limits = std::numeric_limits<Float>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(truth) || std::isnan(result)) return std::isnan(truth) == std::isnan(result) ? 0 : wrong;
  if (std::signbit(truth) != std::signbit(result)) return wrong;
  if (truth == 0 || std::isinf(truth)) return result == truth ? 0 : wrong;
  if (result == static_cast<Float>(truth)) return 0.5;
  // Infinity stands one step above the largest finite value.
  const Wider top = std::ldexp(Wider{1}, Limits::max_exponent);
  const Wider distance = std::min(std::abs(truth), top) - std::min<Wider>(std::abs(result), top);
  const int exponent = std::clamp(std::ilogb(truth) + 1, Limits::min_exponent, Limits::max_exponent);
  return static_cast<double>(std::ldexp(std::abs(distance), Limits::digits - exponent));
}

}  // namespace

Literal exact_result(Op op, std::span<const Literal> operands, DType result, bool has_fma) {
  const DType dtype = operands.back().dtype;
  if (op == Op::cast) return operands[0].cast(result);
  if (op == Op::bitcast) return {result, operands[0].bits};
  if (op == Op::select) return operands[operands[0].bits != 0 ? 1 : 2];
  const Literal& second = operands[operands.size() / 2];
  if (ir::is_float(dtype)) {
    const double a = operands[0].as_double();
    const double b = second.as_double();
    const double c = operands.back().as_double();
    if (dtype == DType::f64) return Literal::from_double(result, float_result(op, a, b, c, has_fma));
    return Literal::from_double(result, float_result(op, static_cast<float>(a), static_cast<float>(b),
                                                     static_cast<float>(c), has_fma));
  }
  const auto wide = [&](const Literal& x) {
    return ir::is_signed(dtype) ? Wide{x.as_integer()} : Wide{x.bits};
  };
  return Literal::from_integer(
      result, static_cast<std::int64_t>(integer_result(op, wide(operands[0]), wide(second), dtype)));
}

double ulp_error(Op op, float x, float y, float result) {
  return ulp_distance(result, library_result<double>(op, x, y));
}

double ulp_error(Op op, double x, double y, double result) {
  return ulp_distance(result, library_result<long double>(op, x, y));
}

}  // namespace tenweld::prelude_tests
