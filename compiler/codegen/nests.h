#pragma once

#include "compiler/codegen/builder.h"
#include "compiler/schedule/nest.h"

namespace tenweld::compiler {

// The statements of one task. Each loop runs over whole register tiles, then over what is left, with a mask
// on the last vector.
std::vector<ir::Statement> build_task(ir::Program& program, const ScheduledKernel& kernel, Builder& builder);

}  // namespace tenweld::compiler
