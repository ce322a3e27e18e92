#include "ir/target.h"

#include <array>

namespace tenweld::ir {

std::span<const Target> portable_targets() {
  static const std::array targets{
      Target{"x86-64", InstructionSet::sse2, 16, 16},
      Target{"x86-64-v3", InstructionSet::avx2, 32, 16, true},
      Target{"x86-64-v4", InstructionSet::avx512, 64, 32, true, false, false, 32 << 10, 1 << 20},
  };
  return targets;
}

}  // namespace tenweld::ir
