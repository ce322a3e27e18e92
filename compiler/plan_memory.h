#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Orders the kernels so that an old value is read before it is replaced, does updates in place where nothing
// needs the old value afterwards, and gives each temporary an offset in one arena by its lifetime.
void plan_memory(ir::Program& program);

// What happens without it: each temporary has memory of its own.
void place_temporaries_apart(ir::Program& program);

}  // namespace tenweld::compiler
