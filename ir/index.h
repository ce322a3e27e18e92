#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tenweld::ir {

// Both ends are included. The ends of int64 stand for "unbounded".
struct Interval {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
};

inline constexpr std::int64_t largest_extent = std::int64_t{1} << 48;

struct AtomNode;
struct ExprNode;
struct Polynomial;
using Atom = std::shared_ptr<const AtomNode>;

struct Term {
  std::int64_t coefficient;
  std::vector<Atom> factors;  // sorted, never empty
};

// A dimension or an index: a constant plus a canonical sum of products of atoms. A constant allocates
// nothing. Arithmetic whose constants overflow int64 throws std::overflow_error.
class Index {
 public:
  Index(std::int64_t constant = 0) : constant_(constant) {}  // NOLINT(google-explicit-constructor)
  explicit Index(const Atom& atom);
  Index(std::int64_t constant, std::vector<Term> terms);
  Index(std::int64_t constant, std::shared_ptr<const Polynomial> polynomial)
      : constant_(constant), polynomial_(std::move(polynomial)) {}

  [[nodiscard]] bool is_constant() const { return !polynomial_; }
  [[nodiscard]] std::int64_t constant() const { return constant_; }
  [[nodiscard]] const std::vector<Term>& terms() const;
  [[nodiscard]] const std::shared_ptr<const Polynomial>& polynomial() const { return polynomial_; }
  [[nodiscard]] Interval interval() const;
  [[nodiscard]] std::uint64_t hash() const;
  // The atom that this is, with no factor or constant; else null.
  [[nodiscard]] Atom as_atom() const;

  // Structural. Use provably_less_equal to compare values.
  friend bool operator==(const Index& a, const Index& b) {
    return a.constant_ == b.constant_ && (a.polynomial_ == b.polynomial_ || std::is_eq(compare(a, b)));
  }
  friend std::strong_ordering compare(const Index& a, const Index& b);

 private:
  std::int64_t constant_;
  std::shared_ptr<const Polynomial> polynomial_;
};

struct AtomNode {
  enum class Kind : std::uint8_t { symbol, floor_div, mod, min, max };
  Kind kind = Kind::symbol;
  Index left, right;
  Interval interval;
  std::uint64_t hash = 0;

  // The rest describes a symbol.
  std::uint64_t id = 0;                  // in order of creation
  std::string name;                      // any text; never an identity
  std::optional<Index> extent;           // the symbol is below this
  std::int64_t hint = 0;                 // a typical value, for cost models alone
  std::optional<std::int64_t> frequent;  // a value that is worth code of its own
  const ExprNode* value = nullptr;       // set if the symbol stands for tensor data, as a gather's index does
};

using Symbol = Atom;
using Shape = std::vector<Index>;

inline constexpr std::int64_t default_hint = 512;

// A size, or another integer that is known only at the call.
Symbol make_symbol(std::string name, Interval interval = {0, largest_extent},
                   std::int64_t hint = default_hint, std::optional<std::int64_t> frequent = {});
// A variable in [0, extent).
Symbol make_axis(std::string name, const Index& extent, const ExprNode* value = nullptr);
Symbol make_data_symbol(const ExprNode* value, Interval interval);

Index operator+(const Index& a, const Index& b);
Index operator-(const Index& a, const Index& b);
Index operator-(const Index& a);
Index operator*(const Index& a, const Index& b);
// Divisors are taken to be positive, so n / n is 1. One that turns out to be 0 never traps, and gives some
// value within the result's interval: a count that must be 0 for an empty tensor needs a positive divisor.
Index floor_div(const Index& a, const Index& divisor);
Index ceil_div(const Index& a, const Index& divisor);
Index mod(const Index& a, const Index& divisor);
Index min(const Index& a, const Index& b);
Index max(const Index& a, const Index& b);
Index round_up(const Index& a, const Index& multiple);
Index product(const Shape& shape);

// True only if it holds for all values of the symbols.
bool provably_less_equal(const Index& a, const Index& b);

// Rewrites m * (x / m) + x % m as x, wherever that removes both.
Index recombine(const Index& index);

// The callback gives a symbol's replacement, or nothing to keep it.
using Substitution = std::function<std::optional<Index>(const Symbol&)>;
Index substitute(const Index& index, const Substitution& replacement);
Index substitute(const Index& index, const Symbol& symbol, const Index& replacement);

// Visits every atom, inner ones first.
void for_each_atom(const Index& index, const std::function<void(const Atom&)>& visit);
bool mentions(const Index& index, const Symbol& symbol);
// The s in index = s * symbol + rest, if neither s nor rest mentions the symbol.
std::optional<Index> stride_along(const Index& index, const Symbol& symbol);

std::int64_t evaluate(const Index& index, const std::function<std::int64_t(const Symbol&)>& value_of);
// The value at the symbols' hints.
double estimate(const Index& index);

// The sum written with +, - and *, around the given spelling of each atom.
std::string spell(const Index& index, const std::function<std::string(const AtomNode&)>& atom_spelling);
std::string to_string(const Index& index);
std::string to_string(const Shape& shape);

}  // namespace tenweld::ir
