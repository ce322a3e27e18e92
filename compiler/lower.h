#pragma once

#include "ir/graph.h"
#include "ir/stages.h"

namespace tenweld::compiler {

// Naive on purpose: each op becomes a kernel of one stage that writes its own array, and only a product stays
// inside the sum that consumes it. Views become index arithmetic.
ir::Program lower(const ir::Graph& graph);

}  // namespace tenweld::compiler
