#pragma once

#include <vector>

#include "ir/stages.h"
#include "ir/target.h"

namespace tenweld::compiler {

// What the scheduler knows besides the stage.
struct Machine {
  const ir::Target& target;
  const std::vector<ir::Array>& arrays;
  bool packs_constants = true;
  std::vector<ir::Axis> shared;  // the axes that tasks are cut from
};

// An operand that is evaluated ahead of its stage, into the order in which the stage reads it.
struct Panel {
  ir::Expr value;
  bool prepared = false;  // a constant, packed before the first call
};

// The operands worth packing, when vectors of `lanes` run along `vector_axis` (null if along the reductions):
// those that a reduction reuses and that are computed or scattered, and those that lie the other way round.
std::vector<Panel> find_panels(const Machine& machine, const ir::Stage& stage, const ir::Symbol& vector_axis,
                               int lanes);

// Whether the operand is too large for the nearest cache, and each part of it serves one output.
bool is_streamed(const ir::Target& target, const ir::Stage& stage, ir::Expr operand);

// Whether the store should go to the scratch first, and be transposed from there.
bool is_transposed_store(const ir::Stage& stage, const ir::Store& store, const ir::Symbol& vector_axis);

// The offset of a point in a dense array over `axes` that is cut into strips of `width` along `across`. Each
// strip holds all of the axes that follow `across`. `shape` receives the array's.
ir::Index strip_offset(const std::vector<ir::Axis>& axes, const ir::Symbol& across, const ir::Index& width,
                       ir::Shape& shape);

// One width for all register tiles, so that one packed copy of a constant serves any number of rows.
int prepared_width(const ir::Target& target, const ir::Stage& stage, int lanes);

}  // namespace tenweld::compiler
