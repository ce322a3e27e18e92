#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Rewrites sum(a / d * b) as sum(a * b) / d where d is the same for all terms and nothing else needs a / d,
// as when attention's weights meet its values. Multiplying by 1 / d counts too. It is switched off with
// multi_expr.
void factor_divisors(ir::Program& program);

}  // namespace tenweld::compiler
