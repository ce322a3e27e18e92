#pragma once

#include <string>
#include <string_view>

#include "compiler/prelude/prelude.h"
#include "compiler/prelude/scope.h"

namespace tenweld::compiler::prelude {

// Turns a line of template text into C. Whatever it refers to is added to `definitions`, once, after the
// definitions that it needs in turn.
std::string expand(std::string_view text, const Scope& scope, const ir::Target& target,
                   Definitions& definitions);

}  // namespace tenweld::compiler::prelude
