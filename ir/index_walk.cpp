// Walks over an Index: substitution, queries and printing.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ir/index.h"

namespace tenweld::ir {
namespace {

using AtomKind = AtomNode::Kind;

std::optional<Index> substitute_changed(const Index& index, const Substitution& replacement);

std::optional<Index> substitute_atom(const Atom& atom, const Substitution& replacement) {
  if (atom->kind == AtomKind::symbol) return replacement(atom);
  const auto left = substitute_changed(atom->left, replacement);
  const auto right = substitute_changed(atom->right, replacement);
  if (!left && !right) return std::nullopt;
  const Index a = recombine(left.value_or(atom->left));
  const Index b = right.value_or(atom->right);
  switch (atom->kind) {
    case AtomKind::floor_div: return floor_div(a, b);
    case AtomKind::mod: return mod(a, b);
    case AtomKind::min: return min(a, b);
    default: return max(a, b);
  }
}

std::optional<Index> substitute_changed(const Index& index, const Substitution& replacement) {
  if (const Atom atom = index.as_atom()) return substitute_atom(atom, replacement);
  bool changed = false;
  std::vector<Term> terms;
  for (const Term& term : index.terms()) {
    Term kept{term.coefficient, {}};
    Index replaced = 1;
    for (const Atom& atom : term.factors) {
      if (const auto value = substitute_atom(atom, replacement)) {
        replaced = replaced * *value;
        changed = true;
      } else {
        kept.factors.push_back(atom);
      }
    }
    if (replaced == 1) {
      terms.push_back(std::move(kept));
      continue;
    }
    const Index result = replaced * Index(0, std::vector<Term>{std::move(kept)});
    terms.insert(terms.end(), result.terms().begin(), result.terms().end());
    terms.push_back({result.constant(), {}});
  }
  if (!changed) return std::nullopt;
  return Index(index.constant(), std::move(terms));
}

bool atom_mentions(const Atom& atom, const Symbol& symbol) {
  return atom == symbol || mentions(atom->left, symbol) || mentions(atom->right, symbol);
}

double estimate_atom(const AtomNode& atom) {
  const double a = estimate(atom.left);
  const double b = estimate(atom.right);
  switch (atom.kind) {
    case AtomKind::floor_div: return std::floor(a / std::max(b, 1.0));
    case AtomKind::mod: return std::fmod(a, std::max(b, 1.0));
    case AtomKind::min: return std::min(a, b);
    case AtomKind::max: return std::max(a, b);
    default: return static_cast<double>(atom.hint);
  }
}

std::string operand_text(const Index& index) {
  return index.is_constant() || index.as_atom() ? to_string(index) : "(" + to_string(index) + ")";
}

std::string atom_text(const AtomNode& atom) {
  switch (atom.kind) {
    case AtomKind::floor_div:
      return fmt::format("({} // {})", operand_text(atom.left), operand_text(atom.right));
    case AtomKind::mod: return fmt::format("({} % {})", operand_text(atom.left), operand_text(atom.right));
    case AtomKind::min: return fmt::format("min({}, {})", to_string(atom.left), to_string(atom.right));
    case AtomKind::max: return fmt::format("max({}, {})", to_string(atom.left), to_string(atom.right));
    default: return atom.name;
  }
}

}  // namespace

Index substitute(const Index& index, const Substitution& replacement) {
  return substitute_changed(index, replacement).value_or(index);
}

Index substitute(const Index& index, const Symbol& symbol, const Index& replacement) {
  return substitute(index, [&](const Symbol& found) {
    return found == symbol ? std::optional(replacement) : std::nullopt;
  });
}

void for_each_atom(const Index& index, const std::function<void(const Atom&)>& visit) {
  for (const Term& term : index.terms()) {
    for (const Atom& atom : term.factors) {
      for_each_atom(atom->left, visit);
      for_each_atom(atom->right, visit);
      visit(atom);
    }
  }
}

bool mentions(const Index& index, const Symbol& symbol) {
  return std::ranges::any_of(index.terms(), [&](const Term& term) {
    return std::ranges::any_of(term.factors, [&](const Atom& atom) { return atom_mentions(atom, symbol); });
  });
}

std::optional<Index> stride_along(const Index& index, const Symbol& symbol) {
  std::vector<Term> stride;
  for (const Term& term : index.terms()) {
    const auto uses =
        std::ranges::count_if(term.factors, [&](const Atom& atom) { return atom_mentions(atom, symbol); });
    if (uses == 0) continue;
    stride.push_back(term);
    if (uses != 1 || std::erase(stride.back().factors, symbol) != 1) return std::nullopt;
  }
  return Index(0, std::move(stride));
}

double estimate(const Index& index) {
  auto sum = static_cast<double>(index.constant());
  for (const Term& term : index.terms()) {
    auto value = static_cast<double>(term.coefficient);
    for (const Atom& atom : term.factors) value *= estimate_atom(*atom);
    sum += value;
  }
  return sum;
}

std::string to_string(const Index& index) { return spell(index, atom_text); }

std::string spell(const Index& index, const std::function<std::string(const AtomNode&)>& atom_spelling) {
  std::string text;
  const auto append = [&](std::int64_t coefficient, std::vector<std::string> factors) {
    const std::string digits = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    if (digits != "1" || factors.empty()) factors.insert(factors.begin(), digits);
    const char* sign = coefficient < 0 ? " - " : " + ";
    if (text.empty()) sign = coefficient < 0 ? "-" : "";
    text += fmt::format("{}{}", sign, fmt::join(factors, " * "));
  };
  for (const Term& term : index.terms()) {
    std::vector<std::string> factors;
    for (const Atom& atom : term.factors) factors.push_back(atom_spelling(*atom));
    append(term.coefficient, std::move(factors));
  }
  if (index.constant() != 0 || text.empty()) append(index.constant(), {});
  return text;
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> extents;
  for (const Index& extent : shape) extents.push_back(to_string(extent));
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

}  // namespace tenweld::ir
