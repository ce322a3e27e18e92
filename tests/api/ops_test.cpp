#include <numeric>

#include "tests/api/op_cases.h"
#include "tests/api/support.h"

namespace tenweld::test {

Tensor Operands::wave(const Shape& shape, double phase) const {
  return tabulate(shape, f64, [&](double k) { return std::sin(1.7 * std::pow(k, 1.1) + phase); }) +
         shift_ * tabulate(shape, f64, [&](double k) { return std::cos(2.9 * k * phase + 1); });
}

Tensor Operands::ints(const Shape& shape) {
  return tabulate(shape, i64, [](double k) { return std::fmod(7 * k + 3, 11) - 5; });
}

namespace {

using Table = std::vector<Case> (Operands::*)() const;

Tensor fingerprint_weights(const Shape& shape) {
  return tabulate(shape, f64, [](double k) { return std::cos(0.9 * k + 0.5); });
}

std::vector<Tensor> results_of(const std::vector<Case>& cases) {
  std::vector<Tensor> results;
  for (const Case& each : cases) results.push_back(each.result);
  return results;
}

Values fingerprints(Table table, double shift) {
  const std::vector<Tensor> results = results_of((Operands(tensor<double>({shift}, {})).*table)());
  eval(results);
  Values sums;
  for (const Tensor& result : results) {
    const Values weights = values(fingerprint_weights(result.shape()));
    const Values elements = values(result);
    sums.push_back(std::inner_product(elements.begin(), elements.end(), weights.begin(), 0.0));
  }
  return sums;
}

void check_values_and_gradients(Table table) {
  std::vector<Case> cases;
  const Vjp recorded =
      vjp([&](const std::vector<Tensor>& shift) { return results_of(cases = (Operands(shift[0]).*table)()); },
          {tensor<double>({0}, {})});
  std::vector<Tensor> slopes;
  for (std::size_t at = 0; at < cases.size(); ++at) {
    std::vector<Tensor> cotangents(cases.size());
    cotangents[at] = fingerprint_weights(cases[at].result.shape());
    slopes.push_back(recorded.pullback(cotangents).front());
  }
  eval(slopes);

  constexpr double step = 1e-7;
  const Values here = fingerprints(table, 0);
  const Values ahead = fingerprints(table, step);
  const Values behind = fingerprints(table, -step);
  for (std::size_t at = 0; at < cases.size(); ++at) {
    const auto& [expression, type, fingerprint, result] = cases[at];
    EXPECT_EQ(fmt::format("{}{}", result.dtype(), result.shape()), type) << expression;
    EXPECT_NEAR(here[at], fingerprint, 1e-10 * (1 + std::abs(fingerprint))) << expression;
    const double difference = (ahead[at] - behind[at]) / (2 * step);
    EXPECT_NEAR(slopes[at].item<double>(), difference, 1e-6 * (1 + std::abs(difference)))
        << "the gradient of " << expression;
  }
}

TEST(Ops, Elementwise) { check_values_and_gradients(&Operands::elementwise); }
TEST(Ops, Layout) { check_values_and_gradients(&Operands::layout); }
TEST(Ops, Indexing) { check_values_and_gradients(&Operands::indexing); }
TEST(Ops, Reduction) { check_values_and_gradients(&Operands::reduction); }
TEST(Ops, NeuralNetwork) { check_values_and_gradients(&Operands::nn); }
TEST(Ops, Convolution) { check_values_and_gradients(&Operands::convolution); }

TEST(Ops, Promote) {
  const auto of = [](DType dtype) { return zeros({2}, dtype); };
  const std::vector<std::pair<Tensor, DType>> cases{{of(i8) + of(u8), i16},
                                                    {of(u32) + of(i16), i64},
                                                    {of(u64) + of(i8), f64},
                                                    {of(i64) + of(f16), f16},
                                                    {of(f16) + of(bf16), f32},
                                                    {of(boolean) + of(u8), u8},
                                                    {of(u8) + 1, u8},
                                                    {of(bf16) * 0.5, bf16},
                                                    {of(i64) * 0.5, f32},
                                                    {of(boolean) + 1, i64},
                                                    {of(i32) / of(i32), f32},
                                                    {exp(of(i8)), f32},
                                                    {sum(of(i8)), i64},
                                                    {sum(of(f16)), f16},
                                                    {mean(of(i64)), f32},
                                                    {where(true, 1.0, 0), f32},
                                                    {full({2}, 1), i64},
                                                    {arange(0.5, 2), f32},
                                                    {relu(of(u8)), u8},
                                                    {matmul(of(bf16), of(bf16)), bf16},
                                                    {of(f16) * sqrt(Tensor(2) + 0.5), f16},
                                                    {of(f16) * Tensor(2).astype(f32), f32}};
  for (std::size_t at = 0; at < cases.size(); ++at)
    EXPECT_EQ(cases[at].first.dtype(), cases[at].second) << "case " << at;
  EXPECT_EQ(finfo(f16).max, 65504);
  EXPECT_EQ(finfo(bf16).eps, 0.0078125);
  EXPECT_EQ(finfo(f64).smallest_normal, std::numeric_limits<double>::min());
  EXPECT_EQ(iinfo(i16).min, -32768);
}

TEST(Ops, PlainScalarsKeepFullPrecision) {
  EXPECT_EQ((ones({}, f64) * (1 - sqrt(Tensor(0.1)))).item<double>(), 1 - std::sqrt(0.1));
}

TEST(Ops, SpecialValues) {
  const Tensor x = tensor<float>({NAN, -INFINITY, -0.0F, 1});
  const Tensor big = tensor<std::uint64_t>({(1ULL << 62) + 1, 1ULL << 63});
  const std::vector<std::pair<Tensor, Values>> cases{
      {isnan(x), {1, 0, 0, 0}},
      {isinf(x), {0, 1, 0, 0}},
      {isfinite(x), {0, 0, 1, 1}},
      {sign(x), {NAN, -1, 0, 1}},
      {copysign(2, x[Slice{1, end}]), {-2, -2, 2}},
      {nextafter(x, 0.5), {NAN, -std::numeric_limits<float>::max(), 0x1p-149, 1 - 0x1p-24}},
      {logaddexp(x, -INFINITY), {NAN, -INFINITY, 0, 1}},
      {logsumexp(full({2}, -INFINITY)), {-INFINITY}},
      {pow(x, 0), {1, 1, 1, 1}},
      {argsort(x, 0, true), {0, 3, 2, 1}},
      {searchsorted(sort(x), x), {3, 0, 1, 2}},
      {big == tensor<std::int64_t>({1LL << 62, INT64_MIN}), {0, 0}}};
  std::vector<Tensor> results;
  for (const auto& each : cases) results.push_back(each.first);
  eval(results);
  for (std::size_t at = 0; at < cases.size(); ++at)
    EXPECT_THAT(values(results[at]), Near(cases[at].second)) << "case " << at;
}

TEST(Ops, ErrorsNameTheOpAndTheCause) {
  const Tensor m = zeros({3, 4});
  EXPECT_ERROR(ShapeError, "add: the shapes [3, 4] and [3] don't broadcast", m + zeros({3}));
  EXPECT_ERROR(ShapeError, "matmul: got the shapes [3, 4] and [1, 2]", matmul(m, zeros({1, 2})));
  EXPECT_ERROR(ShapeError, "reshape: the shape [3, 4] can't become [5, -1]", reshape(m, {5, -1}));
  EXPECT_ERROR(ShapeError, "no size may be negative", reshape(m, {-1, -1}));
  EXPECT_ERROR(AxisError, "sum: axis 2 is out of range for rank 2", sum(m, 2));
  EXPECT_ERROR(ShapeError, "sum: axis -1 is named twice", sum(m, {1, -1}));
  EXPECT_ERROR(ShapeError, "max: axis 0 of [0] is empty", max(zeros({0})));
  EXPECT_ERROR(ShapeError, "concat: got the shapes [3, 4] and [3, 5]", concat({m, zeros({3, 5})}));
  EXPECT_ERROR(ShapeError, "split: the sizes [1, 1] must add up", split(m, 2));
  EXPECT_ERROR(ShapeError, "tensor: got 2 values for the shape [3]", tensor<float>({1, 2}, {3}));
  EXPECT_ERROR(ShapeError, "item: got the shape [3, 4]", m.item<float>());
  EXPECT_ERROR(ShapeError, "\"i\" doesn't fit the shape [3, 4]", einsum("i->i", m));
  EXPECT_ERROR(ShapeError, "the output's \"k\" must come from an operand", einsum("ij->k", m));
  EXPECT_ERROR(ShapeError, "conv1d: a kernel that spans 5 doesn't fit", conv1d(m[newaxis], zeros({1, 3, 5})));
  EXPECT_ERROR(ShapeError, "k's heads must divide q's",
               attention(zeros({3, 1, 1}), zeros({2, 1, 1}), zeros({2, 1, 1})));
  EXPECT_ERROR(ShapeError, "mse_loss: the shape [3] doesn't broadcast to [3, 1]",
               mse_loss(zeros({3, 1}), zeros({3})));
  EXPECT_ERROR(TypeError, "bitwise_and: got f32", m & m);
  EXPECT_ERROR(TypeError, "take: got f32 indices", take(m, m));
  EXPECT_ERROR(TypeError, "has no value", Tensor() + 1);
  EXPECT_ERROR(IndexError, "index: index -4 is out of range for axis 0 of [3, 4]", m[-4]);
  EXPECT_ERROR(IndexError, "index: got 3 indices for the shape [3, 4]", m(0, 0, 0));
  EXPECT_ERROR(ValueError, "add: the integer 300 is out of range for u8", zeros({1}, u8) + 300);
  EXPECT_ERROR(ValueError, "step must not be 0", m[Slice{0, 1, 0}]);
}

}  // namespace
}  // namespace tenweld::test
