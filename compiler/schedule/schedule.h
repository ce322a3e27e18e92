#pragma once

#include <vector>

#include "compiler/schedule/nest.h"
#include "ir/target.h"

namespace tenweld::compiler {

struct ScheduleOptions {
  bool optimise = true;  // else plain scalar loops
  bool layout = true;
};

// Picks each stage's vector axis, register tile, panels and loop order, and the kernel's tiles, which are its
// tasks. The kernel must be flattened. Kernels that pack its constants are appended to `setup`, flattened
// too.
ScheduledKernel schedule(ir::Program& program, const ir::Kernel& given, const ir::Target& target,
                         ScheduleOptions options, std::vector<ir::Kernel>& setup);

}  // namespace tenweld::compiler
