// What the simplifier must achieve for loops to be free of division.
#include "ir/index.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace tenweld::ir {

void PrintTo(const Index& index, std::ostream* out) { *out << to_string(index); }

namespace {

Index size(const char* name) { return Index(make_symbol(name)); }
Index axis(const Index& extent) { return Index(make_axis("i", extent)); }

Shape axes_of(const Shape& shape) {
  Shape axes;
  for (const Index& extent : shape) axes.push_back(axis(extent));
  return axes;
}

Index flatten(const Shape& position, const Shape& shape) {
  Index flat = 0;
  for (std::size_t at = 0; at < shape.size(); ++at) flat = flat * shape[at] + position[at];
  return recombine(flat);
}

Shape unflatten(const Index& flat, const Shape& shape) {
  Shape position(shape.size());
  Index stride = 1;
  for (std::size_t at = shape.size(); at-- > 0;) {
    position[at] = mod(floor_div(flat, stride), shape[at]);
    stride = stride * shape[at];
  }
  return position;
}

TEST(Index, SumsAreCanonical) {
  const Index n = size("n");
  const Index m = size("m");
  EXPECT_EQ((n + m) * (n - m), n * n - m * m);
  EXPECT_EQ((n + 1 - n).constant(), 1);
  EXPECT_EQ((n * m + 2).hash(), (2 + m * n).hash());
  EXPECT_EQ(min(n, m), min(m, n));
  EXPECT_NE(n, size("n"));
}

TEST(Index, DividesARowMajorOffsetByASymbol) {
  for (const Index& n : {size("n"), size("n") + 2, size("a") * size("b"), 3 * size("n"), Index(7)}) {
    const Index i = axis(size("m"));
    const Index j = axis(n);
    EXPECT_EQ(floor_div(i * n + j, n), i);
    EXPECT_EQ(mod(i * n + j, n), j);
  }
}

TEST(Index, ALaneDoesNotLeaveItsBlock) {
  const Index t = axis(size("n"));
  const Index lane = axis(16);
  EXPECT_EQ(floor_div(32 * t + 16 + lane, 32), t);
  EXPECT_EQ(mod(32 * t + 16 + lane, 32), 16 + lane);
  EXPECT_EQ(floor_div(16 * t + lane, 64), floor_div(t, 4));
  EXPECT_EQ(mod(16 * t + lane, 64), 16 * mod(t, 4) + lane);
}

TEST(Index, AReshapeThereAndBackIsTheIdentity) {
  const Index b = size("b");
  const Index s = size("s");
  const Index h = size("h");
  const std::vector<std::pair<Shape, Shape>> reshapes{{{b, s, h}, {b * s, h}},
                                                      {{b * s, h}, {b, s, h}},
                                                      {{b, s, h}, {b * s * h}},
                                                      {{b * s * h}, {b, s, h}},
                                                      {{b, s, 768}, {b, s, 12, 64}},
                                                      {{b, s, 12, 64}, {b * s, 768}},
                                                      {{4, 6}, {3, 8}},
                                                      {{2, 3, 4, 5}, {5, 4, 3, 2}},
                                                      {{b, s}, {s, b}},
                                                      {{b, s + 1, 4}, {b * (s + 1), 4}}};
  for (const auto& [shape, other] : reshapes) {
    const Shape position = axes_of(shape);
    const Shape there = unflatten(flatten(position, shape), other);
    EXPECT_EQ(unflatten(flatten(there, other), shape), position)
        << to_string(shape) << " through " << to_string(there);
  }
}

TEST(Index, ProvesBoundsThroughSymbolicExtents) {
  const Index n = size("n");
  const Index m = size("m");
  EXPECT_TRUE(provably_less_equal(axis(m) * n + axis(n) + 1, m * n));
  EXPECT_TRUE(provably_less_equal(16 * axis(floor_div(n, 16)) + 16, n));
  EXPECT_TRUE(provably_less_equal(16 * axis(ceil_div(n, 16)) + 1, n));
  EXPECT_TRUE(provably_less_equal(n, round_up(n, 64)));
  EXPECT_FALSE(provably_less_equal(16 * axis(ceil_div(n, 16)) + 16, n));
  EXPECT_FALSE(provably_less_equal(1, n));
}

TEST(Index, TileCountsAreZeroForAnEmptyAxis) {
  const Symbol n = make_symbol("n");
  const auto when_empty = [](const Index& index) { return evaluate(index, [](const Symbol&) { return 0; }); };
  EXPECT_EQ(when_empty(ceil_div(Index(n), 16)), 0);
  EXPECT_EQ(when_empty(round_up(3 * Index(n), 64)), 0);
  EXPECT_EQ(when_empty(floor_div(12, Index(n))), 0);
  EXPECT_EQ(when_empty(mod(12, Index(n))), 0);
}

TEST(Index, FindsStrides) {
  const Index n = size("n");
  const Symbol i = make_axis("i", size("m"));
  EXPECT_EQ(stride_along(Index(i) * (n + 2) + axis(n), i), n + 2);
  EXPECT_EQ(stride_along(n, i), Index(0));
  EXPECT_FALSE(stride_along(floor_div(Index(i), 2), i));
  EXPECT_FALSE(stride_along(Index(i) * Index(i), i));
}

TEST(Index, OverflowIsAnError) {
  EXPECT_THROW(Index(std::int64_t{1} << 40) * (std::int64_t{1} << 40), std::overflow_error);
  const Index n = size("n");
  EXPECT_THROW(evaluate(n * n, [](const Symbol&) { return largest_extent; }), std::overflow_error);
}

TEST(Index, AProofThatOverflowsIsNoError) {
  const Index huge = std::int64_t{1} << 40;
  EXPECT_FALSE(provably_less_equal(floor_div(size("n"), huge), huge * size("m")));
}

TEST(Index, Prints) {
  const Index n = size("n");
  EXPECT_EQ(to_string(Shape{0, 1 - n, 2 * n * n - 3, floor_div(n + 1, 2)}),
            "[0, -n + 1, 2 * n * n - 3, ((n + 1) // 2)]");
}

}  // namespace
}  // namespace tenweld::ir
