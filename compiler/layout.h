#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Puts the channels of a temporary last where a convolution sums over them, and likewise in the temporaries
// that lead up to it, so that a chain of layers transposes only at its ends. The layouts of tiles and of
// packed constants depend on the vector axis, and are chosen with it: see schedule/tile_layout.h.
void layout(ir::Program& program);

}  // namespace tenweld::compiler
