// Graphs and plans as bytes, for caches. Only the build that wrote them can read them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/graph.h"
#include "ir/plan.h"
#include "ir/target.h"

namespace tenweld::ir {

// Equal, in any process, for graphs that differ only in the identity of their symbols.
std::string serialize(const Graph& graph, const Target& target);

// Without the kernels' loop nests.
std::string serialize(const Plan& plan);
// `symbols` take the places of those that the plan had.
Plan deserialize_plan(std::string_view bytes, std::span<const Symbol> symbols);

}  // namespace tenweld::ir
