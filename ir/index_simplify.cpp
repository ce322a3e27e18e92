// Division, remainder, min and max on Index, and the bounds that simplify them.
#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "ir/hash.h"
#include "ir/index.h"
#include "ir/interval.h"

namespace tenweld::ir {
namespace {

using AtomKind = AtomNode::Kind;

Interval interval_of(AtomKind kind, Interval a, Interval b) {
  if (kind == AtomKind::min || kind == AtomKind::max)
    return {apply(kind, a.low, b.low), apply(kind, a.high, b.high)};
  const std::int64_t smallest = std::max<std::int64_t>(b.low, 1);
  const std::int64_t largest = std::max<std::int64_t>(b.high, 1);
  if (kind == AtomKind::mod) return {0, a.low >= 0 ? std::min(a.high, largest - 1) : largest - 1};
  const Interval quotient{
      is_unbounded(a.low) ? a.low : apply(kind, a.low, a.low < 0 ? smallest : largest),
      is_unbounded(a.high) ? a.high : apply(kind, a.high, a.high < 0 ? largest : smallest)};
  if (b.low > 0) return quotient;
  // A divisor of 0 gives 0.
  return {std::min<std::int64_t>(quotient.low, 0), std::max<std::int64_t>(quotient.high, 0)};
}

bool same(const Atom& a, const Atom& b) { return a == b || (a->hash == b->hash && Index(a) == Index(b)); }

Index without_factor(Term term, std::size_t position) {
  term.factors.erase(term.factors.begin() + static_cast<std::ptrdiff_t>(position));
  return {0, std::vector<Term>{std::move(term)}};
}

// Expressions that the atom is known not to exceed (or, if not `upper`, not to fall below).
std::vector<Index> bounds(const AtomNode& atom, bool upper) {
  switch (atom.kind) {
    case AtomKind::symbol:
      if (upper && atom.extent) return {*atom.extent - 1};
      break;
    case AtomKind::mod:
      if (upper) return {atom.right - 1};
      break;
    case AtomKind::min:
    case AtomKind::max:
      if (upper == (atom.kind == AtomKind::min)) return {atom.left, atom.right};
      break;
    case AtomKind::floor_div: break;
  }
  return {};
}

// Most questions have the answer "no", which one point shows much sooner than a search for a proof. Each
// symbol is put at the end of its range that should make the index small.
class Counterexample {
 public:
  explicit Counterexample(const Index& index) : index_(index) { mark_large(index, false); }

  bool is_negative() {
    try {
      return value(index_) < 0 && in_range_;
    } catch (const std::overflow_error&) {
      return false;
    }
  }

 private:
  void mark_large(const Index& index, bool negated) {
    for (const Term& term : index.terms()) {
      const bool falls = negated != (term.coefficient < 0);
      for (const Atom& atom : term.factors) {
        if (atom->kind == AtomKind::symbol && falls) large_.push_back(atom.get());
        mark_large(atom->left, falls);
        mark_large(atom->right, falls != (atom->kind == AtomKind::floor_div));
      }
    }
  }

  std::int64_t value(const Index& index) {
    for_each_atom(index, [&](const Atom& atom) {
      const bool divides = atom->kind == AtomKind::floor_div || atom->kind == AtomKind::mod;
      if (divides && !atom->right.is_constant() && value(atom->right) <= 0) in_range_ = false;
    });
    return evaluate(index, [&](const Symbol& symbol) { return value(*symbol); });
  }

  std::int64_t value(const AtomNode& symbol) {
    const bool large = std::ranges::count(large_, &symbol) > 0;
    if (!symbol.extent)
      return std::clamp<std::int64_t>(large ? 1021 : 67, symbol.interval.low, symbol.interval.high);
    const std::int64_t extent = value(*symbol.extent);
    if (extent <= 0) in_range_ = false;
    return large ? extent - 1 : 0;
  }

