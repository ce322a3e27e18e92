#pragma once

#include <tenweld/program.h>

#include "api/core/node.h"
#include "runtime/size_program.h"

namespace tenweld::detail {

// What a call's arguments must be, and how the values of the symbols follow from them.
class Signature {
 public:
  struct PlacedCondition {
    Condition condition;
    int left, right;
  };

  Signature() = default;
  // Throws ShapeError if a symbol's value can't be found from the arguments.
  explicit Signature(std::vector<Spec> specs);

  [[nodiscard]] const std::vector<Spec>& specs() const { return specs_; }
  [[nodiscard]] const std::vector<ir::Symbol>& symbols() const { return symbols_; }
  [[nodiscard]] std::string label(std::size_t argument) const;

  // Throws ShapeError if no argument gives one of its symbols.
  void require_known(const Dim& dim) const;
  // Where bind() will leave its value. The symbols' come first.
  int place(const Dim& dim);
  void require(Condition condition);
  [[nodiscard]] std::size_t value_count() const { return sizes_.value_count(); }
  [[nodiscard]] const runtime::SizeProgram& sizes() const { return sizes_; }
  [[nodiscard]] const std::vector<PlacedCondition>& conditions() const { return conditions_; }

  // Checks the arguments against the specs and the conditions. Tensors among them are evaluated.
  void bind(std::span<const Argument> arguments, std::span<std::int64_t> values) const;

 private:
  // An argument's extent is scale * symbol + offset.
  struct Source {
    int argument, axis;
    std::int64_t scale, offset;
  };
  struct Extent {
    int argument, axis, place;
  };

  void find_sources(bool bare_symbols_only);
  void check_type(std::size_t position, const Argument& argument) const;
  [[nodiscard]] std::int64_t extent(std::span<const Argument> arguments, int position, int axis) const;
  [[noreturn]] void refuse_shape(std::size_t position, const Argument& argument,
                                 std::string_view context = {}) const;
  [[nodiscard]] std::string describe(std::span<const std::int64_t> values) const;

  std::vector<Spec> specs_;
  std::vector<ir::Symbol> symbols_;
  std::vector<Source> sources_;
  std::vector<Extent> symbolic_extents_;
  std::vector<PlacedCondition> conditions_;
  runtime::SizeProgram sizes_;
};

// The value of an argument that is a number, or that has no axes.
ir::Literal number_of(const Argument& argument);

}  // namespace tenweld::detail
