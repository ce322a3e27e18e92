#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "ir/literal.h"

namespace tenweld::prelude_tests {

using Values = std::vector<ir::Literal>;
using Bytes = std::vector<unsigned char>;

Bytes to_bytes(const Values& values);
Values from_bytes(ir::DType dtype, const void* bytes, std::int64_t count);

// Zeros, limits, ties, infinities and so on.
Values special_values(ir::DType dtype);
// Any bits, small numbers, and numbers near where formulas change.
ir::Literal random_value(ir::DType dtype, std::mt19937_64& random);
Values random_values(ir::DType dtype, std::int64_t count, std::uint64_t seed);
// An array for each operand, a multiple of 64 long: every pair of special values, then `extra` random ones.
std::vector<Values> operand_values(const std::vector<ir::DType>& dtypes, int extra);

// Any NaN equals any other.
bool same(const ir::Literal& a, const ir::Literal& b);

}  // namespace tenweld::prelude_tests
