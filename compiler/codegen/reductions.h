#pragma once

#include "compiler/schedule/nest.h"

namespace tenweld::compiler {

// Rewrites the nest's reductions as the loops that will run: over vectors, into several accumulators, with a
// masked remainder and a last step across the lanes; long f32 sums in runs; short loops written out.
void expand_reductions(Nest& nest, const ir::Axis& lane);

}  // namespace tenweld::compiler
