#include "api/core/size_pattern.h"

#include <algorithm>
#include <map>

namespace tenweld::detail {
namespace {

// A relation that held by chance costs one more compile when it breaks, so guessing stops after a few.
constexpr std::size_t most_samples_to_guess_from = 4;
constexpr std::size_t most_sizes_to_relate = 16;

}  // namespace

template <typename Value, typename Values>
Value SizePattern::Rule::apply(const Values& values) const {
  Value value = scale;
  if (first != none) value = value * values[first];
  if (second != none) value = value * values[second];
  if (addend != none) value = value + values[addend];
  return value + offset;
}

// long double holds any 64-bit size exactly, and overflows into a mismatch.
bool SizePattern::Rule::holds(const Sizes& sizes, int position) const {
  if (first == none) return sizes[position] == offset;
  return apply<long double>(sizes) == static_cast<long double>(sizes[position]);
}

SizePattern::SizePattern(std::span<const Sizes> samples)
    : rules_(samples.front().size()), expressions_(rules_.size()) {
  // In ascending order, so that a size comes after those that it is made from.
  std::map<Sizes, std::vector<int>> positions_by_history;
  for (int position = 0; position < std::ssize(rules_); ++position) {
    Sizes history;
    for (const Sizes& sample : samples) history.push_back(sample[position]);
    positions_by_history[history].push_back(position);
  }
  std::vector<int> known;
  for (const auto& [history, positions] : positions_by_history) {
    const int position = positions.front();
    Rule rule{.offset = history.front()};
    if (std::ranges::count(history, history.front()) != std::ssize(history)) {
      const auto found = find_rule(samples, position, known);
      if (!found) add_symbol(samples, position);
      rule = found.value_or(Rule{1, position});
      if (known.size() < most_sizes_to_relate && samples.size() <= most_samples_to_guess_from) {
        known.push_back(position);
      }
    }
    const auto expression = rule.apply<ir::Index>(expressions_);
    for (const int each : positions) {
      rules_[each] = rule;
      expressions_[each] = expression;
    }
  }
}

std::optional<SizePattern::Rule> SizePattern::find_rule(std::span<const Sizes> samples, int position,
                                                        std::span<const int> known) {
  const Sizes& largest =
      *std::ranges::max_element(samples, {}, [&](const Sizes& sizes) { return sizes[position]; });
  std::vector<Rule> candidates;
  const auto add_multiple = [&](int first, int second) {
    const auto unit = Rule{1, first, second}.apply<long double>(largest);
    if (unit >= 1) candidates.push_back({static_cast<std::int64_t>(largest[position] / unit), first, second});
  };
  for (const int first : known) add_multiple(first, none);
  for (const int first : known)
    candidates.push_back({.scale = 1, .first = first, .offset = largest[position] - largest[first]});
  for (const int first : known) {
    for (const int second : known) {
      add_multiple(first, second);
      candidates.push_back({.scale = 1, .first = first, .addend = second});
    }
  }
  const auto found = std::ranges::find_if(candidates, [&](const Rule& rule) {
    return std::ranges::all_of(samples, [&](const Sizes& sizes) { return rule.holds(sizes, position); });
  });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

void SizePattern::add_symbol(std::span<const Sizes> samples, int position) {
  ir::Interval interval{0, ir::largest_extent};
  // A size that has been small so far may yet grow.
  std::int64_t hint = 32;
  for (const Sizes& sample : samples) {
    if (sample[position] < 0) interval.low = -ir::largest_extent;
    hint = std::max(hint, sample[position]);
  }
  symbols_.push_back(ir::make_symbol("n" + std::to_string(symbols_.size()), interval, hint));
  symbol_positions_.push_back(position);
  expressions_[position] = ir::Index(symbols_.back());
}

bool SizePattern::matches(const Sizes& sizes) const {
  for (int position = 0; position < std::ssize(rules_); ++position) {
    if (!rules_[position].holds(sizes, position)) return false;
  }
  for (std::size_t at = 0; at < symbols_.size(); ++at) {
    if (sizes[symbol_positions_[at]] < symbols_[at]->interval.low) return false;
  }
  return true;
}

Sizes SizePattern::symbol_values(const Sizes& sizes) const {
  Sizes values;
  for (const int position : symbol_positions_) values.push_back(sizes[position]);
  return values;
}

}  // namespace tenweld::detail
