#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Evaluates a pointwise producer inside its consumers, when recomputing it costs less than storing it. No
// stage grows past a few hundred operations. Takes time linear in the program.
void multi_expr(ir::Program& program);

}  // namespace tenweld::compiler
