#include "compiler/constants.h"

#include <algorithm>

#include "compiler/measure.h"

namespace tenweld::compiler {
namespace {

using ir::Expr;
using Kind = ir::ExprNode::Kind;

bool varies_by_call(const ir::Program& program, const ir::Stage& stage) {
  const auto varies = [&](Expr node) {
    return node->is(Kind::parameter) || std::ranges::any_of(program.symbols, [&](const ir::Symbol& symbol) {
             return node->depends_on(symbol);
           });
  };
  const ir::Array& array = program.arrays[stage.stores[0].place->array()];
  return array.storage != ir::Storage::temporary || array.updates >= 0 || !array.bytes().is_constant() ||
         stage.kind == ir::Stage::Kind::check || std::ranges::any_of(stage.nodes(), varies);
}

}  // namespace

std::vector<Constancy> find_constants(const ir::Program& program) {
  constexpr double negligible_bytes = 4096;
  std::vector<Constancy> result(program.arrays.size());
  // Of the largest input that an array comes from, and of the part of the inputs behind each of its bytes.
  std::vector<double> source_bytes(program.arrays.size());
  std::vector<double> density(program.arrays.size(), 1);
  for (std::size_t array = 0; array < result.size(); ++array) {
    result[array].derived = program.arrays[array].constant;
    source_bytes[array] = result[array].derived ? estimate(program.arrays[array].bytes()) : 0;
  }
  for (const ir::Kernel& kernel : program.kernels) {
    const int array = kernel.stages[0].stores[0].place->array();
    const std::vector<int> sources = kernel.arrays_read();
    if (sources.empty() ||
        !std::ranges::all_of(sources, [&](int source) { return result[source].derived; }) ||
        varies_by_call(program, kernel.stages[0])) {
      continue;
    }
    for (const int source : sources)
      source_bytes[array] = std::max(source_bytes[array], source_bytes[source]);
    const std::vector<ir::Axis> axes = all_axes(kernel.stages[0]);
    double read = 0;
    for (const Expr load : kernel.stages[0].loads()) {
      read += density[load->array()] * std::min(footprint(load, axes) * size_of(load->dtype),
                                                estimate(program.arrays[load->array()].bytes()));
    }
    read = std::min(read, source_bytes[array]);
    const double bytes = estimate(program.arrays[array].bytes());
    density[array] = read / std::max(bytes, 1.0);
    result[array] = {true, bytes <= std::max(read * 1.001, negligible_bytes)};
  }
  return result;
}

void hoist_constants(ir::Program& program) {
  const std::vector<Constancy> constants = find_constants(program);
  // A large intermediate is hoisted only on the way to a small result.
  std::vector<bool> wanted(program.arrays.size());
  for (auto kernel = program.kernels.rbegin(); kernel != program.kernels.rend(); ++kernel) {
    const int written = kernel->stages[0].stores[0].place->array();
    if (!constants[written].worth_storing && !wanted[written]) continue;
    kernel->setup = true;
    program.arrays[written].storage = ir::Storage::prepared;
    program.arrays[written].constant = true;
    for (const int source : kernel->arrays_read()) wanted[source] = true;
  }
}

}  // namespace tenweld::compiler
