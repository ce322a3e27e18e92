#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace tenweld::ir {

// An x86 CPU that has one of these has those before it.
enum class InstructionSet : std::uint8_t { sse2, avx2, avx512, neon };

struct Target {
  std::string name;  // on x86, what Clang's -march takes
  InstructionSet instructions = InstructionSet::sse2;
  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  bool has_bf16_dot = false;
  bool has_int8_dot = false;
  // A core's data caches. They size tiles.
  std::int64_t l1_bytes = 32 << 10;
  std::int64_t l2_bytes = 512 << 10;
  bool has_fast_gather = false;   // the instruction beats a load for each lane
  bool has_slow_divider = false;  // a division takes longer than seven other instructions

  bool operator==(const Target&) const = default;
};

// Every target that C can be exported for.
std::span<const Target> named_targets();

// Those of them that the JIT has, narrowest first. The native target is the widest that the CPU runs,
// with its own caches and dot instructions.
std::span<const Target> portable_targets();

}  // namespace tenweld::ir
