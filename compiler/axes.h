#pragma once

#include <optional>
#include <vector>

#include "ir/stages.h"

namespace tenweld::compiler {

// Reshaping iteration spaces: axes go in memory order, neighbours that are only used together become one, and
// an axis is split where that removes a division.

// For a reduction whose loads have an index per dimension.
ir::Expr merge_reduced_axes(const ir::Program& program, ir::Expr reduction);

// Also leaves each access with one index, its offset. A tile array is laid out as if it were whole, shared
// axes first, and its shape becomes what it holds for one point on them.
void flatten_kernel(ir::Program& program, ir::Kernel& kernel);

// The flattened kernel with a shared axis joined to a neighbour, although indices must then divide. Nothing
// if no neighbour selects from the same operands.
std::optional<ir::Kernel> with_rows_joined(ir::Kernel kernel, const ir::Symbol& rows);

// Largest stride first. An axis that the offset doesn't follow goes before the rest.
void sort_by_stride(std::vector<ir::Axis>& axes, const ir::Index& offset);

// The maximum for an argmax, the minimum for an argmin.
ir::Expr extreme_value(ir::Combiner combiner, std::vector<ir::Axis> axes, ir::Expr value);

}  // namespace tenweld::compiler
