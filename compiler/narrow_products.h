#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Makes each sum of products read its operands from before they were widened, so that no wide copy is stored
// and the scheduler can use dot instructions. Those take one signed and one unsigned byte; where both are
// alike, one is offset by 128 and the sum corrected. With `round_to_bf16`, f32 matmuls get bf16 operands.
void narrow_products(ir::Program& program, bool round_to_bf16);

}  // namespace tenweld::compiler
