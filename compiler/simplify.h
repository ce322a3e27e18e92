#pragma once

#include "ir/graph.h"

namespace tenweld::compiler {

// Folds constants, drops ops that change nothing, shares equal nodes and removes those that no output needs.
// No value changes.
ir::Graph simplify(const ir::Graph& graph);

}  // namespace tenweld::compiler
