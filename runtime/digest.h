#pragma once

#include <string>
#include <string_view>

namespace tenweld::runtime {

inline constexpr std::size_t digest_digits = 32;

// A 128-bit hash, in lower-case hexadecimal.
std::string digest(std::string_view text);

}  // namespace tenweld::runtime
