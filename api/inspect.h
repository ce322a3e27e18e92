// For Tenweld's own tests: the IR behind the public types.
#pragma once

#include <tenweld/program.h>

#include "compiler/pipeline.h"
#include "ir/graph.h"
#include "ir/plan.h"

namespace tenweld::detail {

// A graph, with the values that it was captured with.
struct InspectedGraph {
  ir::Graph graph;
  std::vector<Tensor> inputs;  // by slot; an argument's or a Variable's is traced
  std::vector<std::uint64_t> parameters;
};

// What evaluating the tensors would compile, with every size and scalar a literal.
InspectedGraph graph_of(std::span<const Tensor> tensors);
// What compile_program would compile, without compiling it. compiler::compile takes it to any ir::Target.
InspectedGraph graph_of(const TensorFunction& function, const std::vector<Spec>& specs);

const ir::Plan& plan_of(const Program& program);

}  // namespace tenweld::detail
