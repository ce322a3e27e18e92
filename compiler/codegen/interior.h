#pragma once

#include <optional>
#include <vector>

#include "ir/stages.h"

namespace tenweld::compiler {

// A padded stage, away from its edges.
struct Interior {
  std::vector<ir::Index> conditions;  // all are >= 0 there
  std::vector<ir::Store> stores;      // without their guards
};

// Nothing unless the stage has padding along the vector axis, and rows long enough to have an interior.
std::optional<Interior> find_interior(const ir::Stage& stage, const ir::Symbol& vector_axis);

struct Range {
  ir::Symbol axis;
  ir::Index first;
  int count = 1;
};

// Not below zero if the whole box lies in the interior.
ir::Index margin(const Interior& interior, const std::vector<Range>& box);

}  // namespace tenweld::compiler
