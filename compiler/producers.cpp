#include "compiler/producers.h"

#include <algorithm>

namespace tenweld::compiler {

std::vector<ir::Stage*> inlinable_producers(ir::Program& program) {
  std::vector<ir::Stage*> producers(program.arrays.size());
  for (ir::Kernel& kernel : program.kernels) {
    ir::Stage& stage = kernel.stages[0];
    const int array = stage.stores[0].place->array();
    if (stage.kind == ir::Stage::Kind::map && program.arrays[array].updates < 0) producers[array] = &stage;
    // A sort reads its rows from memory.
    if (stage.sorts()) producers[stage.stores[0].value->array()] = nullptr;
  }
  return producers;
}

ir::Expr value_at(const ir::Stage& producer, ir::Expr load) {
  const ir::Store& store = producer.stores[0];
  ir::Bindings bindings;
  for (std::size_t axis = 0; axis < load->indices.size(); ++axis) {
    if (const ir::Symbol symbol = store.place->indices[axis].as_atom())
      bindings.emplace_back(symbol, load->indices[axis]);
  }
  return substitute(store.value, std::move(bindings));
}

void merge_op_names(std::vector<std::string>& into, const std::vector<std::string>& from) {
  for (const std::string& op : from) {
    if (!std::ranges::contains(into, op)) into.push_back(op);
  }
}

}  // namespace tenweld::compiler
