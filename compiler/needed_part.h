// A contraction whose results are mostly thrown away, as by `tril`, skips whole register tiles.
#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// The condition under which the stage needs its reductions: it is affine in the stage's axes, and
// each store selects a literal where it fails. Null if there is none.
ir::Expr needed_part(const ir::Stage& stage);

// In the form that `needed_part` finds. With a null condition, the value itself.
ir::Expr zero_unless(ir::Expr condition, ir::Expr value);

}  // namespace tenweld::compiler
