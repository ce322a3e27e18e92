#pragma once

#include "api/grad/tape.h"

namespace tenweld::detail {

// From the cotangent of a primitive's result to that of one operand, perhaps still broadcast. It has no value
// where the result is a step function of the operand.
Tensor primitive_gradient(const Tape::Entry& entry, const Tensor& cotangent, int input);

}  // namespace tenweld::detail
