#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/prelude/support/expected.h"
#include "tests/prelude/support/program.h"
#include "tests/prelude/support/values.h"

namespace tenweld::prelude_tests {
namespace {

using ir::DType;
using ir::Literal;

bool sorts_before(const Literal& a, const Literal& b) {
  if (ir::is_signed(a.dtype)) return a.as_integer() < b.as_integer();
  if (!ir::is_float(a.dtype)) return a.bits < b.bits;
  return a.as_double() < b.as_double() || (std::isnan(b.as_double()) && !std::isnan(a.as_double()));
}

// Mixed values; few values; values that differ in their low bits only; rising; falling; values whose leading
// bytes repeat one another, so that they leave more ties than they seem to.
Values sort_input(DType dtype, int count, int kind) {
  Values values = random_values(dtype, count, count);
  for (int i = 0; i < count; ++i) {
    if (kind == 1) values[i] = values[values[i].bits % std::min(count, 3)];
    if (kind == 2 && dtype != DType::boolean) values[i].bits = (values[0].bits & ~127UL) | (i * 37 % 128);
    if (kind == 5 && ir::size_of(dtype) >= 4) {
      const std::uint64_t repeated = (values[i].bits >> 8) % 23 * 0x0101010101010100;
      values[i].bits = (repeated | (values[i].bits & 255)) & (~0UL >> (64 - 8 * ir::size_of(dtype)));
    }
  }
  if (kind == 3 || kind == 4) std::ranges::sort(values, sorts_before);
  if (kind == 4) std::ranges::reverse(values);
  return values;
}

void check_sort(Program& program, int function, DType dtype, const Values& values) {
  const auto count = std::ssize(values);
  std::vector<std::int64_t> expected_positions(count);
  std::iota(expected_positions.begin(), expected_positions.end(), 0);
  std::ranges::sort(expected_positions, [&](std::int64_t a, std::int64_t b) {
    return a < b ? !sorts_before(values[b], values[a]) : sorts_before(values[a], values[b]);
  });
  Values expected;
  for (const std::int64_t position : expected_positions) expected.push_back(values[position]);

  const Bytes input = to_bytes(values);
  Bytes sorted(input.size());
  std::vector<std::int64_t> positions(count);
  Bytes scratch((32 * count) + 1, 0xa5);
  program.call(function, {sorted.data(), input.data(), scratch.data(), nullptr, count});
  program.call(function + 1, {positions.data(), input.data(), scratch.data(), nullptr, count});
  EXPECT_TRUE(from_bytes(dtype, sorted.data(), count) == expected);
  EXPECT_TRUE(positions == expected_positions);
  EXPECT_EQ(scratch.back(), 0xa5);
}

TEST(Sort, IsStableWithNanLastAndZerosEqual) {
  Program program(jit_machines().back());
  for (const DType dtype : all_dtypes()) {
    for (const auto& [name, result] : {std::pair("sort", dtype), std::pair("argsort", DType::i64)}) {
      program.add(result, {dtype}, program.prelude().helper(name, {dtype, 1}) + "(a, to, n, (char*)b);");
    }
  }
  for (const DType dtype : all_dtypes()) {
    for (const int count : {0, 1, 2, 7, 32, 33, 64, 65, 128, 129, 3000}) {
      for (int kind = 0; kind < 6; ++kind) {
        SCOPED_TRACE(fmt::format("{} of {}, kind {}", count, ir::name(dtype), kind));
        check_sort(program, 2 * static_cast<int>(dtype), dtype, sort_input(dtype, count, kind));
      }
    }
  }
}

TEST(IndexHelpers, AgreeWithWideArithmetic) {
  const std::vector<std::pair<std::string, ir::Op>> helpers{{"floor_div", ir::Op::floor_divide},
                                                            {"floor_mod", ir::Op::remainder},
                                                            {"min", ir::Op::minimum},
                                                            {"max", ir::Op::maximum}};
  Program program(jit_machines().back());
  std::string body = fmt::format("to[4] = {}(n, m);", program.prelude().index_helper("lane_range"));
  for (int i = 0; i < 4; ++i) {
    body += fmt::format("to[{}] = {}(n, m);", i, program.prelude().index_helper(helpers[i].first));
  }
  program.add(DType::i64, {}, body);
  for (const Literal& a : special_values(DType::i64)) {
    for (const Literal& b : special_values(DType::i64)) {
      std::vector<std::uint64_t> expected;
      for (const auto& [name, op] : helpers)
        expected.push_back(exact_result(op, Values{a, b}, DType::i64, false).bits);
      expected.push_back(0);
      for (int lane = 0; lane < 64; ++lane) {
        if (a.as_integer() <= lane && lane < b.as_integer()) expected.back() |= std::uint64_t{1} << lane;
      }
      std::vector<std::uint64_t> results(5);
      program.call(0, {.to = results.data(), .n = a.as_integer(), .m = b.as_integer()});
      ASSERT_EQ(results, expected) << a.as_integer() << ", " << b.as_integer();
    }
  }
}

}  // namespace
}  // namespace tenweld::prelude_tests
