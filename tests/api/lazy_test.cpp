#include <thread>

#include "api/core/size_pattern.h"
#include "tests/api/support.h"

namespace tenweld::test {
namespace {

TEST(Lazy, NothingRunsUntilAValueIsRead) {
  const CompileCounter compiles;
  const Tensor y = exp(counting({3})) * 2;
  EXPECT_FALSE(y.is_evaluated());
  EXPECT_THAT(graph_text(y), HasSubstr("exp"));
  EXPECT_THAT(graph_dot(y), HasSubstr("digraph"));
  EXPECT_EQ(compiles.count(), 0);
  EXPECT_NEAR(values(y)[1], 2 * std::exp(1), 1e-6);
  EXPECT_TRUE(y.is_evaluated());
}

TEST(Lazy, ViewsOfStoredValuesNeedNoKernel) {
  const CompileCounter compiles;
  const Tensor x = counting({3, 4});
  EXPECT_THAT(values(transpose(x)(Slice{end, end, -2}, newaxis, Slice{1, end})), Near({7, 11, 5, 9}));
  EXPECT_THAT(values(sliding_window(broadcast_to(x[1], {2, 4}), 2, 1, 1, 2)), Near({4, 6, 5, 7, 4, 6, 5, 7}));
  EXPECT_EQ(x[2].memory().data, static_cast<const float*>(x.memory().data) + 8);
  EXPECT_EQ(compiles.count(), 0);
  EXPECT_THAT(values(flatten(transpose(x))[Slice{0, 4}]), Near({0, 4, 8, 1}));
}

TEST(Lazy, AResultKeepsTheAxisOrderOfItsOperands) {
  using Strides = std::vector<std::int64_t>;
  const Tensor x = transpose(counting({2, 3}));
  const Tensor sum = x + x[0];
  const Tensor stacked = stack({x, -x}, 1);
  const Tensor padded = pad(x, {{0, 0}, {1, 0}});
  const Tensor mixed = x + counting({3, 2});
  eval({sum, stacked, padded, mixed});
  EXPECT_EQ(sum.memory().strides, (Strides{1, 3}));
  EXPECT_EQ(stacked.memory().strides, (Strides{1, 6, 3}));
  EXPECT_EQ(padded.memory().strides, (Strides{1, 3}));
  EXPECT_EQ(mixed.memory().strides, (Strides{2, 1}));
  EXPECT_EQ(contiguous(x + 1).memory().strides, (Strides{2, 1}));
  EXPECT_THAT(values(sum), Near({0, 6, 1, 7, 2, 8}));
  EXPECT_THAT(values(stacked), Near({0, 3, 0, -3, 1, 4, -1, -4, 2, 5, -2, -5}));
  EXPECT_THAT(values(padded), Near({0, 0, 3, 0, 1, 4, 0, 2, 5}));
  EXPECT_THAT(values(mixed), Near({0, 4, 3, 7, 6, 10}));

  const Tensor large = transpose(counting({30, 40})) * 2;
  eval(large);
  EXPECT_EQ(values(large)[1], 80);
}

TEST(Lazy, ChangingScalarsAndSizesCostAHandfulOfCompiles) {
  const CompileCounter compiles;
  for (int step = 0; step < 10'000; ++step) {
    const int rows = 1 + step % 37;
    const int columns = 2 + step % 11;
    const Tensor flat = pad(flatten(counting({rows, columns}) + step), {{step % 3 + 1, 0}}, 1);
    const int count = rows * columns;
    ASSERT_EQ(sum(flat).item<int>(), count * (count - 1) / 2 + count * step + step % 3 + 1)
        << "step " << step;
  }
  EXPECT_LE(compiles.count(), 10);
}

TEST(Lazy, ALoopThatReadsAtEachStepDoesNotStartOver) {
  const CompileCounter compiles;
  Tensor x = counting({4});
  for (int step = 1; step <= 200; ++step) {
    x = x + 1;
    ASSERT_EQ(max(x).item<int>(), 3 + step);
  }
  EXPECT_LE(compiles.count(), 3);
}

TEST(Lazy, ALongChainIsEvaluatedInPieces) {
  const CompileCounter compiles;
  Tensor x = zeros({3}, i64);
  for (int step = 0; step < 100'000; ++step) x = (x + step) ^ 5 ^ 5;
  EXPECT_THAT(values(x), Near(Values(3, 4'999'950'000)));
  EXPECT_LE(compiles.count(), 10);
}

TEST(Lazy, ALongChainIsFreedWithoutRecursion) {
  const auto f = compile(
      [](Tensor x) {
        Tensor dropped = x;
        for (int step = 0; step < 300'000; ++step) dropped = -dropped;
        return x;
      },
      Spec{f32, {1}});
  EXPECT_THAT(values(f(ones({1}))), Near({1}));
}

TEST(Lazy, SharedSubexpressionsAreVisitedOnce) {
  Tensor x = ones({32}, i64);
  eval(x);
  for (int round = 0; round < 30; ++round) x = x[Slice{1, end}] + x[Slice{end, -1}];
  EXPECT_THAT(values(x), Near({1 << 30, 1 << 30}));
}

TEST(Lazy, APendingGraphDoesNotHoardItsInputs) {
  const std::vector<float> block(2 << 20, 1);
  clear_caches();
  Tensor total = tensor(block);
  for (int step = 1; step < 40; ++step) total += tensor(block);
  EXPECT_EQ(total[7].item<float>(), 40);
  EXPECT_LT(statistics().peak_bytes, 100 << 20);
}

TEST(Lazy, AnUpdateTakesOverMemoryThatNothingElseCanRead) {
  Tensor x = counting({100, 100});
  const void* const address = x.memory().data;
  x = update(x, 3, -1);
  const bool plans_memory = default_options().disabled_passes.empty();
  EXPECT_TRUE(x.memory().data == address || !plans_memory);

  const Tensor pending_reader = x[4] + 0;
  x = update(x, 4, -1);
  eval(x);
  EXPECT_EQ(values(pending_reader)[0], 400);
  const Tensor halfway = update(x, 5, -1);
  x = update(halfway, 6, -1);
  eval(x);
  EXPECT_EQ(values(halfway)[600], 600);
  EXPECT_THAT(values(x(Slice{2, 8}, 0)), Near({200, -1, -1, -1, -1, 700}));
}

TEST(Lazy, ALoopOfUpdatesSharesItsKernels) {
  const CompileCounter compiles;
  const std::int64_t kernels = statistics().kernels_loaded;
  const Variable rows(counting({3000, 2}));
  for (int row = 0; row < 3000; ++row) rows.assign(update(rows, row, -row));
  EXPECT_EQ(sum(rows).item<int>(), -3000 * 2999);
  EXPECT_LE(compiles.count(), 6);
  EXPECT_LE(statistics().kernels_loaded - kernels, 20);
}

TEST(Lazy, ThreadsMayReadOneTensor) {
  for (int round = 0; round < 200; ++round) {
    const Tensor shared = counting({8}) * round;
    std::vector<std::jthread> readers;
    for (int reader = 0; reader < 3; ++reader) {
      readers.emplace_back([&] {
        EXPECT_EQ(sum(shared).item<int>(), 28 * round);
        EXPECT_EQ(values(shared)[1], round);
      });
    }
  }
}

TEST(Lazy, BorrowedMemoryKeepsItsOwnerAndItsStrides) {
  auto owner = std::make_shared<std::vector<float>>(std::vector<float>{0, 1, 2, 3, 4, 5});
  const std::weak_ptr<void> watcher = owner;
  const std::array<std::int64_t, 2> shape{3, 2};
  const std::array<std::int64_t, 2> strides{-1, 3};
  const Tensor y = borrow({owner->data() + 2, f32, shape, strides}, Sharing::read_only, owner) * 2;
  owner.reset();
  EXPECT_FALSE(watcher.expired());
  EXPECT_THAT(values(y), Near({4, 10, 2, 8, 0, 6}));
  EXPECT_TRUE(watcher.expired());
}

TEST(Lazy, Prints) {
  EXPECT_EQ(fmt::format("{}", tensor<float>({1, -2.5, NAN, 40}, {2, 2})), "[[   1, -2.5],\n [ nan,   40]]");
  EXPECT_EQ(fmt::format("{}", counting({2000})), "[   0,    1,    2, ..., 1997, 1998, 1999]");
  EXPECT_EQ(fmt::format("{} {} {}", Tensor(true), zeros({0, 2}), Shape{2 * Dim("n") + 1, 3}),
            "true [] [2 * n + 1, 3]");
}

TEST(SizePattern, FindsHowSizesAreRelated) {
  const std::vector<detail::Sizes> samples{{3, 5, 15, 64, 192, 7, 8}, {7, 13, 91, 64, 448, 15, 20}};
  const detail::SizePattern pattern(samples);
  EXPECT_EQ(ir::to_string(pattern.expressions()), "[n0, n1, n0 * n1, 64, 64 * n0, n1 + 2, n0 + n1]");
  EXPECT_TRUE(pattern.matches({2, 0, 0, 64, 128, 2, 2}));
  EXPECT_FALSE(pattern.matches({2, 0, 0, 64, 129, 2, 2}));
  EXPECT_FALSE(pattern.matches({2, -1, -2, 64, 128, 1, 1}));
}

}  // namespace
}  // namespace tenweld::test
