#pragma once

#include <functional>
#include <vector>

#include "compiler/schedule/nest.h"

namespace tenweld::compiler {

// Whether the nest reduces down long rows that it reads only once, as a column sum or a vector times a matrix
// does. Walking down a register tile's few columns would use a cache line or two of each row.
bool sums_in_strips(const Nest& nest);

// Makes an array in the scratch for a tile of these axes, and gives the load of the current point.
using ScratchAllocator = std::function<ir::Expr(ir::DType, const std::vector<ir::Axis>&)>;

// The same as nests that read a few rows at a time, right across the tile, into totals in the scratch.
std::vector<Nest> sum_in_strips(const Nest& nest, const ScratchAllocator& allocate);

}  // namespace tenweld::compiler
