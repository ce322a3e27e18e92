#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// Two steps that make a reduction write straight into the padded array that the next window slides over.

// Moves what a pad computes from a reduction's result into a stage of its own, which can become the
// reduction's epilogue. Kernels still have one stage with one store.
void separate_padding(ir::Program& program);

// A temporary that a kernel only copies and pads lives inside the padded array, and that kernel fills just
// the border. Kernels are merged already, and have yet to be ordered.
void pad_in_place(ir::Program& program);

}  // namespace tenweld::compiler
