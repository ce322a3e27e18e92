// Reductions, scans and sorts of one row.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/reference/element.h"

namespace tenweld::reference {
namespace {

using ir::Combiner;
using ir::DType;
using ir::Literal;

struct Format {
  int digits;
  long double largest, smallest_normal, smallest;

  template <typename Real>
  static Format of() {
    using Limits = std::numeric_limits<Real>;
    return {Limits::digits, Limits::max(), Limits::min(), Limits::denorm_min()};
  }
  static Format of(DType dtype) { return dtype == DType::f64 ? of<double>() : of<float>(); }

  // The relative error of that many roundings, with room for a rescaled softmax and a moved factor.
  [[nodiscard]] long double error(std::int64_t roundings) const {
    return std::ldexp(static_cast<long double>(roundings + 16), -digits);
  }
};

// The exponent of the lowest bit that is set in a finite number other than 0.
int lowest_bit(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const int exponent = std::max(static_cast<int>(bits >> 52 & 0x7ff), 1);
  return exponent - 1075 + std::countr_zero(bits | std::uint64_t{1} << 52);
}

Element rounded_range(DType dtype, long double low, long double high) {
  const auto round = [&](long double end) {
    return round_to(dtype, round_to(working_type(dtype), static_cast<double>(end)));
  };
  return Element::between(round(low), round(high));
}

// A sum is exact in every order if its terms are multiples of one unit, and their magnitudes add up to fewer
// units than the format counts. Otherwise each addition may round.
class FloatSum {
 public:
  explicit FloatSum(DType dtype) : dtype_(dtype), format_(Format::of(dtype)) {}

  void add(const Element& term) {
    ++count_;
    if (!std::isfinite(term.low) || !std::isfinite(term.high)) {
      known_ = known_ && term.is_exact() && !term.negotiable;
      not_finite_ += term.low;
      return;
    }
    known_ = known_ && term.known;
    reach_ += term.reach;
    low_ += term.low;
    high_ += term.high;
    magnitude_ += std::max(std::fabs(term.low), std::fabs(term.high));
    rounds_ = rounds_ || term.negotiable || term.low != term.high;
    if (term.low != 0) unit_ = std::min(unit_, lowest_bit(term.low));
  }

  [[nodiscard]] Element result() const {
    const bool may_overflow = std::max(magnitude_, reach_) > format_.largest / 2;
    if (!known_ || (may_overflow && !std::isnan(not_finite_))) return Element::anything();
    if (not_finite_ != 0) return Element::between(not_finite_, not_finite_);
    if (count_ == 0) return {};
    if (!rounds_ && magnitude_ <= std::ldexp(1.0L, unit_ + format_.digits)) {
      return low_ == 0 ? Element::between(-0.0, 0.0) : rounded_range(dtype_, low_, high_);
    }
    const long double error = format_.error(count_) * magnitude_ + count_ * format_.smallest;
    return rounded_range(dtype_, low_ - error, high_ + error);
  }

 private:
  DType dtype_;
  Format format_;
  std::int64_t count_ = 0;
  long double low_ = 0, high_ = 0, magnitude_ = 0, reach_ = 0;
  double not_finite_ = 0;
  int unit_ = 2000;
  bool known_ = true, rounds_ = false;
};

// Known only if no order of the factors overflows or underflows.
class FloatProduct {
 public:
  explicit FloatProduct(DType dtype) : dtype_(dtype), format_(Format::of(dtype)) {}

  void add(const Element& term) {
    ++count_;
    const double small = std::min(std::fabs(term.low), std::fabs(term.high));
    const double large = std::max(std::fabs(term.low), std::fabs(term.high));
    negative_ = negative_ != std::signbit(term.low);
    known_ = known_ && term.known && std::signbit(term.low) == std::signbit(term.high);
    if (!std::isnormal(small) || !std::isnormal(large)) {
      known_ = known_ && term.is_exact() && std::fpclassify(small) != FP_SUBNORMAL;
      special_ *= small;
      return;
    }
    small_ *= small;
    large_ *= large;
    least_partial_ *= std::min(small, 1.0);
    greatest_partial_ *= std::max(large, 1.0);
    odd_part_ *= small == large ? std::ldexp(small, -lowest_bit(small)) : INFINITY;
  }

  [[nodiscard]] Element result() const {
    if (!known_ || least_partial_ < 2 * format_.smallest_normal || greatest_partial_ > format_.largest / 2) {
      return Element::anything();
    }
    const long double error = odd_part_ <= std::ldexp(1.0, format_.digits) ? 0 : 2 * format_.error(count_);
    const long double small = special_ * small_ * (1 - error);
    const long double large = special_ * large_ * (1 + error);
    return negative_ ? rounded_range(dtype_, -large, -small) : rounded_range(dtype_, small, large);
  }

