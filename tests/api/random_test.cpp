#include <algorithm>
#include <numeric>

#include "tests/api/support.h"

namespace tenweld::test {
namespace {

// Salmon et al.'s known answers for Threefry-2x32 with 20 rounds.
TEST(Random, ThreefryGivesTheKnownAnswers) {
  const auto words = [](std::uint32_t third) { return tensor<std::uint32_t>({0, 0xffffffff, third}); };
  const auto [first, second] =
      threefry(words(0x13198a2e), words(0x03707344), words(0x243f6a88), words(0x85a308d3));
  eval({first, second});
  EXPECT_THAT(values(first), Near({0x6b200159, 0x1cb996fc, 0xc4923a9c}));
  EXPECT_THAT(values(second), Near({0x99ba4efe, 0xbb002be7, 0x483df7a0}));
}

struct Distribution {
  std::function<double(double)> cdf;
  std::array<double, 8> moments;  // from the first on
};

// Each bound is passed by chance once in 100,000 seeds or fewer.
void expect_follows(Values samples, const Distribution& distribution) {
  const auto count = static_cast<double>(samples.size());
  const auto& moments = distribution.moments;
  for (int order = 1; order <= 4; ++order) {
    double total = 0;
    for (const double sample : samples) total += std::pow(sample, order);
    const double error = std::sqrt((moments[2 * order - 1] - std::pow(moments[order - 1], 2)) / count);
    EXPECT_NEAR(total / count, moments[order - 1], 4.5 * error) << "moment " << order;
  }
  for (double& sample : samples) sample = distribution.cdf(sample) - 0.5;
  // At a lag of 16, two samples come from one block.
  for (const int lag : {1, 16}) {
    const double covariance =
        std::inner_product(samples.begin() + lag, samples.end(), samples.begin(), 0.0) / count;
    EXPECT_NEAR(12 * covariance, 0, 4.5 / std::sqrt(count)) << "lag " << lag;
  }
  std::ranges::sort(samples);
  double distance = 0;
  for (std::size_t at = 0; at < samples.size(); ++at) {
    distance = std::max(distance, std::abs(samples[at] + 0.5 - (static_cast<double>(at) + 0.5) / count));
  }
  EXPECT_LT(distance * std::sqrt(count), 2.5) << "Kolmogorov-Smirnov";
}

TEST(Random, SamplesPassMomentAndKolmogorovSmirnovTests) {
  const Distribution uniform{[](double x) { return x; },
                             {1. / 2, 1. / 3, 1. / 4, 1. / 5, 1. / 6, 1. / 7, 1. / 8, 1. / 9}};
  const Distribution normal{[](double x) { return std::erfc(-x / std::sqrt(2)) / 2; },
                            {0, 1, 0, 3, 0, 15, 0, 105}};
  const Shape shape{200'001};
  seed(1);
  for (const DType dtype : {f32, f64}) {
    expect_follows(values(rand(shape, dtype)), uniform);
    expect_follows(values(randn(shape, dtype)), normal);
  }
  constexpr std::int64_t huge = std::int64_t{3} << 61;
  expect_follows(values(randint(-huge, huge, shape).astype(f64) / (2.0 * huge) + 0.5), uniform);
}

TEST(Random, SamplesStayInRange) {
  seed(2);
  const Shape shape{1 << 25};
  const std::vector<Tensor> checks{max(rand(shape)) < 1, max(rand({1 << 16}, f16)) < 1,
                                   max(rand({1 << 16}, bf16)) < 1, max(abs(randn(shape))) < 7};
  eval(checks);
  for (const Tensor& check : checks) EXPECT_TRUE(check.item<bool>());
}

TEST(Random, DiscreteDrawsHaveTheirFrequencies) {
  seed(3);
  constexpr int count = 40'000;
  const auto frequencies = [](const Tensor& draws) {
    Values shares(3);
    for (const int draw : draws.to_vector<int>()) shares.at(draw) += 1.0 / count;
    return shares;
  };
  const Tensor logits = broadcast_to(log(tensor<float>({0.7, 0, 0.3})), {count, 3});
  EXPECT_THAT(frequencies(randint(-1, 2, {count}, i8) + 1), Near({1. / 3, 1. / 3, 1. / 3}, 0.011));
  EXPECT_THAT(frequencies(bernoulli(0.2, {count})), Near({0.8, 0.2, 0}, 0.011));
  EXPECT_THAT(frequencies(categorical(logits)), Near({0.7, 0, 0.3}, 0.011));
  EXPECT_THAT(frequencies(dropout(full({count}, 1.5), 0.25)), Near({0.25, 0, 0.75}, 0.011));
  const Values shuffled = values(permutation(50));
  EXPECT_FALSE(std::ranges::is_sorted(shuffled));
  EXPECT_THAT(shuffled, testing::UnorderedElementsAreArray(values(counting({50}))));
  EXPECT_ERROR(ValueError, "must fit u8", randint(0, 257, {1}, u8));
}

TEST(Random, AValueDependsOnlyOnSeedDrawAndPosition) {
  seed(4);
  const Values first = values(rand({40}));
  const Values second = values(rand({40}));
  EXPECT_NE(first, second);

  seed(4);
  const Values rows = values(ones({5, 5}) * rand({5}));
  for (std::size_t at = 0; at < rows.size(); ++at) EXPECT_EQ(rows[at], first[at % 5]);

  seed(4);
  EXPECT_EQ(values(rand({100'000})[Slice{0, 40}]), first);

  const Generator own(4);
  const Function f = compile([&](const Dim& count) { return rand({count, 4}, f32, own); }, Dim("count"));
  EXPECT_EQ(values(f(10)), first);
  EXPECT_EQ(values(f(10)), second);
  own.reset(4, 1);
  EXPECT_EQ(values(f(1)), Values(second.begin(), second.begin() + 4));
}

TEST(Random, ACapturedDrawIsFrozen) {
  Tensor noise = randn({10'000});
  const Function f = compile([&] { return noise; });
  const Values first = values(f());
  EXPECT_EQ(values(f()), first);
  EXPECT_EQ(values(noise), first);
}

}  // namespace
}  // namespace tenweld::test
