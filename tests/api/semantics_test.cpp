// The rules that hold however a program is fused. Operands are stored, so that kernels compute the results.
#include <cfenv>

#include "tests/api/support.h"

namespace tenweld::test {
namespace {

TEST(Semantics, ValuesFollowTheRules) {
  const auto f = [](std::initializer_list<float> list) { return tensor<float>(list); };
  const auto i = [](std::initializer_list<std::int32_t> list) { return tensor<std::int32_t>(list); };
  const Tensor byte = tensor<std::uint8_t>({128});
  const Tensor with_nan = f({NAN, 1});
  const Tensor five = counting({5});
  const Tensor table = counting({3, 2}) + 1;
  const Tensor half = f({2048}).astype(f16);
  struct Rule {
    std::string_view name;
    Tensor result;
    Values expected;
    double tolerance = 0;
  };
  const std::vector<Rule> rules{
      {"integers wrap after every op", (byte + byte).astype(i16), {0}},
      {"division floors", floor_divide(i({-7, 5, INT32_MIN}), i({2, 0, -1})), {-4, 0, INT32_MIN}},
      {"a remainder has the divisor's sign", i({-7, 5}) % i({2, 0}), {1, 0}},
      {"a shift by the width is defined", tensor<std::uint32_t>({1}) << 32, {0}},
      {"float to integer saturates", f({NAN, 3e9, -1.5}).astype(i32), {0, 2147483647, -1}},
      {"a cast rounds", f({1.0F / 7}).astype(f16).astype(f32), {0.142822265625}},
      {"every op rounds to its type", half + 1 + 1, {2048}},
      {"sums of f16 accumulate in f32", sum(concat({half, ones({4}, f16)})), {2052}},
      {"NaN passes through maximum", maximum(with_nan, flip(with_nan)), {NAN, NAN}},
      {"NaN passes through minimum", minimum(with_nan, flip(with_nan)), {NAN, NAN}},
      {"NaN passes through relu and clip", concat({relu(with_nan), clip(with_nan, 2, 3)}), {NAN, 1, NAN, 2}},
      {"NaN passes through max and min", stack({max(with_nan), min(with_nan)}), {NAN, NAN}},
      {"the first NaN wins argmax", argmax(f({4.6, NAN, NAN})), {1}},
      {"argmax counts logical positions", argmax(flip(f({7, 1, 7, 0}))), {1}},
      {"there is no fast-math", isnan(zeros({1}) / zeros({1})), {1}},
      {"signed zero is kept", 1 / (f({-0.0F, -0.0F}) + f({-0.0F, 0})), {-INFINITY, INFINITY}},
      {"subnormals are kept", f({0x1p-126}) * 0.25, {0x1p-128}},
      {"a recomputed value has the same bits", softmax(f({0.1, 0.7, 0.3}) * 1e12), {0, 1, 0}},
      {"variance is centred", layer_norm(five[Slice{0, 4}] + 40000), {-1.342, -0.447, 0.447, 1.342}, 1e-3},
      {"sin reduces a large argument", sin(f({1e9})), {0.5458434}, 3e-7},
      {"pow takes a negative base", concat({pow(f({-2}), 3), pow(f({-2}), f({3}))}), {-8, -8}},
      {"padding selects after the producer ran", sum(pad(f({1, 3}) / f({2, 4}), {{1, 0}})), {1.25}},
      {"a fully masked row is zero",
       attention(ones({2, 2}), ones({3, 2}), table, tensor<bool>({false, true}, {2, 1})),
       {0, 0, 3, 4},
       1e-6},
      {"empty tensors work", matmul(zeros({2, 0}), zeros({0, 2})), {0, 0, 0, 0}},
      {"take wraps", take(five, i({-1})), {4}},
      {"a one-hot sum is not a gather", sum(where(expand_dims(arange(3), 1) == i({7}), table, 0), 0), {0, 0}},
      {"updates read old values", update(five, Slice{1, end}, five[Slice{end, -1}]), {0, 0, 1, 2, 3}},
      {"an update leaves its operand alone", five, {0, 1, 2, 3, 4}}};
  std::vector<Tensor> results;
  for (const Rule& rule : rules) results.push_back(rule.result);
  eval(results);
  for (const Rule& rule : rules)
    EXPECT_THAT(values(rule.result), Near(rule.expected, rule.tolerance)) << rule.name;
}

TEST(Semantics, SumsAreBlocked) { EXPECT_NEAR(sum(full({100'000'000}, 0.1F)).item<double>(), 1e7, 10); }

TEST(Semantics, TheCallersFloatModeNeitherChangesNorMatters) {
  constexpr unsigned flush_subnormals = 0x8040;
  const Tensor x = tensor<float>({0x1p-126, 1});
  const unsigned saved = __builtin_ia32_stmxcsr();
  std::fesetround(FE_DOWNWARD);
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_subnormals);
  const unsigned chosen = __builtin_ia32_stmxcsr() >> 6;
  const Tensor y = x * 0.1;
  eval(y);
  const unsigned after = __builtin_ia32_stmxcsr() >> 6;
  std::fesetround(FE_TONEAREST);
  __builtin_ia32_ldmxcsr(saved);
  EXPECT_EQ(after, chosen);
  EXPECT_THAT(values(y), Near({0x1p-126F * 0.1F, 0.1F}));
}

TEST(Semantics, SizesAndOffsetsAre64Bit) {
  // Pages that are only read take no memory.
  constexpr std::int64_t width = (std::int64_t{1} << 30) + 64;
  const std::shared_ptr<std::uint8_t> bytes(static_cast<std::uint8_t*>(std::calloc(2, width)), std::free);
  ASSERT_NE(bytes, nullptr);
  bytes.get()[5] = 3;
  bytes.get()[2 * width - 1] = 9;
  EXPECT_THAT(values(max(borrow(bytes.get(), {2, width}), 1)), Near({3, 9}));
}

TEST(Semantics, AnIndexOutOfRangeThrows) {
  const auto at = [](std::int64_t position) { return tensor<std::int64_t>({position}); };
  EXPECT_ERROR(IndexError, "2", values(take(ones({2}), at(2))));
  EXPECT_ERROR(IndexError, "-3", values(take(ones({2}), at(-3))));
  EXPECT_ERROR(IndexError, "-2", values(embedding(counting({3, 2}), at(-2))));
  EXPECT_ERROR(IndexError, "3", values(update(counting({3}), at(3), 1)));
  EXPECT_THROW(values(take(zeros({0}), at(0))), IndexError);
}

TEST(Semantics, OnlyBorrowingShares) {
  std::vector<float> buffer{1, 2};
  const Tensor copied = tensor(buffer) + 1;
  const Tensor shared = borrow(buffer.data(), {2});
  const Variable variable(shared);
  const Function frozen = compile([&] { return shared + 1; });
  buffer = {0, 0};
  EXPECT_THAT(values(copied), Near({2, 3}));
  EXPECT_THAT(values(variable), Near({1, 2}));
  EXPECT_THAT(values(frozen()), Near({2, 3}));
  EXPECT_THAT(values(shared), Near({0, 0}));
}

TEST(Semantics, WhatCannotFitIsRefusedWithTheFigure) {
  EXPECT_ERROR(MemoryError, "[1048576, 1048576, 64]", values(ones({1 << 20, 1 << 20, 64})));
  EXPECT_ERROR(ShapeError, "[4294967296, 4294967296] overflows", zeros({1LL << 32, 1LL << 32}));
  EXPECT_ERROR(ShapeError, "17 axes; the limit is 16", zeros(Shape(17, 1)));
}

TEST(Semantics, NamesStayText) {
  const Dim rows{"*/ x; /*\n#error"};
  const Function f = compile([](const Tensor& x) { return x + x.shape(0); }, Spec{f32, {rows}, "*/ \"<b>\\"});
  EXPECT_THAT(values(f(counting({2}))), Near({2, 3}));
  EXPECT_THAT(f.graph_dot(), HasSubstr(R"(\"<b>\\)"));
}

}  // namespace
}  // namespace tenweld::test
