#pragma once

#include <string>
#include <vector>

#include "ir/stages.h"
#include "ir/target.h"

namespace tenweld::compiler {

// A kernel, and those of its shared axes that a merge would leave shared.
struct MergeSide {
  const ir::Kernel& kernel;
  std::vector<ir::Axis> kept;

  [[nodiscard]] bool loses_axes() const { return kept.size() < kernel.shared.size(); }
};

// Why the merged kernel would be slower than the two apart; empty if it would not. With a halo, each tile
// computes that many more rows of the first.
std::string reason_to_keep_apart(const ir::Program& program, const ir::Target& target, const MergeSide& first,
                                 const MergeSide& second, int halo);

}  // namespace tenweld::compiler
