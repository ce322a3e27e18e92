#pragma once

#include <tenweld/options.h>

#include "ir/graph.h"
#include "ir/plan.h"

namespace tenweld::detail {

// What the compiler makes of the graph. A plan that comes from the disk cache has no loop nests.
ir::Plan find_or_make_plan(const ir::Graph& graph, const Options& options);

}  // namespace tenweld::detail
