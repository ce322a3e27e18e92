#pragma once

#include <vector>

#include "compiler/schedule/nest.h"
#include "compiler/schedule/panels.h"

namespace tenweld::compiler {

struct Tiling {
  std::vector<ir::Index> sizes;    // for each shared axis; a multiple of every nest's step along it
  ir::Bindings derived;            // the symbols in them, which a call works out from its own sizes
  std::vector<std::size_t> order;  // the axes from slowest to fastest, as tasks go by
};

// Tiles that fit the caches, are worth a task, and are many enough for any thread count. A size may be an
// expression in the run-time sizes.
Tiling choose_tiling(const Machine& machine, const ir::Kernel& kernel, const std::vector<Nest>& nests);

}  // namespace tenweld::compiler
