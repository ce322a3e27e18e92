#pragma once

#include <optional>
#include <vector>

#include "ir/stages.h"

namespace tenweld::compiler {

// Questions about stages that several passes ask. Sizes are estimates, taken at the symbols' hints.

// A reduction this short is written out, and a loop this short is unrolled.
inline constexpr int short_extent = 4;

// A tile with a halo has at least this many rows of its own for each.
inline constexpr int rows_for_each_of_a_halo = 6;

inline bool is_short(const ir::Index& extent) {
  return extent.is_constant() && extent.constant() <= short_extent;
}

// Roughly, vector instructions. Not counting its parts.
int cost_of(ir::Expr node);

double volume(const std::vector<ir::Axis>& axes);
// Of those of the axes that the node depends on.
double footprint(ir::Expr node, const std::vector<ir::Axis>& axes);
// The axes of the stage, then those of its reductions, outer ones first.
std::vector<ir::Axis> all_axes(const ir::Stage& stage);
std::vector<ir::Axis> private_axes(const ir::Kernel& kernel, const ir::Stage& stage);
// Loop iterations, reduced axes included.
ir::Index work_of(const ir::Stage& stage);
double work_of(const ir::Kernel& kernel);

std::vector<ir::Expr> reductions_of(const ir::Stage& stage);
// For a sum of small integers that are widened to be summed, a type that holds any `narrow_run` of them.
inline constexpr std::int64_t narrow_run = 120;
std::optional<ir::DType> narrow_total(ir::Combiner combiner, ir::Expr term);
// The loads inside a reduction that vary along it.
std::vector<ir::Expr> streamed_loads(ir::Expr reduction);
// Whether the stage has a reduction that uses each value that it reads for several outputs, as matmul does.
bool is_contraction(const ir::Stage& stage);

// One that is no update of another array.
inline bool is_plain_temporary(const ir::Array& array) {
  return array.storage == ir::Storage::temporary && array.updates < 0;
}

// Then it can't be skipped: a bad index must be reported wherever it lies.
bool checks_indices(ir::Expr node);
// Whether the node is a function of constant arrays and indices alone.
bool is_constant(const std::vector<ir::Array>& arrays, ir::Expr node);
// Whether the node loads each element of a row-major array once, in the order of the axes.
bool is_whole_array(const ir::Program& program, ir::Expr node, const std::vector<ir::Axis>& axes);
// Whether a chain of views has left the node with indices that must not grow further.
bool has_tangled_indices(ir::Expr node);
// For each division or remainder in the index, after how many steps along the symbol it comes round.
std::vector<ir::Index> periods_along(const ir::Index& index, const ir::Symbol& symbol);
// The axis that has stride 1 in the access, if one does.
const ir::Axis* contiguous_axis(const ir::Index& offset, const std::vector<ir::Axis>& axes);

}  // namespace tenweld::compiler