  const Index& index_;
  std::vector<const AtomNode*> large_;
  bool in_range_ = true;
};

// Replaces one atom at a time by a bound on it, until intervals settle the matter or the budget runs out.
bool provably_nonnegative(const Index& index, int& budget) {
  const Interval range = index.interval();
  if (range.low >= 0) return true;
  // Clearing a symbolic divisor multiplies the terms, so their number is capped too.
  constexpr std::size_t most_terms = 16;
  if (range.high < 0 || --budget < 0 || index.terms().size() > most_terms) return false;
  for (const Term& term : index.terms()) {
    for (std::size_t position = term.factors.size(); position-- > 0;) {
      if (budget < 0) return false;
      const Atom& atom = term.factors[position];
      const Index scale = without_factor(term, position);
      const bool falls = scale.interval().high <= 0;
      if (!falls && scale.interval().low < 0) continue;
      const Index rest = index - scale * Index(atom);
      for (const Index& bound : bounds(*atom, falls)) {
        if (provably_nonnegative(rest + scale * bound, budget)) return true;
      }
      // m * (x / m) lies in (x - m, x].
      if (atom->kind == AtomKind::floor_div) {
        const Index& divisor = atom->right;
        const Index multiple = falls ? atom->left : atom->left - (divisor - 1);
        if (provably_nonnegative(rest * divisor + scale * multiple + (divisor - 1), budget)) return true;
      }
    }
  }
  return false;
}

struct Division {
  Index quotient;
  Index rest;
};

std::optional<Term> divide_term(Term term, const Term& divisor) {
  if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const Atom& factor : divisor.factors) {
    const auto found =
        std::ranges::find_if(term.factors, [&](const Atom& atom) { return same(atom, factor); });
    if (found == term.factors.end()) return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

// a = quotient * divisor + rest, where the quotient takes what divides exactly.
Division divide_terms(const Index& a, const Index& divisor) {
  const Term leading = divisor.is_constant() ? Term{divisor.constant(), {}} : divisor.terms().back();
  std::vector<Term> divided;
  for (const Term& term : a.terms()) {
    if (auto part = divide_term(term, leading)) divided.push_back(std::move(*part));
  }
  const Index quotient(
      divisor.is_constant() ? apply(AtomKind::floor_div, a.constant(), divisor.constant()) : 0,
      std::move(divided));
  const Index rest = a - quotient * divisor;
  if (rest.terms().size() > a.terms().size()) return {0, a};
  return {quotient, rest};
}

// The q with q * divisor <= a < (q + 1) * divisor, if one serves for every value of a.
std::optional<Index> fixed_quotient(const Index& a, const Index& divisor) {
  const std::int64_t low = a.interval().low;
  const bool by_interval = divisor.is_constant() && !is_unbounded(low) && low > -largest_extent;
  const Index first = by_interval ? apply(AtomKind::floor_div, low, divisor.constant()) : 0;
  for (const Index& quotient : {first, first - 1}) {
    const Index rest = a - quotient * divisor;
    if (provably_less_equal(0, rest) && provably_less_equal(rest + 1, divisor)) return quotient;
    if (by_interval) break;
  }
  return std::nullopt;
}

// a = factor * high + low with 0 <= low < factor, for a proper factor of the divisor.
struct Digits {
  Index factor, high, low, divisor;
};

std::optional<Digits> split_digits(const Index& a, const Index& divisor) {
  std::vector<Index> factors;
  if (divisor.is_constant()) {
    for (const Term& term : a.terms()) factors.emplace_back(std::gcd(term.coefficient, divisor.constant()));
    std::ranges::sort(factors, std::greater{}, &Index::constant);
  } else if (divisor.constant() == 0 && divisor.terms().size() == 1) {
    for (const Atom& atom : divisor.terms().front().factors) factors.emplace_back(atom);
    for (const Term& term : a.terms()) {
      factors.emplace_back(std::gcd(term.coefficient, divisor.terms().front().coefficient));
    }
  }
  for (const Index& factor : factors) {
    if (factor == 1 || factor == divisor || factor.interval().low < 0) continue;
    const auto [high, low] = divide_terms(a, factor);
    if (const auto carry = fixed_quotient(low, factor)) {
      return Digits{factor, high + *carry, low - *carry * factor, divide_terms(divisor, factor).quotient};
    }
  }
  return std::nullopt;
}

int count_divisions(const Index& index) {
  int count = 0;
  for (const Term& term : index.terms()) {
    for (const Atom& atom : term.factors)
      count += atom->kind == AtomKind::floor_div || atom->kind == AtomKind::mod ? 1 : 0;
  }
  return count;
}

// What must be added to spell the remainder at that place as x - m * (x / m).
Index remainder_expansion(const Term& term, std::size_t position) {
  const Atom& atom = term.factors[position];
  const Index spelled = atom->left - atom->right * floor_div(atom->left, atom->right);
  return without_factor(term, position) * (spelled - Index(atom));
}

Index extremum(AtomKind kind, const Index& a, const Index& b) {
  if (a.is_constant() && b.is_constant()) return apply(kind, a.constant(), b.constant());
  if (provably_less_equal(a, b)) return kind == AtomKind::min ? a : b;
  if (provably_less_equal(b, a)) return kind == AtomKind::min ? b : a;
  return std::is_lt(compare(a, b)) ? make_atom(kind, a, b) : make_atom(kind, b, a);
}

}  // namespace

Index make_atom(AtomKind kind, const Index& a, const Index& b) {
  if (a.is_constant() && b.is_constant()) return apply(kind, a.constant(), b.constant());
  const Interval interval = interval_of(kind, a.interval(), b.interval());
  if (interval.low == interval.high) return interval.low;
  return Index(std::make_shared<const AtomNode>(
      AtomNode{kind, a, b, interval, mix(mix(static_cast<std::uint64_t>(kind), a.hash()), b.hash())}));
}

bool provably_less_equal(const Index& a, const Index& b) {
  if (a.interval().high <= b.interval().low && !is_unbounded(a.interval().high)) return true;
  int budget = 24;
  try {
    const Index gap = b - a;
    if (gap.interval().low >= 0) return true;
    return !Counterexample(gap).is_negative() && provably_nonnegative(gap, budget);
  } catch (const std::overflow_error&) {
    return false;  // the proof outgrew 64 bits, which says nothing about a or b
  }
}

Index floor_div(const Index& a, const Index& divisor) {
  if (divisor == 1) return a;
  if (divisor.interval().high <= 0) return 0;
  if (a.is_constant() && divisor.is_constant()) return make_atom(AtomKind::floor_div, a, divisor);
  const auto [quotient, rest] = divide_terms(a, divisor);
  if (rest == 0) return quotient;
  if (const auto fixed = fixed_quotient(rest, divisor)) return quotient + *fixed;
  if (const auto digits = split_digits(rest, divisor))
    return quotient + floor_div(digits->high, digits->divisor);
  // (x / m + y) / n = (x + m * y) / (m * n)
  for (const Term& term : rest.terms()) {
    const Atom& inner = term.factors.front();
    if (term.coefficient != 1 || term.factors.size() != 1 || inner->kind != AtomKind::floor_div) continue;
    const Index others = rest - Index(inner);
    if (count_divisions(others) > 0) break;
    return quotient + floor_div(inner->left + inner->right * others, inner->right * divisor);
  }
  // (x % (m * n)) / m = (x / m) % n keeps each digit of x in one form.
  if (const Atom inner = rest.as_atom(); inner && inner->kind == AtomKind::mod) {
    const auto [digit, left_over] = divide_terms(inner->right, divisor);
    if (left_over == 0) return quotient + mod(floor_div(inner->left, divisor), digit);
  }
  return quotient + make_atom(AtomKind::floor_div, rest, divisor);
}

Index mod(const Index& a, const Index& divisor) {
  if (divisor.interval().high <= 1) return 0;
  if (a.is_constant() && divisor.is_constant()) return make_atom(AtomKind::mod, a, divisor);
  const Index rest = divide_terms(a, divisor).rest;
  if (rest == 0) return 0;
  if (const auto fixed = fixed_quotient(rest, divisor)) return rest - *fixed * divisor;
  if (const auto digits = split_digits(rest, divisor)) {
    return digits->factor * mod(digits->high, digits->divisor) + digits->low;
  }
  for (const Term& term : rest.terms()) {
    const Atom& inner = term.factors.back();
    if (inner->kind == AtomKind::mod && divide_terms(inner->right, divisor).rest == 0) {
      return mod(rest + without_factor(term, term.factors.size() - 1) * (inner->left - Index(inner)),
                 divisor);
    }
  }
  return make_atom(AtomKind::mod, rest, divisor);
}

Index ceil_div(const Index& a, const Index& divisor) {
  if (divisor.interval().high <= 0) return 0;
  const auto [quotient, rest] = divide_terms(a, divisor);
  return rest == 0 ? quotient : quotient + floor_div(rest - 1, divisor) + 1;
}

Index round_up(const Index& a, const Index& multiple) { return ceil_div(a, multiple) * multiple; }
Index min(const Index& a, const Index& b) { return extremum(AtomKind::min, a, b); }
Index max(const Index& a, const Index& b) { return extremum(AtomKind::max, a, b); }

Index recombine(const Index& index) {
  const int before = count_divisions(index);
  if (before < 2) return index;
  // Three digits or more may cancel only when all are expanded.
  Index all_expanded = index;
  for (const Term& term : index.terms()) {
    for (std::size_t position = 0; position < term.factors.size(); ++position) {
      const Atom& atom = term.factors[position];
      if (atom->kind != AtomKind::mod) continue;
      const Index expansion = remainder_expansion(term, position);
      const Index expanded = index + expansion;
      if (count_divisions(expanded) - count_divisions(atom->left) < before - 1) return recombine(expanded);
      all_expanded = all_expanded + expansion;
    }
  }
  return count_divisions(all_expanded) < before - 1 ? recombine(all_expanded) : index;
}

}  // namespace tenweld::ir
