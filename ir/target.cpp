#include "ir/target.h"

#include <array>

namespace tenweld::ir {

std::span<const Target> named_targets() {
  static const std::array targets{
      Target{"x86-64", InstructionSet::sse2, 16, 16},
      Target{"x86-64-v3", InstructionSet::avx2, 32, 16, true},
      Target{"x86-64-v4", InstructionSet::avx512, 64, 32, true, false, false, 32 << 10, 1 << 20},
      Target{"aarch64", InstructionSet::neon, 16, 32, true},
  };
  return targets;
}

std::span<const Target> portable_targets() { return named_targets().first(3); }

}  // namespace tenweld::ir
