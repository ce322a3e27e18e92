// The index simplifier against brute force: each random expression carries its plain value at many points.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

#include "ir/index.h"

namespace tenweld::ir {
namespace {

using Point = std::vector<std::int64_t>;    // a value for each symbol
using Value = std::optional<std::int64_t>;  // none where some divisor is not positive

struct Sample {
  Index index;
  std::string spelling;  // as built, before any simplification
  std::vector<Value> values;
};

std::int64_t floored(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(std::floor(static_cast<long double>(a) / static_cast<long double>(b)));
}

// Sizes, axes that they bound, and a growing pool of expressions over them.
class World {
 public:
  World(std::uint64_t seed, bool with_axes) : random_(seed) {
    const bool open_ended = below(2) == 0;
    const Index n = add_size("n", {0, open_ended ? largest_extent : 1 + below(6)});
    const Index m = add_size("m", {below(3), open_ended ? largest_extent : 2 + below(6)});
    add_size("p", below(4) == 0 ? Interval{} : Interval{-below(9), below(9)});
    if (with_axes) {
      const std::vector<Index> extents{n, m, n * m, n + 1, 2 * m, ceil_div(n, 4), min(n, m), 2, 3,
                                       4, 6, 8,     12,    32};
      for (const char* name : {"i", "j", "k"}) {
        divisors_.push_back(extents[below(std::ssize(extents))]);
        symbols_.push_back(make_axis(name, divisors_.back()));
      }
    }
    divisors_.insert(divisors_.end(), {n, m, n * m, 2 * n, m + 2, 2, 3, 4, 16});
    while (points_.size() < point_count) add_point();
    for (const Symbol& symbol : symbols_) pool_.push_back(leaf(Index(symbol)));
  }

  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(random_() % bound); }
  const Symbol& any_symbol() { return symbols_[below(std::ssize(symbols_))]; }
  const Sample& any() { return pool_[std::max(below(std::ssize(pool_)), below(std::ssize(pool_)))]; }
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }

  [[nodiscard]] std::size_t position_of(const Symbol& symbol) const {
    return std::ranges::find(symbols_, symbol) - symbols_.begin();
  }

  [[nodiscard]] std::int64_t at(const Index& index, const Point& point) const {
    return evaluate(index, [&](const Symbol& symbol) { return point[position_of(symbol)]; });
  }

  // Values stay small enough that the plain arithmetic can't overflow.
  Sample grow() {
    Sample sample = next();
    const bool small =
        std::ranges::all_of(sample.values, [](Value value) { return std::abs(value.value_or(0)) < 5000; });
    if (small && sample.spelling.size() < 300) pool_.push_back(sample);
    return sample;
  }

  Sample leaf(const Index& index) {
    Sample sample{index, "(" + to_string(index) + ")", {}};
    for (const Point& point : points_) sample.values.emplace_back(at(index, point));
    return sample;
  }

 private:
  static constexpr std::size_t point_count = 24;

  Index add_size(const char* name, Interval interval) {
    symbols_.push_back(make_symbol(name, interval));
    return Index(symbols_.back());
  }

  // The ends of a range find the most mistakes.
  std::int64_t within(std::int64_t low, std::int64_t high) {
    const std::int64_t choice = below(4);
    return choice == 0 ? low : choice == 1 ? high : low + below(high - low + 1);
  }

  void add_point() {
    Point point;
    for (const Symbol& symbol : symbols_) {
      const std::int64_t low = std::max<std::int64_t>(symbol->interval.low, -20);
      const std::int64_t high =
          symbol->extent ? at(*symbol->extent, point) - 1 : std::min<std::int64_t>(symbol->interval.high, 11);
      if (high < low) return;
      point.push_back(within(low, high));
    }
    points_.push_back(point);
  }

  static Sample apply(char op, const Sample& a, const Sample& b) {
    Sample result{0, "(" + a.spelling + " " + op + " " + b.spelling + ")", {}};
    const auto define = [&](const Index& index, bool divides, auto plain) {
      result.index = index;
      for (std::size_t point = 0; point < point_count; ++point) {
        const Value x = a.values[point];
        const Value y = b.values[point];
        result.values.push_back(x && y && (!divides || *y > 0) ? Value(plain(*x, *y)) : std::nullopt);
      }
    };
    switch (op) {
      case '+': define(a.index + b.index, false, std::plus{}); break;
      case '-': define(a.index - b.index, false, std::minus{}); break;
      case '*': define(a.index * b.index, false, std::multiplies{}); break;
      case '<': define(min(a.index, b.index), false, std::ranges::min); break;
      case '>': define(max(a.index, b.index), false, std::ranges::max); break;
      case '/': define(floor_div(a.index, b.index), true, floored); break;
      case '%':
        define(mod(a.index, b.index), true, [](auto x, auto y) { return x - y * floored(x, y); });
        break;
      default: define(ceil_div(a.index, b.index), true, [](auto x, auto y) { return -floored(-x, y); });
    }
    return result;
  }

  Sample divisor() { return below(8) == 0 ? any() : leaf(divisors_[below(std::ssize(divisors_))]); }

