#pragma once

#include <functional>
#include <vector>

#include "compiler/schedule/nest.h"
#include "ir/target.h"

namespace tenweld::compiler {

// How many terms of its reductions the nest should take at a time, right across its tile; 0 for all of them.
// That suits a column sum, which would otherwise use a cache line or two of each long row, and a contraction
// whose panels would not fit in cache.
std::int64_t strip_length(const ir::Target& target, const Nest& nest);

// Makes an array in the scratch for a tile of these axes, and gives the load of the current point.
using ScratchAllocator = std::function<ir::Expr(ir::DType, const std::vector<ir::Axis>&)>;

// The same as nests that clear totals in the scratch, add each strip to them, and finish from them.
std::vector<Nest> sum_in_strips(const Nest& nest, const ScratchAllocator& allocate);

}  // namespace tenweld::compiler
