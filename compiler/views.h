#pragma once

#include <vector>

#include "ir/graph.h"

namespace tenweld::compiler {

// Where an elementwise op or a broadcast reads an operand for its result at `at`.
std::vector<ir::Index> broadcast_indices(const ir::Shape& operand, const std::vector<ir::Index>& at);

// Where a view reads its operand for its result at `at`. An update maps its values as a slice does.
std::vector<ir::Index> view_indices(const ir::Operation& view, const ir::Shape& operand,
                                    const std::vector<ir::Index>& at);

}  // namespace tenweld::compiler
