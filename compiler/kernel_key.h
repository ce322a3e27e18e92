#pragma once

#include <string>
#include <vector>

#include "ir/stages.h"

namespace tenweld::compiler {

// Kernels with equal text differ only in which arrays and parameters they use, as a model's layers do.
struct KernelKey {
  std::string text;
  std::vector<int> arrays, parameters;  // in order of first use
};

KernelKey key_of(const ir::Program& program, const ir::Kernel& kernel);

}  // namespace tenweld::compiler
