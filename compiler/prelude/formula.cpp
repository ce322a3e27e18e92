#include "compiler/prelude/formula.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <string>

#include "ir/invariant.h"

namespace tenweld::compiler::prelude {
namespace {

using Value = std::int64_t;

struct Operator {
  std::string_view token;
  int precedence;
  Value (*apply)(Value, Value);
};

template <typename Function>
constexpr Operator binary(std::string_view token, int precedence) {
  return {token, precedence, [](Value left, Value right) -> Value { return Function{}(left, right); }};
}

// A token comes before any that is its prefix.
constexpr std::array operators{
    binary<std::logical_or<>>("||", 1),    binary<std::logical_and<>>("&&", 2),
    binary<std::bit_xor<>>("^", 3),        binary<std::equal_to<>>("==", 4),
    binary<std::not_equal_to<>>("!=", 4),  binary<std::less_equal<>>("<=", 5),
    binary<std::greater_equal<>>(">=", 5), binary<std::less<>>("<", 5),
    binary<std::greater<>>(">", 5),        binary<std::plus<>>("+", 6),
    binary<std::minus<>>("-", 6),          binary<std::multiplies<>>("*", 7),
    binary<std::divides<>>("/", 7),        binary<std::modulus<>>("%", 7),
};

class Parser {
 public:
  Parser(std::string_view text, const std::function<Value(std::string_view)>& value_of)
      : rest_(text), value_of_(value_of) {}

  Value whole() {
    const Value value = conditional();
    ir::invariant(trimmed(rest_).empty(), "a template's formula has text left over");
    return value;
  }

 private:
  bool accept(std::string_view token) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Value conditional_before(std::string_view token) {
    const Value value = conditional();
    ir::invariant(accept(token), "a template's formula is cut short");
    return value;
  }

  Value conditional() {
    const Value condition = chain(0);
    if (!accept("?")) return condition;
    const Value if_true = conditional_before(":");
    const Value if_false = conditional();
    return condition != 0 ? if_true : if_false;
  }

  Value chain(int weaker_precedence) {
    Value left = operand();
    while (true) {
      rest_ = trimmed(rest_);
      const auto* next = std::ranges::find_if(
          operators, [&](const Operator& candidate) { return rest_.starts_with(candidate.token); });
      if (next == operators.end() || next->precedence <= weaker_precedence) return left;
      rest_.remove_prefix(next->token.size());
      left = next->apply(left, chain(next->precedence));
    }
  }

  Value operand() {
    if (accept("!")) return operand() == 0 ? 1 : 0;
    if (accept("-")) return -operand();
    if (accept("(")) return conditional_before(")");
    if (accept("log2(")) return std::countr_zero(static_cast<std::uint64_t>(conditional_before(")")));
    if (accept("exp2(")) return Value{1} << conditional_before(")");
    if (const bool is_min = accept("min("); is_min || accept("max(")) {
      const Value first = conditional_before(",");
      const Value second = conditional_before(")");
      return is_min ? std::min(first, second) : std::max(first, second);
    }
    const std::string_view word = take_word(rest_);
    ir::invariant(!word.empty(), "a template's formula lacks an operand");
    return std::isdigit(word.front()) != 0 ? std::stoll(std::string(word)) : value_of_(word);
  }

  std::string_view rest_;
  const std::function<Value(std::string_view)>& value_of_;
};

}  // namespace

std::int64_t evaluate(std::string_view formula,
                      const std::function<std::int64_t(std::string_view)>& value_of) {
  return Parser(formula, value_of).whole();
}

std::string_view take_word(std::string_view& text) {
  std::size_t length = 0;
  while (length < text.size() && (std::isalnum(text[length]) != 0 || text[length] == '_')) ++length;
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace tenweld::compiler::prelude
