#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// A long reduction with few outputs can't be shared among threads. This cuts it into a stage of partial
// results and a stage that joins them. The cuts depend on the shapes alone, never on the thread count.
void split_reduction(ir::Program& program);

}  // namespace tenweld::compiler
