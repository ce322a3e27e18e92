#pragma once

#include <functional>
#include <vector>

#include "ir/stages.h"

namespace tenweld::compiler {

// Orders the kernels so that arrays live briefly. Checks come first. A kernel that leaves far less in the
// arena than it reads there, as a weight's gradient does, runs as soon as it can. One that would like to
// overwrite arrays, which `overwritten` gives, waits for their other readers.
void order_kernels(ir::Program& program,
                   const std::function<std::vector<int>(const ir::Kernel&)>& overwritten);

}  // namespace tenweld::compiler
