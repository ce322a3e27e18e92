#include <fmt/core.h>
#include <gmock/gmock.h>

#include "runtime/cpu.h"
#include "tests/prelude/support/program.h"
#include "tests/prelude/support/values.h"

namespace tenweld::prelude_tests {
namespace {

using ir::DType;
using ir::Op;
using testing::HasSubstr;
using testing::Not;

ir::Target avx512(const std::string& cpu) {
  ir::Target target = ir::portable_targets().back();
  target.name = cpu;
  return target;
}

std::size_t occurrences(const std::string& text, const std::string& word) {
  std::size_t count = 0;
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST(Assembly, IntelTargetsUseWholeRegisters) {
  for (const std::string cpu : {"x86-64-v4", "skylake-avx512", "sapphirerapids"}) {
    Program program({cpu, avx512(cpu)});
    program.add_elementwise(Op::add, {DType::f32, 16}, DType::f32);
    program.add_elementwise(Op::tanh, {DType::f32, 16}, DType::f32);
    const std::string assembly = runtime::assembly(program.source(), avx512(cpu));
    EXPECT_THAT(assembly, HasSubstr("zmm")) << cpu;
    EXPECT_THAT(assembly, Not(HasSubstr("ymm"))) << cpu;
  }
}

TEST(Assembly, SineAndCosineOfOneAngleShareTheirArithmetic) {
  for (const ir::Target& target : ir::portable_targets().subspan(1)) {
    const auto multiplications = [&](const std::vector<Op>& ops) {
      Program program({target.name, target});
      compiler::Prelude& prelude = program.prelude();
      const compiler::VectorType type{DType::f32, target.vector_bytes / 4};
      const std::vector<std::string> operands{"x"};
      std::string body = fmt::format("const {} x = {}(a);", prelude.type(type), prelude.helper("load", type));
      for (const Op op : ops) {
        body += fmt::format("{}(to += n, {});", prelude.helper("store", type),
                            prelude.apply(op, type, type.dtype, operands));
      }
      program.add(DType::f32, {DType::f32}, body);
      const std::string assembly = runtime::assembly(program.source(), target);
      return occurrences(assembly, "vfm") + occurrences(assembly, "vfnm") + occurrences(assembly, "vmulps");
    };
    EXPECT_EQ(multiplications({Op::sin, Op::cos}), multiplications({Op::sin})) << target.name;
  }
}

// These run only where the native target has the instructions, but must compile anywhere.
TEST(DotInstructions, AddTheProductsOfEachLane) {
  ir::Target target = avx512("sapphirerapids");
  const ir::Target& native = runtime::native_target();
  const bool can_run = native.has_bf16_dot && native.has_int8_dot;
  if (can_run) target = native;
  target.has_bf16_dot = target.has_int8_dot = true;
  Program program({target.name, target});
  compiler::Prelude& prelude = program.prelude();
  const std::vector<int> widths{1, 4, 8, 16, 32};
  for (const int lanes : widths) {
    for (const auto& [name, dtype] :
         {std::pair("dot_bf16", DType::f32), std::pair("dot_u8_i8", DType::i32)}) {
      program.add(
          dtype, {DType::u32, DType::u32},
          fmt::format("{0}(to, {1}({2}(to), {3}(a), {3}(b)));", prelude.helper("store", {dtype, lanes}),
                      prelude.helper(name, {dtype, lanes}), prelude.helper("load", {dtype, lanes}),
                      prelude.helper("load", {DType::u32, lanes})));
    }
  }
  const std::string assembly = runtime::assembly(program.source(), target);
  EXPECT_THAT(assembly, HasSubstr("vdpbf16ps"));
  EXPECT_THAT(assembly, HasSubstr("vpdpbusd"));
  for (const std::string& compiler : other_compilers()) {
    run_compiler(compiler, program.source(), "-march=sapphirerapids -S -o /dev/null");
  }
  if (!can_run) return;

  for (int function = 0; const int lanes : widths) {
    const auto products = [&](DType sum, DType left, DType right) {
      Values a;
      Values b;
      std::vector<double> totals(lanes, 5);
      const int per_lane = 4 / ir::size_of(left);
      for (int i = 0; i < lanes * per_lane; ++i) {
        a.push_back(ir::Literal::from_integer(left, 255 - i));
        b.push_back(ir::Literal::from_integer(right, i - 128));
        totals[i / per_lane] += (255 - i) * (i - 128);
      }
      Bytes result = to_bytes(Values(lanes, ir::Literal::from_integer(sum, 5)));
      program.call(function++, {result.data(), to_bytes(a).data(), to_bytes(b).data()});
      for (int lane = 0; lane < lanes; ++lane) {
        EXPECT_EQ(from_bytes(sum, result.data(), lanes)[lane].as_double(), totals[lane]) << lanes << " lanes";
      }
    };
    products(DType::f32, DType::bf16, DType::bf16);
    products(DType::i32, DType::u8, DType::i8);
  }
}

}  // namespace
}  // namespace tenweld::prelude_tests
