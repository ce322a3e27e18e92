#pragma once

#include "compiler/schedule/schedule.h"
#include "ir/plan.h"

namespace tenweld::compiler {

// Schedules each kernel, emits its C, and lists the steps that run them. `trace`, if set, receives the stages
// of each kernel as scheduled.
ir::Plan assemble(ir::Program& program, const ir::Target& target, ScheduleOptions options,
                  const std::function<void(std::string_view)>& trace);

}  // namespace tenweld::compiler
