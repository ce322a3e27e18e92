#include "compiler/whole_powers.h"

#include <cmath>

namespace tenweld::compiler {
namespace {

using ir::Expr;
using ir::Op;

// Past this, the square of the carried error would matter in f32.
constexpr double largest_exponent = 1024;

struct Compensated {
  Expr value;
  Expr error = nullptr;  // null if the value is exact
};

Expr fma(Expr a, Expr b, Expr addend) { return apply(Op::fma, {a, b, addend}); }
Expr negated(Expr x) { return apply(Op::negate, {x}); }

Compensated multiplied(const Compensated& a, const Compensated& b) {
  const Expr value = apply(Op::multiply, {a.value, b.value});
  Expr error = fma(a.value, b.value, negated(value));
  if (a.error != nullptr) error = fma(a.error, b.value, error);
  if (b.error != nullptr) error = fma(b.error, a.value, error);
  return {value, error};
}

Compensated inverse(Expr x) {
  const Expr one = x->pool->literal(ir::Literal::from_double(x->dtype, 1));
  const Expr value = apply(Op::divide, {one, x});
  return {value, apply(Op::multiply, {fma(negated(value), x, one), value})};
}

Compensated raised(const Compensated& base, int exponent) {
  if (exponent == 1) return base;
  const Compensated root = raised(base, exponent / 2);
  const Compensated square = multiplied(root, root);
  return exponent % 2 == 0 ? square : multiplied(square, base);
}

Expr expanded(Expr node, ir::Rewriter& rewriter) {
  if (!node->is(Op::pow) || !is_float(node->dtype) || !node->operands[1]->is(ir::ExprNode::Kind::literal))
    return nullptr;
  const double exponent = node->operands[1]->literal().as_double();
  const double count = std::abs(exponent);
  if (count != std::trunc(count) || count < 2 || count > largest_exponent) return nullptr;
  const Expr base = rewriter(node->operands[0]);
  const auto [value, error] =
      raised(exponent > 0 ? Compensated{base} : inverse(base), static_cast<int>(count));
  // Beside a zero or an infinity, the error means nothing.
  const Expr is_ordinary = apply(Op::less, {apply(Op::abs, {error}), apply(Op::abs, {value})});
  return apply(Op::select, {is_ordinary, apply(Op::add, {value, error}), value});
}

}  // namespace

void expand_whole_powers(ir::Program& program) {
  ir::Rewriter rewriter(expanded);
  for (ir::Kernel& kernel : program.kernels) kernel.stages[0].rewrite_values(rewriter);
}

}  // namespace tenweld::compiler
