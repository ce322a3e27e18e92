#pragma once

#include <memory>

#include "ir/loops.h"
#include "ir/plan.h"
#include "ir/target.h"

namespace tenweld::compiler {

// The kernel as a C function, named for `op` and for its own text. Also gives the arrays' names in it.
ir::KernelCode emit_c(std::shared_ptr<const ir::LoopKernel> kernel, const ir::Target& target,
                      const std::string& op, std::vector<std::string>& array_names);

}  // namespace tenweld::compiler
