#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/prelude/prelude.h"

namespace tenweld::compiler::prelude {

// What a template is expanded for.
struct Scope {
  VectorType type{ir::DType::i64, 1};
  std::optional<ir::DType> result;  // of a cast
  std::optional<int> stride;        // of a shuffled load or an interleaved store
  std::string_view function;        // the template of the definition that is being written
  std::vector<std::pair<std::string_view, std::string>> variables;

  [[nodiscard]] Scope with(std::string_view variable, std::string value) const;
  // Applies the words between a reference's angle brackets.
  [[nodiscard]] Scope modified(std::string_view words, const ir::Target& target) const;

  // The value of a variable, or of a word that describes the type or the target.
  [[nodiscard]] std::optional<std::string> text_of(std::string_view name) const;
  [[nodiscard]] std::optional<std::int64_t> fact(std::string_view name, const ir::Target& target) const;

  // What sets this instance of a function apart from the others: "_f32x16_to_i32".
  [[nodiscard]] std::string suffix() const;
};

}  // namespace tenweld::compiler::prelude
