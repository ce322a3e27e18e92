#pragma once

#include <vector>

#include "ir/stages.h"

namespace tenweld::compiler {

// For programs whose kernels still have one stage with one store. Gives, for each array, the stage that could
// be evaluated in place of a load from it; null if it has none.
std::vector<ir::Stage*> inlinable_producers(ir::Program& program);

// The value that `producer` would have left where `load` reads.
ir::Expr value_at(const ir::Stage& producer, ir::Expr load);

// Adds the names that `into` lacks.
void merge_op_names(std::vector<std::string>& into, const std::vector<std::string>& from);

}  // namespace tenweld::compiler
