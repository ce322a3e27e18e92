#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Part of plan_memory. Reorders kernels, drops the copies that an update can do without, and fills in
// Array::shares and Program::in_place.
void update_in_place(ir::Program& program);

// The array whose memory this one uses, which is mostly itself.
int memory_of(const ir::Program& program, int array);

}  // namespace tenweld::compiler
