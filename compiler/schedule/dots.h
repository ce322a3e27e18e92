#pragma once

#include "ir/stages.h"
#include "ir/target.h"

namespace tenweld::compiler {

// Rewrites sums of products of bytes, or of bf16, as sums of `dot`s of 32-bit words. A word is a load where
// its elements lie side by side; otherwise it is a computed operand, which gets packed like any other. So the
// rest of the scheduler sees a 32-bit reduction a quarter or half as long.
void form_dots(ir::Program& program, const ir::Target& target, ir::Stage& stage);

}  // namespace tenweld::compiler
