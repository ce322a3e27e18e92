#pragma once

#include <fmt/core.h>
#include <xxhash.h>

#include <string>
#include <string_view>

namespace tenweld::runtime {

inline constexpr std::size_t digest_digits = 32;

// A 128-bit hash, in lower-case hexadecimal.
inline std::string digest(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace tenweld::runtime
