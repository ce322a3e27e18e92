#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace tenweld::compiler::prelude {

// Evaluates an integer formula in C's syntax: ! - * / % + < <= > >= == != ^ && || ?: and parentheses,
// with min(a, b), max(a, b), log2(a) and exp2(a).
std::int64_t evaluate(std::string_view formula,
                      const std::function<std::int64_t(std::string_view)>& value_of);

// Removes the run of letters, digits and underscores that starts `text`, and returns it.
std::string_view take_word(std::string_view& text);

std::string_view trimmed(std::string_view text);

}  // namespace tenweld::compiler::prelude
