#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace tenweld::ir {

// Spells control characters as \xNN, so that a user's name can't break a line or drive a terminal.
inline std::string printable(std::string_view text) {
  std::string result;
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    result += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, character);
  }
  return result;
}

}  // namespace tenweld::ir
