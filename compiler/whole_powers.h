#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Turns a float's power of a whole literal, such as `(1 + rate) ** -360`, into repeated squaring. Each
// product's rounding error is carried beside it, so the result is as accurate as `pow`. The target must have
// fma.
void expand_whole_powers(ir::Program& program);

}  // namespace tenweld::compiler
