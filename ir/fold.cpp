#include "ir/fold.h"

#include <cmath>

namespace tenweld::ir {
namespace {

template <typename Number>
std::optional<Literal> compare_values(Op op, Number a, Number b) {
  const auto truth = [](bool value) { return Literal{DType::boolean, value ? 1U : 0U}; };
  switch (op) {
    case Op::equal: return truth(a == b);
    case Op::not_equal: return truth(a != b);
    case Op::less: return truth(a < b);
    case Op::less_equal: return truth(a <= b);
    default: return std::nullopt;
  }
}

// A double has more than twice the digits of each narrower float, so rounding twice changes nothing here.
std::optional<Literal> fold_floats(Op op, DType dtype, double a, double b) {
  switch (op) {
    case Op::negate: return Literal::from_double(dtype, -a);
    case Op::add: return Literal::from_double(dtype, a + b);
    case Op::subtract: return Literal::from_double(dtype, a - b);
    case Op::multiply: return Literal::from_double(dtype, a * b);
    case Op::divide: return Literal::from_double(dtype, a / b);
    case Op::sqrt: return Literal::from_double(dtype, std::sqrt(a));
    default: return compare_values(op, a, b);
  }
}

std::optional<Literal> fold_integers(Op op, const Literal& a, const Literal& b) {
  const auto wrap = [&](std::uint64_t bits) {
    return Literal::from_integer(a.dtype,
                                 static_cast<std::int64_t>(a.dtype == DType::boolean ? bits & 1 : bits));
  };
  switch (op) {
    case Op::negate: return wrap(-a.bits);
    case Op::add: return wrap(a.bits + b.bits);
    case Op::subtract: return wrap(a.bits - b.bits);
    case Op::multiply: return wrap(a.bits * b.bits);
    case Op::bit_not: return wrap(~a.bits);
    case Op::bit_and: return wrap(a.bits & b.bits);
    case Op::bit_or: return wrap(a.bits | b.bits);
    case Op::bit_xor: return wrap(a.bits ^ b.bits);
    case Op::maximum:
    case Op::minimum: return (fold_integers(Op::less, a, b)->bits != 0) == (op == Op::minimum) ? a : b;
    default:
      return is_signed(a.dtype) ? compare_values(op, a.as_integer(), b.as_integer())
                                : compare_values(op, a.bits, b.bits);
  }
}

}  // namespace

std::optional<Literal> fold(Op op, DType result, std::span<const Literal> operands) {
  const Literal& first = operands.front();
  if (op == Op::cast) return first.cast(result);
  if (op == Op::bitcast) return Literal{result, first.bits};
  if (op == Op::select) return operands[first.bits != 0 ? 1 : 2];
  if (is_float(first.dtype))
    return fold_floats(op, first.dtype, first.as_double(), operands.back().as_double());
  return fold_integers(op, first, operands.back());
}

bool is_right_identity(Op op, const Literal& right) {
  switch (op) {
    case Op::multiply:
    case Op::divide: return right == Literal::from_integer(right.dtype, 1);
    case Op::add: return right == Literal::from_double(right.dtype, -0.0);
    case Op::subtract:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shift_left:
    case Op::shift_right: return right.bits == 0;
    case Op::bit_and: return right == Literal::from_integer(right.dtype, -1);
    case Op::maximum: return right == Literal::lowest(right.dtype);
    case Op::minimum: return right == Literal::highest(right.dtype);
    default: return false;
  }
}

Op joining_op(Combiner combiner) {
  switch (combiner) {
    case Combiner::sum: return Op::add;
    case Combiner::product: return Op::multiply;
    case Combiner::max:
    case Combiner::argmax: return Op::maximum;
    default: return Op::minimum;
  }
}

Literal identity(Combiner combiner, DType dtype) {
  switch (joining_op(combiner)) {
    case Op::add: return {dtype, 0};
    case Op::multiply: return Literal::from_integer(dtype, 1);
    case Op::maximum: return Literal::lowest(dtype);
    default: return Literal::highest(dtype);
  }
}

}  // namespace tenweld::ir
