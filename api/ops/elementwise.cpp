#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/grad.h>
#include <tenweld/nn.h>

#include <cmath>

#include "api/grad/tape.h"
#include "api/ops/primitives.h"

namespace tenweld {

using namespace detail;

namespace {

// What an op takes. `reals` takes anything, as a float.
enum class Domain : std::uint8_t { any, numbers, reals, integers, bits };

// Joins the dtypes of an op's operands.
class Promotion {
 public:
  Promotion() = default;
  Promotion(std::initializer_list<const Tensor*> operands) {
    for (const Tensor* operand : operands) add(*operand);
  }

  void add(const Tensor& x) {
    const Node& node = node_of(x);
    if (node.plain) {
      plain_ = std::max(plain_, node.dtype);
    } else {
      stated_ = stated_ ? result_type(*stated_, node.dtype) : node.dtype;
    }
  }

  [[nodiscard]] bool all_plain() const { return !stated_; }

  [[nodiscard]] DType dtype() const {
    if (!stated_ || *stated_ == boolean) return plain_;
    return is_float(plain_) ? real_dtype(*stated_) : *stated_;
  }

  // Plain numbers alone are computed at full precision.
  [[nodiscard]] DType computed_in(OpName op, Domain domain) const {
    const DType result = domain == Domain::reals ? real_dtype(dtype()) : dtype();
    if (domain == Domain::numbers && result == boolean) fail<TypeError>(op, "got bool; it takes numbers");
    if (domain == Domain::integers && !is_integer(result))
      fail<TypeError>(op, "got {}; it takes integers", result);
    if (domain == Domain::bits && is_float(result))
      fail<TypeError>(op, "got {}; it takes integers or bool", result);
    return all_plain() && is_float(result) ? f64 : result;
  }

