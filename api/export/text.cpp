#include "api/export/text.h"

#include "ir/invariant.h"

namespace tenweld::detail {

std::string fill(std::string_view text, const Fields& fields) {
  std::string filled;
  for (std::size_t start = 0; (start = text.find('@')) != std::string_view::npos;) {
    const std::size_t end = text.find('@', start + 1);
    const auto field = fields.find(text.substr(start + 1, end - start - 1));
    ir::invariant(field != fields.end(), "a template names a field that has no text");
    filled.append(text.substr(0, start)).append(field->second);
    text.remove_prefix(end + 1);
  }
  return filled.append(text);
}

std::string identifier_part(std::string_view text) {
  constexpr std::size_t longest = 48;
  std::string part;
  for (const char letter : text.substr(0, longest)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
        (letter >= '0' && letter <= '9')) {
      part += letter;
    } else if (!part.empty() && part.back() != '_') {
      part += '_';
    }
  }
  if (part.ends_with('_')) part.pop_back();
  return part;
}

}  // namespace tenweld::detail
