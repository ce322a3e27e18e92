#pragma once

#include "ir/stages.h"
#include "ir/target.h"

namespace tenweld::compiler {

// A long product of a matrix with its own transpose, such as a covariance, is computed for one triangle, and
// a second stage mirrors that.
void mirror_symmetric_products(ir::Program& program, const ir::Target& target);

}  // namespace tenweld::compiler
