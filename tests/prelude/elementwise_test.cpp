#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>

#include "tests/prelude/support/expected.h"
#include "tests/prelude/support/program.h"
#include "tests/prelude/support/values.h"

namespace tenweld::prelude_tests {
namespace {

using ir::DType;
using ir::Literal;
using ir::Op;

struct Case {
  Op op;
  DType operand;
  DType result;
};

std::vector<DType> result_dtypes(Op op, DType operand) {
  if (!ir::accepts(op, operand)) return {};
  if (op == Op::cast || op == Op::bitcast) {
    std::vector<DType> results = all_dtypes();
    std::erase_if(results, [&](DType result) {
      return op == Op::bitcast && (result == DType::boolean || ir::size_of(result) != ir::size_of(operand));
    });
    return results;
  }
  if (ir::is_half(operand) && op != Op::select) return {};
  return {ir::info(op).gives == ir::Gives::boolean ? DType::boolean : operand};
}

std::vector<Case> cases_where(const std::function<bool(const Case&)>& wanted) {
  std::vector<Case> cases;
  for (int number = 0; ir::is_elementwise(static_cast<Op>(number)); ++number) {
    for (const DType operand : all_dtypes()) {
      for (const DType result : result_dtypes(static_cast<Op>(number), operand)) {
        if (const Case next{static_cast<Op>(number), operand, result}; wanted(next)) cases.push_back(next);
      }
    }
  }
  return cases;
}

// Empty if the result is right.
std::string fault(const Case& test, std::span<const Literal> operands, const Literal& result, bool has_fma) {
  if (!is_approximate(test.op, test.operand)) {
    const Literal expected = exact_result(test.op, operands, test.result, has_fma);
    return same(result, expected) ? "" : "not " + ir::to_string(expected);
  }
  const auto single = [](const Literal& x) { return static_cast<float>(x.as_double()); };
  const double error =
      test.operand == DType::f32
          ? ulp_error(test.op, single(operands.front()), single(operands.back()), single(result))
          : ulp_error(test.op, operands.front().as_double(), operands.back().as_double(), result.as_double());
  return error <= ulp_limit ? "" : fmt::format("{:.1f} ULP off", error);
}

const std::vector<Values>& operands_for(const Case& test) {
  std::vector<DType> dtypes(ir::info(test.op).arity, test.operand);
  if (test.op == Op::select) dtypes.front() = DType::boolean;
  static std::map<std::vector<DType>, std::vector<Values>> made;
  if (!made.contains(dtypes)) made[dtypes] = operand_values(dtypes, dtypes.size() == 1 ? 2000 : 1000);
  return made[dtypes];
}

Values run(Program& program, int function, const std::vector<Values>& operands, DType result) {
  std::vector<Bytes> arrays(3);
  for (std::size_t position = 0; position < operands.size(); ++position) {
    arrays[position] = to_bytes(operands[position]);
  }
  const auto count = std::ssize(operands.front());
  Bytes output(count * ir::size_of(result));
  program.call(function, {output.data(), arrays[0].data(), arrays[1].data(), arrays[2].data(), count});
  return from_bytes(result, output.data(), count);
}

void expect_right(const Case& test, int lanes, const std::vector<Values>& operands, const Values& results,
                  bool has_fma) {
  Values row(operands.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (std::size_t position = 0; position < row.size(); ++position) row[position] = operands[position][i];
    const std::string problem = fault(test, row, results[i], has_fma);
    if (problem.empty()) continue;
    std::string list;
    for (const Literal& operand : row)
      list += fmt::format(" {} ({:#x})", ir::to_string(operand), operand.bits);
    FAIL() << fmt::format("{} of {}x{}{} is {} {}, {}", ir::info(test.op).name, ir::name(test.operand), lanes,
                          list, ir::name(test.result), ir::to_string(results[i]), problem);
  }
}

class Elementwise : public testing::TestWithParam<Machine> {
 protected:
  static void check(const std::vector<Case>& cases) {
    Program program(GetParam());
    std::vector<std::pair<Case, int>> functions;
    for (int turn = 0; const Case& test : cases) {
      for (const int lanes : lane_counts(GetParam(), test.operand, turn++)) {
        program.add_elementwise(test.op, {test.operand, lanes}, test.result);
        functions.emplace_back(test, lanes);
      }
    }
    for (int function = 0; const auto& [test, lanes] : functions) {
      const std::vector<Values>& operands = operands_for(test);
      expect_right(test, lanes, operands, run(program, function++, operands, test.result),
                   GetParam().target.has_fma);
    }
  }
};

TEST_P(Elementwise, Casts) {
  check(cases_where([](const Case& test) { return test.op <= Op::bitcast; }));
}

TEST_P(Elementwise, ExactOps) {
  check(cases_where(
      [](const Case& test) { return test.op > Op::bitcast && !is_approximate(test.op, test.operand); }));
}

TEST_P(Elementwise, MathFunctions) {
  check(cases_where([](const Case& test) { return is_approximate(test.op, test.operand); }));
}

// A tail or a scalar must not differ from the vector body, whatever its neighbours are.
TEST(MathFunctions, GiveTheSameBitsAtEveryWidth) {
  const Machine machine = jit_machines().back();
  Program program(machine);
  const auto cases = cases_where([](const Case& test) { return is_approximate(test.op, test.operand); });
  for (const Case& test : cases) {
    for (const int lanes : {1, machine.target.vector_bytes / 4}) {
      program.add_elementwise(test.op, {test.operand, lanes}, test.result);
    }
  }
  for (int function = 0; const Case& test : cases) {
    const Values narrow = run(program, function++, operands_for(test), test.result);
    const Values wide = run(program, function++, operands_for(test), test.result);
    EXPECT_TRUE(std::ranges::equal(narrow, wide, same))
        << ir::info(test.op).name << ' ' << ir::name(test.operand);
  }
}

// A CPU without AVX-512 can still find a builtin that is misspelled.
TEST(Avx512, EveryOpCompiles) {
  const Machine machine{"", ir::portable_targets().back(), "any"};
  Program program(machine);
  for (int turn = 0; const Case& test : cases_where([](const Case&) { return true; })) {
    for (const int lanes : lane_counts(machine, test.operand, turn++)) {
      program.add_elementwise(test.op, {test.operand, lanes}, test.result);
    }
  }
  EXPECT_NE(runtime::assembly(program.source(), machine.target).find("vscalefps"), std::string::npos);
  for (const std::string& compiler : other_compilers()) {
    run_compiler(compiler, program.source(), "-march=x86-64-v4 -fsyntax-only");
  }
}

// Here nearly all of an angle cancels, so an error in pi shows most.
TEST(MathFunctions, ReduceAnglesNextToEveryMultipleOfHalfPi) {
  Values angles;
  for (int multiple = 0; multiple < 96 * 1024; ++multiple) {
    angles.push_back(Literal::from_double(DType::f32, multiple * std::numbers::pi / 2));
  }
  for (const Machine& machine : jit_machines()) {
    Program program(machine);
    program.add_elementwise(Op::tan, {DType::f32, 16}, DType::f32);
    expect_right({Op::tan, DType::f32, DType::f32}, 16, {angles}, run(program, 0, {angles}, DType::f32),
                 false);
  }
}

// 64-bit integers pass through floats only if no lane is large, which mixed values seldom allow.
TEST_P(Elementwise, WholeVectorsOfSmallValues) {
  const auto cases = cases_where([](const Case& test) {
    const auto is_long = [](DType dtype) { return dtype == DType::i64 || dtype == DType::u64; };
    const auto is_real = [](DType dtype) { return dtype == DType::f32 || dtype == DType::f64; };
    if (test.op == Op::floor_divide) return is_long(test.operand);
    return test.op == Op::cast && ((is_long(test.operand) && is_real(test.result)) ||
                                   (is_real(test.operand) && is_long(test.result)));
  });
  Program program(GetParam());
  for (const Case& test : cases) program.add_elementwise(test.op, {test.operand, 4}, test.result);
  for (int function = 0; const Case& test : cases) {
    std::mt19937_64 random(function);
    std::vector<Values> operands(ir::info(test.op).arity);
    for (Values& values : operands) {
      for (int i = 0; i < 64 * 64; ++i) {
        const auto bits = static_cast<std::int64_t>(random() >> (i / 4 % 2));
        const double value = std::ldexp(static_cast<double>(bits), -(i / 64));
        values.push_back(Literal::from_double(test.operand, value));
      }
    }
    expect_right(test, 4, operands, run(program, function++, operands, test.result), false);
  }
}

INSTANTIATE_TEST_SUITE_P(, Elementwise, testing::ValuesIn(machines()));

}  // namespace
}  // namespace tenweld::prelude_tests