 private:
  std::optional<DType> stated_;
  DType plain_ = boolean;
};

template <typename Body, typename... Operands>
Tensor promoted(OpName op, Domain domain, const Body& body, const Operands&... operands) {
  const Promotion promotion{&operands...};
  const DType dtype = promotion.computed_in(op, domain);
  Tensor result = body(cast(op, operands, dtype)...);
  return promotion.all_plain() ? make_plain(result) : result;
}

template <typename... Operands>
std::vector<Tensor> list_of(Operands... operands) {
  std::vector<Tensor> list;
  list.reserve(sizeof...(operands));
  (list.push_back(std::move(operands)), ...);
  return list;
}

Tensor binary(OpName op, Op primitive, Domain domain, const Tensor& a, const Tensor& b) {
  return promoted(
      op, domain,
      [&](Tensor x, Tensor y) {
        // On bool, NumPy's sum is "or" and its product "and".
        if (x.dtype() == boolean && primitive == Op::add) primitive = Op::bit_or;
        if (x.dtype() == boolean && primitive == Op::multiply) primitive = Op::bit_and;
        return apply(op, primitive, list_of(std::move(x), std::move(y)));
      },
      a, b);
}

Tensor unary(OpName op, Op primitive, Domain domain, const Tensor& x) {
  return promoted(
      op, domain, [&](Tensor operand) { return apply(op, primitive, list_of(std::move(operand))); }, x);
}

Tensor real_function(Op primitive, const Tensor& x) {
  return unary(ir::info(primitive).name, primitive, Domain::reals, x);
}
Tensor rounding(Op primitive, const Tensor& x) {
  return is_float(x.dtype()) ? real_function(primitive, x) : x;
}

// A plain integer that the other operand's dtype can't hold keeps its own.
Tensor beside(const Tensor& x, const Tensor& other) {
  if (!node_of(x).plain || !is_integer(x.dtype()) || !is_integer(other.dtype())) return x;
  const auto value = plain_value(x);
  return value && holds(other.dtype(), *value) ? x : alias(x);
}

Tensor compare(OpName op, Op primitive, const Tensor& first, const Tensor& second) {
  const Tensor a = beside(first, second);
  const Tensor b = beside(second, first);
  if (!is_integer(a.dtype()) || !is_integer(b.dtype()) || !is_float(Promotion{&a, &b}.dtype())) {
    return binary(op, primitive, Domain::any, a, b);
  }
  // No dtype holds both u64 and a signed integer, and f64 would round them.
  const bool a_is_signed = is_signed(a.dtype());
  const bool if_negative = primitive == Op::not_equal || (a_is_signed && primitive != Op::equal);
  return where((a_is_signed ? a : b) < 0, if_negative,
               binary(op, primitive, Domain::any, alias(a).astype(u64), alias(b).astype(u64)));
}

Tensor logical(OpName op, Op primitive, const Tensor& a, const Tensor& b) {
  return apply(op, primitive, {a.astype(boolean), b.astype(boolean)});
}

DType signed_of_width(DType dtype) { return size_of(dtype) == 2 ? i16 : size_of(dtype) == 4 ? i32 : i64; }

// x to the power of `halves` / 2.
Tensor small_power(const Tensor& x, int halves) {
  if (halves < 0) return 1 / small_power(x, -halves);
  if (halves == 0) return ones_like(x);
  if (halves == 1) return sqrt(x);
  if (halves == 2) return x;
  if (halves % 4 == 0) return square(small_power(x, halves / 2));
  const int last = halves % 2 == 1 ? 1 : 2;
  return small_power(x, halves - last) * small_power(x, last);
}

}  // namespace

Tensor astype(const Tensor& x, DType dtype) {
  if (!node_of(x).plain) return cast("astype", x, dtype);
  const auto value = plain_value(x);
  return value ? make_literal(convert(*value, dtype)) : alias(cast("astype", x, dtype));
}

Tensor bitcast(const Tensor& x, DType dtype) {
  if (x.dtype() == boolean || dtype == boolean || size_of(x.dtype()) != size_of(dtype)) {
    fail<TypeError>("bitcast", "got {} to {}; both must be numbers of one width", x.dtype(), dtype);
  }
  return x.dtype() == dtype ? x : make_node("bitcast", {Op::bitcast, dtype, x.shape()}, {x});
}

DType result_type(std::span<const Tensor> operands) {
  if (operands.empty()) fail<TypeError>("result_type", "it needs an operand");
  Promotion promotion;
  for (const Tensor& operand : operands) promotion.add(operand);
  return promotion.dtype();
}

#define TENWELD_BINARY(name, primitive, domain) \
  Tensor name(const Tensor& a, const Tensor& b) { return binary(#name, Op::primitive, Domain::domain, a, b); }
TENWELD_BINARY(add, add, any)
TENWELD_BINARY(subtract, subtract, numbers)
TENWELD_BINARY(multiply, multiply, any)
TENWELD_BINARY(divide, divide, reals)
TENWELD_BINARY(floor_divide, floor_divide, numbers)
TENWELD_BINARY(remainder, remainder, numbers)
TENWELD_BINARY(maximum, maximum, any)
TENWELD_BINARY(minimum, minimum, any)
TENWELD_BINARY(hypot, hypot, reals)
TENWELD_BINARY(atan2, atan2, reals)
TENWELD_BINARY(bitwise_and, bit_and, bits)
TENWELD_BINARY(bitwise_or, bit_or, bits)
TENWELD_BINARY(bitwise_xor, bit_xor, bits)
TENWELD_BINARY(bitwise_left_shift, shift_left, integers)
TENWELD_BINARY(bitwise_right_shift, shift_right, integers)

Tensor sqrt(const Tensor& x) { return real_function(Op::sqrt, x); }
Tensor exp(const Tensor& x) { return real_function(Op::exp, x); }
Tensor expm1(const Tensor& x) { return real_function(Op::expm1, x); }
Tensor log(const Tensor& x) { return real_function(Op::log, x); }
Tensor log1p(const Tensor& x) { return real_function(Op::log1p, x); }
Tensor log2(const Tensor& x) { return real_function(Op::log2, x); }
Tensor log10(const Tensor& x) { return real_function(Op::log10, x); }
Tensor sin(const Tensor& x) { return real_function(Op::sin, x); }
Tensor cos(const Tensor& x) { return real_function(Op::cos, x); }
Tensor tan(const Tensor& x) { return real_function(Op::tan, x); }
Tensor asin(const Tensor& x) { return real_function(Op::asin, x); }
Tensor acos(const Tensor& x) { return real_function(Op::acos, x); }
Tensor atan(const Tensor& x) { return real_function(Op::atan, x); }
Tensor sinh(const Tensor& x) { return real_function(Op::sinh, x); }
Tensor cosh(const Tensor& x) { return real_function(Op::cosh, x); }
Tensor tanh(const Tensor& x) { return real_function(Op::tanh, x); }
Tensor asinh(const Tensor& x) { return real_function(Op::asinh, x); }
Tensor acosh(const Tensor& x) { return real_function(Op::acosh, x); }
Tensor atanh(const Tensor& x) { return real_function(Op::atanh, x); }
Tensor erf(const Tensor& x) { return real_function(Op::erf, x); }
Tensor erfc(const Tensor& x) { return real_function(Op::erfc, x); }

Tensor floor(const Tensor& x) { return rounding(Op::floor, x); }
Tensor ceil(const Tensor& x) { return rounding(Op::ceil, x); }
Tensor trunc(const Tensor& x) { return rounding(Op::trunc, x); }
Tensor round(const Tensor& x) { return rounding(Op::round, x); }

Tensor negative(const Tensor& x) { return unary("negative", Op::negate, Domain::numbers, x); }
Tensor positive(const Tensor& x) { return x; }
Tensor abs(const Tensor& x) { return x.dtype() == boolean ? x : unary("abs", Op::abs, Domain::numbers, x); }
Tensor square(const Tensor& x) { return x * x; }
Tensor reciprocal(const Tensor& x) { return 1 / x; }
Tensor rsqrt(const Tensor& x) { return pow(x, -0.5); }
Tensor bitwise_invert(const Tensor& x) { return unary("bitwise_invert", Op::bit_not, Domain::bits, x); }

Tensor sign(const Tensor& x) {
  return promoted(
      "sign", Domain::numbers,
      [](const Tensor& value) {
        const Tensor direction = (value > 0).astype(value.dtype()) - (value < 0).astype(value.dtype());
        return is_float(value.dtype()) ? where(isnan(value), stop_gradient(value), direction) : direction;
      },
      x);
}

Tensor pow(const Tensor& a, const Tensor& b) {
  // Past this, the roundings of the multiplies add up to more than pow's own error.
  constexpr double most_halves = 8;
  const auto exponent = plain_value(b);
  const double halves = exponent ? 2 * exponent->as_double() : NAN;
  const bool is_small = std::abs(halves) <= most_halves && halves == std::trunc(halves);
  return promoted(
      "pow", Domain::numbers,
      [&](const Tensor& base, const Tensor& power) {
        const auto multiplied = [&](const Tensor& x) { return small_power(x, static_cast<int>(halves)); };
        if (is_small && is_float(base.dtype())) return in_working_float(base, multiplied);
        return is_small && halves >= 0 ? multiplied(base) : apply("pow", Op::pow, {base, power});
      },
      a, b);
}

Tensor fma(const Tensor& a, const Tensor& b, const Tensor& addend) {
  return promoted(
      "fma", Domain::reals, [](const auto&... operands) { return apply("fma", Op::fma, {operands...}); }, a,
      b, addend);
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  const DType dtype = Promotion{&a, &b}.dtype();
  return apply("where", Op::select,
               list_of(condition.astype(boolean), cast("where", a, dtype), cast("where", b, dtype)));
}

Tensor clip(const Tensor& x, const std::optional<Tensor>& low, const std::optional<Tensor>& high) {
  Tensor result = x;
  if (low) result = binary("clip", Op::maximum, Domain::any, result, beside(*low, result));
  if (high) result = binary("clip", Op::minimum, Domain::any, result, beside(*high, result));
  return is_float(x.dtype()) || !is_float(result.dtype()) ? result.astype(x.dtype()) : result;
}

Tensor copysign(const Tensor& a, const Tensor& b) {
  return promoted(
      "copysign", Domain::reals,
      [](const Tensor& x, const Tensor& y) { return where(signbit(y), -abs(x), abs(x)); }, a, b);
}

Tensor nextafter(const Tensor& a, const Tensor& b) {
  const DType dtype = real_dtype(Promotion{&a, &b}.dtype());
  const Tensor from = a.astype(dtype);
  const Tensor toward = b.astype(dtype);
  // Away from zero, a float's bits count up.
  const Tensor bits = bitcast(from, signed_of_width(dtype));
  const Tensor neighbour = bitcast(where((from < toward) == (from > 0), bits + 1, bits - 1), dtype);
  const Tensor stepped = where(from == 0, copysign(make_literal({to_ir(dtype), 1}), toward), neighbour);
  return where(isnan(from), from, where(from == toward || isnan(toward), toward, stepped));
}

Tensor logaddexp(const Tensor& a, const Tensor& b) {
  return promoted(
      "logaddexp", Domain::reals,
      [](const Tensor& first, const Tensor& second) {
        return in_working_float(first, [&](const Tensor& x) {
          const Tensor y = second.astype(x.dtype());
          const Tensor gap = where(x == y, 0, x - y);  // two equal infinities have none
          return with_gradient(maximum(x, y) + log1p(exp(-abs(gap))), {x, y},
                               [x, y](const Tensor& cotangent, const Tensor& /*result*/, int input) {
                                 const Tensor lead = where(isinf(x) && x == y, 0, x - y);
                                 return cotangent * sigmoid(input == 0 ? lead : -lead);
                               });
        });
      },
      a, b);
}

Tensor equal(const Tensor& a, const Tensor& b) { return compare("equal", Op::equal, a, b); }
Tensor not_equal(const Tensor& a, const Tensor& b) { return compare("not_equal", Op::not_equal, a, b); }
Tensor less(const Tensor& a, const Tensor& b) { return compare("less", Op::less, a, b); }
Tensor less_equal(const Tensor& a, const Tensor& b) { return compare("less_equal", Op::less_equal, a, b); }
Tensor greater(const Tensor& a, const Tensor& b) { return compare("greater", Op::less, b, a); }
Tensor greater_equal(const Tensor& a, const Tensor& b) {
  return compare("greater_equal", Op::less_equal, b, a);
}

Tensor isnan(const Tensor& x) { return is_float(x.dtype()) ? not_equal(x, x) : zeros_like(x, boolean); }
Tensor isinf(const Tensor& x) { return is_float(x.dtype()) ? abs(x) == INFINITY : zeros_like(x, boolean); }
Tensor isfinite(const Tensor& x) { return is_float(x.dtype()) ? abs(x) < INFINITY : ones_like(x, boolean); }
Tensor signbit(const Tensor& x) {
  return (is_float(x.dtype()) ? bitcast(x, signed_of_width(x.dtype())) : x) < 0;
}

Tensor logical_and(const Tensor& a, const Tensor& b) { return logical("logical_and", Op::bit_and, a, b); }
Tensor logical_or(const Tensor& a, const Tensor& b) { return logical("logical_or", Op::bit_or, a, b); }
Tensor logical_xor(const Tensor& a, const Tensor& b) { return logical("logical_xor", Op::bit_xor, a, b); }
Tensor logical_not(const Tensor& x) { return ~x.astype(boolean); }

}  // namespace tenweld
