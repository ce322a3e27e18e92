#pragma once

#include <vector>

#include "compiler/schedule/nest.h"
#include "compiler/schedule/panels.h"

namespace tenweld::compiler {

// The part of the layout pass that runs inside the scheduler, since the best layout of a tile or a packed
// constant and the best vector axis decide each other.

// Fills in the nests' blockings. Gives the shared axis that should be contiguous in the tile arrays; null if
// they should keep their own order, as they do unless `may_reorder`.
ir::Symbol choose_layout_and_blockings(const Machine& machine, const ir::Kernel& kernel,
                                       std::vector<Nest>& nests, bool may_reorder);

// The nest's operands that are worth packing, once its tile arrays have that layout.
std::vector<ir::Expr> panels_in_layout(const Machine& machine, const ir::Kernel& kernel, const Nest& nest,
                                       const ir::Symbol& innermost);

// Makes the nest read its constant operands from packed copies, which the kernels added to `setup` fill.
// Packing only permutes stored bytes, so a compressed constant stays compressed.
void prepare_constants(ir::Program& program, const Machine& machine, Nest& nest,
                       std::vector<ir::Kernel>& setup);

}  // namespace tenweld::compiler
