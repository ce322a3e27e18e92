#pragma once

#include <optional>
#include <vector>

#include "compiler/schedule/nest.h"

namespace tenweld::compiler {

// An index predicate, such as a causal mask, that makes the far end of some loops pointless.
struct Cutoff {
  ir::Index limit;               // in the shared axes: iterations from here on change no result
  std::vector<ir::Symbol> axes;  // the loops that may stop there; all have one extent
};

std::optional<Cutoff> find_cutoff(const ir::Program& program, const ir::Kernel& kernel,
                                  const std::vector<Nest>& nests);

}  // namespace tenweld::compiler
