#pragma once

#include "ir/stages.h"

namespace tenweld::compiler {

// An index component takes no tensor, so it needs no array: it becomes arithmetic on its consumer's loop
// indices, through any view. A sum of where(index == id, table, 0) over that index becomes one guarded load.
void index_component_fusion(ir::Program& program);

}  // namespace tenweld::compiler
