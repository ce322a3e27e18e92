#pragma once

#include <cstdint>

namespace tenweld::ir {

// For in-memory tables only: equal hashes are always confirmed by comparing.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t product = (seed ^ value) * 0x9e3779b97f4a7c15ULL;
  return (product ^ (product >> 29)) + 1;
}

}  // namespace tenweld::ir
