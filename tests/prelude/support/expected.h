#pragma once

#include <optional>
#include <span>

#include "ir/literal.h"
#include "ir/op.h"

// What each op must give, in plain scalar C++.
namespace tenweld::prelude_tests {

inline constexpr double ulp_limit = 4;

// Ops that are allowed `ulp_limit`. The others are exact.
constexpr bool is_approximate(ir::Op op, ir::DType dtype) {
  return ir::is_float(dtype) && (op == ir::Op::pow || op >= ir::Op::hypot);
}

ir::Literal exact_result(ir::Op op, std::span<const ir::Literal> operands, ir::DType result, bool has_fma);

// By the C library, in the next wider type. At most 0.5 is reported as 0.5.
// Infinite for a wrong NaN, or a zero of the wrong sign.
double ulp_error(ir::Op op, float x, float y, float result);
double ulp_error(ir::Op op, double x, double y, double result);

}  // namespace tenweld::prelude_tests
