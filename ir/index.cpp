// The canonical form of an Index, and ring arithmetic on it.
#include "ir/index.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>

#include "ir/hash.h"
#include "ir/interval.h"

namespace tenweld::ir {

struct Polynomial {
  std::vector<Term> terms;
  Interval interval{0, 0};
  std::uint64_t hash = 0;
};

namespace {

std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw std::overflow_error("a size or an offset overflows 64 bits");
  return sum;
}

std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result))
    throw std::overflow_error("a size or an offset overflows 64 bits");
  return result;
}

std::strong_ordering compare_atoms(const Atom& a, const Atom& b) {
  if (a == b) return std::strong_ordering::equal;
  if (a->kind != b->kind) return a->kind <=> b->kind;
  if (a->kind == AtomNode::Kind::symbol) return a->id <=> b->id;
  if (const auto order = compare(a->left, b->left); std::is_neq(order)) return order;
  return compare(a->right, b->right);
}

std::strong_ordering compare_factors(const Term& a, const Term& b) {
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(), b.factors.begin(),
                                                b.factors.end(), compare_atoms);
}

Symbol finish_symbol(AtomNode node) {
  static std::atomic<std::uint64_t> next_id{1};
  node.id = next_id++;
  node.hash = mix(0, node.id);
  return std::make_shared<const AtomNode>(std::move(node));
}

void append_scaled(std::vector<Term>& terms, const Index& index, std::int64_t factor) {
  if (factor == 0) return;
  for (const Term& term : index.terms())
    terms.push_back({checked_multiply(term.coefficient, factor), term.factors});
}

}  // namespace

Index::Index(const Atom& atom) : Index(0, std::vector<Term>{{1, {atom}}}) {}

Index::Index(std::int64_t constant, std::vector<Term> terms) : constant_(constant) {
  for (Term& term : terms) {
    std::ranges::sort(term.factors,
                      [](const Atom& a, const Atom& b) { return std::is_lt(compare_atoms(a, b)); });
  }
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return std::is_lt(compare_factors(a, b)); });
  Polynomial result;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      constant_ = checked_add(constant_, term.coefficient);
    } else if (!result.terms.empty() && std::is_eq(compare_factors(result.terms.back(), term))) {
      result.terms.back().coefficient = checked_add(result.terms.back().coefficient, term.coefficient);
    } else {
      result.terms.push_back(std::move(term));
    }
  }
  std::erase_if(result.terms, [](const Term& term) { return term.coefficient == 0; });
  if (result.terms.empty()) return;
  for (const Term& term : result.terms) {
    Interval range{term.coefficient, term.coefficient};
    result.hash = mix(result.hash, term.coefficient);
    for (const Atom& factor : term.factors) {
      range = range * factor->interval;
      result.hash = mix(result.hash, factor->hash);
    }
    result.interval = result.interval + range;
  }
  polynomial_ = std::make_shared<const Polynomial>(std::move(result));
}

const std::vector<Term>& Index::terms() const {
  static const std::vector<Term> none;
  return polynomial_ ? polynomial_->terms : none;
}

Interval Index::interval() const {
  const Interval point{constant_, constant_};
  return polynomial_ ? polynomial_->interval + point : point;
}

std::uint64_t Index::hash() const { return mix(polynomial_ ? polynomial_->hash : 0, constant_); }

Atom Index::as_atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front() : nullptr;
}

std::strong_ordering compare(const Index& a, const Index& b) {
  if (a.polynomial_ != b.polynomial_) {
    const auto order = std::lexicographical_compare_three_way(
        a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(),
        [](const Term& x, const Term& y) {
          const auto by_factors = compare_factors(x, y);
          return std::is_neq(by_factors) ? by_factors : x.coefficient <=> y.coefficient;
        });
    if (std::is_neq(order)) return order;
  }
  return a.constant_ <=> b.constant_;
}

Symbol make_symbol(std::string name, Interval interval, std::int64_t hint,
                   std::optional<std::int64_t> frequent) {
  return finish_symbol({.interval = interval, .name = std::move(name), .hint = hint, .frequent = frequent});
}

Symbol make_axis(std::string name, const Index& extent, const ExprNode* value) {
  const std::int64_t high = extent.interval().high;
  return finish_symbol({.interval = {0, high == Interval{}.high ? high : std::max<std::int64_t>(high, 1) - 1},
                        .name = std::move(name),
                        .extent = extent,
                        .value = value});
}

Symbol make_data_symbol(const ExprNode* value, Interval interval) {
  return finish_symbol({.interval = interval, .name = "at", .value = value});
}

Index operator+(const Index& a, const Index& b) {
  const std::int64_t constant = checked_add(a.constant(), b.constant());
  if (a.is_constant()) return {constant, b.polynomial()};
  if (b.is_constant()) return {constant, a.polynomial()};
  std::vector<Term> terms = a.terms();
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return {constant, std::move(terms)};
}

Index operator-(const Index& a) { return a * -1; }
Index operator-(const Index& a, const Index& b) { return a + -b; }

Index operator*(const Index& a, const Index& b) {
  const std::int64_t constant = checked_multiply(a.constant(), b.constant());
  if (a.is_constant() && b.is_constant()) return constant;
  if (a == 1) return b;
  if (b == 1) return a;
  std::vector<Term> terms;
  append_scaled(terms, a, b.constant());
  append_scaled(terms, b, a.constant());
  for (const Term& x : a.terms()) {
    for (const Term& y : b.terms()) {
      Term& term = terms.emplace_back(Term{checked_multiply(x.coefficient, y.coefficient), x.factors});
      term.factors.append_range(y.factors);
    }
  }
  return {constant, std::move(terms)};
}

Index product(const Shape& shape) {
  if (std::ranges::contains(shape, 0)) return 0;
  Index result = 1;
  for (const Index& extent : shape) result = result * extent;
  return result;
}

std::int64_t evaluate(const Index& index, const std::function<std::int64_t(const Symbol&)>& value_of) {
  std::int64_t sum = index.constant();
  for (const Term& term : index.terms()) {
    std::int64_t value = term.coefficient;
    for (const Atom& atom : term.factors) {
      value = checked_multiply(
          value, atom->kind == AtomNode::Kind::symbol
                     ? value_of(atom)
                     : apply(atom->kind, evaluate(atom->left, value_of), evaluate(atom->right, value_of)));
    }
    sum = checked_add(sum, value);
  }
  return sum;
}

}  // namespace tenweld::ir
