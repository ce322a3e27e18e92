#pragma once

#include <tenweld/tenweld.h>

#include "api/inspect.h"
#include "tests/random_programs/program.h"

namespace tenweld::proof {

using Tensors = std::vector<Tensor>;

// What `compile` would make of the function, whatever the environment says. Inputs hold small whole numbers,
// which for ids are 0 to 3; each symbol is `size`.
inline Program traced(const TensorFunction& function, const std::vector<Spec>& specs, std::int64_t size = 0) {
  const detail::InspectedGraph inspected = detail::graph_of(function, specs);
  Program program{inspected.graph, std::vector<Filling>(inspected.graph.inputs.size()), inspected.parameters};
  for (const ir::Node& node : program.graph.nodes()) {
    if (node.op == ir::Op::input && node.dtype == ir::DType::i64)
      program.fillings[node.bits] = {Filling::Kind::range, 0, 4};
  }
  program.calls = {std::vector<std::int64_t>(program.graph.symbols.size(), size)};
  program.settings.target = runnable_targets().back();
  return program;
}

}  // namespace tenweld::proof
