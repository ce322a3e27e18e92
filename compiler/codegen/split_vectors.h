#pragma once

#include "ir/loops.h"
#include "ir/target.h"

namespace tenweld::compiler {

// The same kernel, with the same bits, in which no value is wider than a register. Clang does this by itself;
// gcc keeps a wider value in memory, and compares its lanes one by one.
ir::LoopKernel split_wide_vectors(const ir::LoopKernel& kernel, const ir::Target& target);

}  // namespace tenweld::compiler
