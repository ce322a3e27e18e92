#pragma once

#include "api/export/text.h"
#include "ir/target.h"

namespace tenweld::detail {

// The parts of the templates that depend on the CPU: which features the kernels are built with, the test for
// them, and the float mode.
Fields machine_fields(const ir::Target& target);

}  // namespace tenweld::detail
