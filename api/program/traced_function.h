#pragma once

#include "api/core/capture.h"
#include "api/core/memory_order.h"
#include "api/core/trace.h"
#include "api/program/signature.h"

namespace tenweld::detail {

// A callable as a graph, with where each of the graph's inputs comes from at a call. The graph's outputs are
// the callable's results, and then the new values of the Variables that it assigns.
struct TracedFunction {
  static constexpr int unused = -1;

  struct BoundVariable {
    std::shared_ptr<VariableState> state;
    int slot = unused;
    int output = unused;
  };
  struct BoundDraw {
    Generator generator;
    std::array<int, 2> scalars;
  };
  // A whole argument that serves as indices.
  struct IndexArgument {
    int argument;
    int extent;  // its place in the Signature
    bool wraps;
    std::string op;
  };

  Signature signature;
  Capture capture;
  std::vector<int> arguments;  // for each, its slot if it is a tensor, or its position among the scalars
  std::vector<Spec> results;
  std::vector<std::vector<int>> result_extents;  // places in the Signature; none for a constant shape
  std::vector<InputSet> result_follows;          // the arguments whose order of axes it may take
  std::vector<BoundVariable> variables;          // in the order that they are locked
  std::vector<BoundDraw> draws;
  std::vector<IndexArgument> index_arguments;  // only if it assigns a Variable
  std::size_t output_count = 0;
};

TracedFunction trace_function(const TensorFunction& function, const std::vector<Spec>& specs);

}  // namespace tenweld::detail
