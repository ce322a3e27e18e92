#pragma once

#include "api/core/storage.h"
#include "ir/index.h"

namespace tenweld::detail {

// The most specific description of some lists of sizes: each position is a constant, a free symbol, or a
// simple function of other positions. The functions let the compiler see through reshapes, pads and joins.
class SizePattern {
 public:
  explicit SizePattern(std::span<const Sizes> samples);

  [[nodiscard]] bool matches(const Sizes& sizes) const;
  [[nodiscard]] Sizes symbol_values(const Sizes& sizes) const;

  [[nodiscard]] const std::vector<ir::Symbol>& symbols() const { return symbols_; }
  [[nodiscard]] const std::vector<ir::Index>& expressions() const { return expressions_; }

 private:
  static constexpr int none = -1;

  // scale * first * second + addend + offset, where those that are positions may be `none`.
  struct Rule {
    std::int64_t scale = 0;
    int first = none, second = none, addend = none;
    std::int64_t offset = 0;

    template <typename Value, typename Values>
    Value apply(const Values& values) const;
    [[nodiscard]] bool holds(const Sizes& sizes, int position) const;
  };

  static std::optional<Rule> find_rule(std::span<const Sizes> samples, int position,
                                       std::span<const int> known);
  void add_symbol(std::span<const Sizes> samples, int position);

  std::vector<Rule> rules_;
  std::vector<ir::Index> expressions_;
  std::vector<ir::Symbol> symbols_;
  std::vector<int> symbol_positions_;
};

}  // namespace tenweld::detail
