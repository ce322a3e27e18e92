// Text is UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace llm {

// Takes a character off the front. It is negative for bytes that are not one.
std::int32_t take_character(std::string_view& text);
std::string spell(std::int32_t character);

// Throws ValueError, which names the text as `what`.
void require_utf8(std::string_view text, std::string_view what);
std::string_view without_byte_order_mark(std::string_view text);
std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);
std::string compose(std::string_view text);  // to NFC

// Passes on whole characters only. Bytes that can't be one become U+FFFD.
class CharacterStream {
 public:
  std::string push(std::string_view bytes);
  std::string finish();

 private:
  std::string pending_;
};

}  // namespace llm
