#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// The C templates in templates/, parsed. README.md in this folder describes their language.
namespace tenweld::compiler::prelude {

// A line of text, or a directive with the lines that it governs.
struct Line {
  enum class Kind : std::uint8_t { text, choice, loop };

  Kind kind = Kind::text;
  std::string_view text;  // a choice's condition; a loop's variable and count
  std::vector<Line> body;
  std::vector<Line> otherwise;
};

struct Template {
  enum class Kind : std::uint8_t { text, declaration, inlined, function, cold, polynomial };

  Kind kind = Kind::text;
  std::string_view name;
  std::string_view before_name;  // a function's result type
  std::string_view after_name;   // parameters in parentheses, or how a declaration's C name is spelled
  std::vector<Line> body;
};

// Null if there is none.
const Template* find_template(std::string_view name);

}  // namespace tenweld::compiler::prelude