  Sample next() {
    const Sample a = any();
    const Sample b = below(4) == 0 ? leaf(below(17) - 8) : any();
    const Sample by = divisor();
    switch (below(10)) {
      case 0: return apply("+-*"[below(3)], a, b);
      case 1: return apply("<>"[below(2)], a, b);
      case 2:
      case 3: return apply("++-"[below(3)], apply('*', a, by), b);
      case 4: return apply('+', apply('*', apply('/', a, by), by), apply('%', below(4) == 0 ? b : a, by));
      case 5: return apply("/%"[below(2)], a, apply('*', by, divisor()));
      default: return apply("//%%^"[below(5)], a, by);
    }
  }

  std::mt19937_64 random_;
  std::vector<Symbol> symbols_;
  std::vector<Index> divisors_;
  std::vector<Point> points_;
  std::vector<Sample> pool_;
};

// Repeat with --gtest_repeat=N --gtest_shuffle for fresh expressions.
template <typename Check>
void for_each_sample(Check check, bool with_axes = true) {
  const std::uint64_t base = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  for (std::uint64_t seed = base * 1000; seed < base * 1000 + 200; ++seed) {
    World world(seed, with_axes);
    for (int step = 0; step < 14; ++step) {
      const Sample sample = world.grow();
      SCOPED_TRACE("seed " + std::to_string(seed) + ": " + sample.spelling + " became " +
                   to_string(sample.index));
      check(world, sample);
      if (testing::Test::HasFailure()) return;
    }
  }
}

void expect_values(const World& world, const Index& index, const std::vector<Value>& values) {
  const Interval interval = index.interval();
  for (std::size_t point = 0; point < values.size(); ++point) {
    if (!values[point]) continue;
    const std::int64_t value = world.at(index, world.points()[point]);
    if (value == *values[point] && interval.low <= value && value <= interval.high) continue;
    FAIL() << to_string(index) << " in [" << interval.low << ", " << interval.high << "] is " << value
           << " at " << testing::PrintToString(world.points()[point]) << ", and should be " << *values[point];
  }
}

TEST(IndexProperty, SimplifyingKeepsTheValueWithinItsInterval) {
  for_each_sample([](World& world, const Sample& sample) {
    expect_values(world, sample.index, sample.values);
    expect_values(world, recombine(sample.index), sample.values);
  });
}

TEST(IndexProperty, WhatIsProvedHolds) {
  int proofs = 0;
  for_each_sample([&](World& world, const Sample& sample) {
    const Sample other = world.any();
    for (const std::int64_t gap : {-1, 0, 1}) {
      const bool at_most = provably_less_equal(sample.index + gap, other.index);
      const bool at_least = provably_less_equal(other.index, sample.index + gap);
      proofs += at_most || at_least ? 1 : 0;
      for (std::size_t point = 0; point < sample.values.size(); ++point) {
        if (!sample.values[point] || !other.values[point]) continue;
        const std::int64_t excess = *sample.values[point] + gap - *other.values[point];
        ASSERT_FALSE((at_most && excess > 0) || (at_least && excess < 0))
            << "plus " << gap << " against " << to_string(other.index);
      }
    }
  });
  EXPECT_GT(proofs, 1500);
}

TEST(IndexProperty, SubstitutingCommutesWithEvaluating) {
  for_each_sample([](World& world, const Sample& sample) {
    const Symbol symbol = world.any_symbol();
    const Sample replacement = world.any();
    const Index result = substitute(sample.index, symbol, replacement.index);
    // Only where the replacement equals the symbol is the plain value known, and the point within range.
    std::vector<Value> values = sample.values;
    for (std::size_t point = 0; point < values.size(); ++point) {
      if (replacement.values[point] != world.points()[point][world.position_of(symbol)])
        values[point].reset();
    }
    expect_values(world, result, values);
    EXPECT_TRUE(mentions(replacement.index, symbol) || !mentions(result, symbol));
  });
}

TEST(IndexProperty, SubstitutingEverySymbolGivesTheValue) {
  for_each_sample([](World& world, const Sample& sample) {
    const std::size_t point = world.below(std::ssize(sample.values));
    if (!sample.values[point]) return;
    const Index result = substitute(sample.index, [&](const Symbol& symbol) {
      return std::optional<Index>(world.points()[point][world.position_of(symbol)]);
    });
    EXPECT_TRUE(result == *sample.values[point]) << to_string(result);
  });
}

TEST(IndexProperty, AStrideIsTheStepBetweenNeighbours) {
  for_each_sample([](World& world, const Sample& sample) {
    const Symbol symbol = world.any_symbol();
    const auto stride = stride_along(sample.index, symbol);
    if (!stride) return;
    ASSERT_FALSE(mentions(*stride, symbol));
    for (const Point& point : world.points()) {
      Point neighbour = point;
      ++neighbour[world.position_of(symbol)];
      ASSERT_EQ(world.at(sample.index, neighbour) - world.at(sample.index, point), world.at(*stride, point));
    }
  });
}

// Sizes and task counts are evaluated for empty tensors too. Their value is then unspecified if a divisor is
// 0, but evaluating must not trap, and what was concluded from the interval must still hold.
TEST(IndexProperty, SizesStayWithinTheirIntervalWhenADivisorIsZero) {
  for_each_sample(
      [](World& world, const Sample& sample) {
        std::vector<Value> values;
        for (const Point& point : world.points()) values.emplace_back(world.at(sample.index, point));
        expect_values(world, sample.index, values);
      },
      false);
}

}  // namespace
}  // namespace tenweld::ir
