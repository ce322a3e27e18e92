#pragma once

#include <vector>

#include "ir/stages.h"

namespace tenweld::compiler {

struct Constancy {
  bool derived = false;        // from constant inputs alone
  bool worth_storing = false;  // derived, and no larger than the constants that it comes from
};

// For each array of a program whose kernels have one stage.
std::vector<Constancy> find_constants(const ir::Program& program);

// Moves the kernels that read only constants into the set-up, unless they would enlarge them.
void hoist_constants(ir::Program& program);

}  // namespace tenweld::compiler
