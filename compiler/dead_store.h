#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Removes the stores that nobody reads, then the stages and kernels that fed only them. A kernel's arguments
// are the arrays that it still touches.
void dead_store(ir::Program& program);

}  // namespace tenweld::compiler
