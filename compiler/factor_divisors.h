#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Rewrites sum(a / d * b) as sum(a * b) / d where d is the same for all terms and nothing else needs a / d,
// as when attention's weights meet its values. Part of multi_expr, and runs first in it.
void factor_divisors(ir::Program& program);

}  // namespace tenweld::compiler
