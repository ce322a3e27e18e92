// What a plan does, counted on its loop IR. For tests of the passes and of kernels' shapes.
#pragma once

#include <cstdint>
#include <map>

#include "ir/plan.h"
#include "tests/random_programs/program.h"

namespace tenweld::proof {

// Of a call; set-up steps, packing panels and tiles in scratch are not counted.
struct PlanShape {
  int kernels = 0;
  int arrays = 0;
  int temporaries = 0;
  std::int64_t largest_temporary = 0;  // in elements
  std::int64_t arena_bytes = 0;
  std::int64_t scratch_bytes = 0;  // the most that a step needs on one thread
  int loop_depth = 0;              // within a task
  // Counted by following the loops, in vector lanes. By slot.
  std::map<int, std::int64_t> loads_from_input, stores_to_output;
  std::int64_t other_loads = 0, other_stores = 0;  // of temporaries, outputs and scratch
  std::map<ir::Op, std::int64_t> lanes_computed;
  std::int64_t iterations = 0;  // of tasks and of loops
};

// At the program's first call.
PlanShape shape_of(const Program& program, const ir::Plan& plan);
inline PlanShape shape_of(const Program& program) {
  return shape_of(program, compiler::compile(program.graph, program.settings));
}

}  // namespace tenweld::proof
