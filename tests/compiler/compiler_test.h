#pragma once

#include <gtest/gtest.h>

#include "tests/random_programs/builder.h"
#include "tests/random_programs/plan_shape.h"

namespace tenweld::proof {

struct CompilerTest : testing::Test, Builder {
  NodeId floats(const Shape& shape) { return input(DType::f32, shape); }

  // Compares the outputs with the reference on each target, and gives the shape on the widest.
  PlanShape checked(const std::vector<NodeId>& outputs,
                    const std::vector<std::string>& disabled_passes = {}) {
    program.graph.outputs = outputs;
    program.settings.disabled = {disabled_passes.begin(), disabled_passes.end()};
    for (const ir::Target& target : runnable_targets()) {
      program.settings.target = target;
      program.optimise_c = &target == &runnable_targets().back();
      Tally tally;
      EXPECT_EQ(find_fault(program, tally), "") << to_string(program);
      EXPECT_EQ(tally.unjudged, 0);
    }
    return shape_of(program);
  }
};

}  // namespace tenweld::proof
