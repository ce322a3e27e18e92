#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// A temporary that is a few operations on arrays which are stored anyway is not kept for later kernels: they
// compute it again. So a training step keeps a norm's input to the gradients, and not also its result.
// Kernels are merged already, and each stage has one store.
void recompute_cheap_arrays(ir::Program& program);

}  // namespace tenweld::compiler
