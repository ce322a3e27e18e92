#pragma once

#include <string_view>

#include "ir/target.h"

namespace tenweld::runtime {

inline constexpr std::string_view native_target_name = "native";

const ir::Target& portable_target(ir::InstructionSet instructions);

// The widest portable target that this CPU runs, with its own caches and dot instructions.
const ir::Target& native_target();

bool can_run(const ir::Target& target);

// "native" or a portable target. Throws Error if the name is unknown or `cpu` can't run it.
ir::Target find_target(std::string_view name, const ir::Target& cpu = native_target());

}  // namespace tenweld::runtime