 private:
  DType dtype_;
  Format format_;
  std::int64_t count_ = 0;
  long double small_ = 1, large_ = 1, least_partial_ = 1, greatest_partial_ = 1;
  double special_ = 1;  // the product of the zeros, infinities and NaNs
  double odd_part_ = 1;
  bool known_ = true, negative_ = false;
};

// For combiners whose order doesn't matter.
class Fold {
 public:
  Fold(Combiner combiner, DType dtype)
      : combiner_(combiner),
        dtype_(dtype),
        total_(Element::of(combiner == Combiner::max ? Literal::lowest(dtype)
                           : combiner == Combiner::min
                               ? Literal::highest(dtype)
                               : Literal::from_integer(dtype, combiner == Combiner::sum ? 0 : 1))) {}

  void add(const Element& term) { total_ = join(combiner_, dtype_, total_, term); }
  [[nodiscard]] Element result() const { return total_; }

 private:
  Combiner combiner_;
  DType dtype_;
  Element total_;
};

template <typename Use>
auto with_accumulator(Combiner combiner, DType dtype, const Use& use) {
  if (is_float(dtype) && combiner == Combiner::sum) return use(FloatSum(dtype));
  if (is_float(dtype) && combiner == Combiner::product) return use(FloatProduct(dtype));
  return use(Fold(combiner, dtype));
}

// Sorting's order, by the low ends of ranges.
bool sorts_before(DType dtype, const Element& a, const Element& b) {
  if (is_float(dtype)) return a.low < b.low || (b.is_nan() && !a.is_nan());
  if (dtype == DType::u64)
    return static_cast<std::uint64_t>(a.integer) < static_cast<std::uint64_t>(b.integer);
  return a.integer < b.integer;
}

bool order_is_certain(const Element& a, const Element& b) {
  return a.is_nan() || b.is_nan() || a.high < b.low || b.high < a.low || (a.low == a.high && b.low == b.high);
}

Element find_position(Combiner combiner, DType dtype, std::span<const Element> terms) {
  if (terms.empty() || !std::ranges::all_of(terms, &Element::known)) return Element::anything();
  auto winner = std::ranges::find_if(terms, &Element::is_nan);
  if (winner == terms.end()) {
    winner = std::ranges::min_element(terms, [&](const Element& a, const Element& b) {
      return combiner == Combiner::argmin ? sorts_before(dtype, a, b) : sorts_before(dtype, b, a);
    });
  }
  for (const Element& term : terms) {
    if (&term != &*winner && !order_is_certain(term, *winner)) return Element::anything();
  }
  return {.integer = winner - terms.begin()};
}

std::vector<std::int64_t> stable_order(DType dtype, std::span<const Element> row) {
  std::vector<std::int64_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, [&](std::int64_t a, std::int64_t b) { return sorts_before(dtype, row[a], row[b]); });
  return order;
}

}  // namespace

Element join(Combiner combiner, DType dtype, const Element& old, const Element& value) {
  if (combiner == Combiner::replace) return value;
  const ir::Op op = combiner == Combiner::sum       ? ir::Op::add
                    : combiner == Combiner::product ? ir::Op::multiply
                    : combiner == Combiner::max     ? ir::Op::maximum
                                                    : ir::Op::minimum;
  return apply(op, dtype, dtype, std::span<const Element>(std::array{old, value}));
}

std::vector<Element> reduce_prefixes(Combiner combiner, DType dtype, std::span<const Element> terms) {
  return with_accumulator(combiner, dtype, [&](auto accumulator) {
    std::vector<Element> prefixes{accumulator.result()};
    for (const Element& term : terms) {
      accumulator.add(term);
      prefixes.push_back(accumulator.result());
    }
    return prefixes;
  });
}

Element reduce(Combiner combiner, DType dtype, std::span<const Element> terms) {
  if (finds_position(combiner)) return find_position(combiner, dtype, terms);
  return with_accumulator(combiner, dtype, [&](auto accumulator) {
    for (const Element& term : terms) accumulator.add(term);
    return accumulator.result();
  });
}

std::vector<Element> argsort(DType dtype, std::span<const Element> row) {
  const std::vector<std::int64_t> order = stable_order(dtype, row);
  bool certain = std::ranges::all_of(row, &Element::known);
  for (std::size_t at = 1; at < order.size(); ++at)
    certain = certain && order_is_certain(row[order[at - 1]], row[order[at]]);
  std::vector<Element> positions;
  positions.reserve(order.size());
  for (const std::int64_t position : order) positions.push_back({.integer = position, .known = certain});
  return positions;
}

std::vector<Element> sort(DType dtype, std::span<const Element> row) {
  std::vector<Element> sorted(row.size(), Element::anything());
  if (!std::ranges::all_of(row, &Element::known)) return sorted;
  std::ranges::transform(stable_order(dtype, row), sorted.begin(), [&](std::int64_t at) { return row[at]; });
  if (std::ranges::all_of(row, &Element::is_exact)) return sorted;
  // The k-th value lies between the k-th low end and the k-th high end.
  std::vector<Element> highs;
  for (const Element& element : row) highs.push_back(Element::between(element.high, element.high));
  highs = sort(dtype, highs);
  for (std::size_t at = 0; at < sorted.size(); ++at) {
    sorted[at] = Element::between(sorted[at].low == 0 ? -0.0 : sorted[at].low,
                                  highs[at].low == 0 ? 0.0 : highs[at].low);
  }
  return sorted;
}

}  // namespace tenweld::reference
