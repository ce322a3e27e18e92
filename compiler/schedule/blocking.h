#pragma once

#include "compiler/schedule/nest.h"
#include "compiler/schedule/panels.h"

namespace tenweld::compiler {

// The vector axis and the register tile that cost least. With `may_pack`, it counts on the stage's panels.
Blocking choose_blocking(const Machine& machine, const ir::Stage& stage, bool may_pack);

// Whether the nest would wait on the divider, and divides long rows by one value each.
bool should_spare_divider(const ir::Target& target, const Nest& nest);

// For explain().
std::string describe(const Nest& nest);

}  // namespace tenweld::compiler
