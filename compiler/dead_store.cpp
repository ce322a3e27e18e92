#include "compiler/dead_store.h"

#include <ranges>

namespace tenweld::compiler {

void dead_store(ir::Program& program) {
  std::vector<bool> needed;
  for (const ir::Array& array : program.arrays) needed.push_back(array.storage == ir::Storage::output);

  for (ir::Kernel& kernel : program.kernels | std::views::reverse) {
    for (ir::Stage& stage : kernel.stages | std::views::reverse) {
      if (stage.kind != ir::Stage::Kind::check) {
        std::erase_if(stage.stores, [&](const ir::Store& store) { return !needed[store.place->array()]; });
      }
      for (const ir::Expr load : stage.loads()) needed[load->array()] = true;
    }
    std::erase_if(kernel.stages, [](const ir::Stage& stage) { return stage.stores.empty(); });
  }
  std::erase_if(program.kernels, [](const ir::Kernel& kernel) { return kernel.stages.empty(); });
}

}  // namespace tenweld::compiler
