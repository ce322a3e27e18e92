#pragma once

#include "compiler/schedule/panels.h"
#include "compiler/schedule/tile.h"

namespace tenweld::compiler {

// Adds the nests that move a tile's data through the scratch: panels ahead of the nest that reads them, and
// transposed stores after. They are ordinary stages, scheduled like any other.
void add_packing(ir::Program& program, const Machine& machine, Tile& tile);

}  // namespace tenweld::compiler
