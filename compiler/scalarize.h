#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Keeps temporaries out of memory. Stages of a kernel that have one domain become one loop nest, which passes
// values in registers, reads each element once and stores last. A temporary that only one kernel touches
// shrinks to a tile in the thread's scratch.
void scalarize(ir::Program& program);

}  // namespace tenweld::compiler
