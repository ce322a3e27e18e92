#include "compiler/pipeline.h"

#include <array>

namespace tenweld::compiler {

std::span<const std::string_view> pass_names() {
  static constexpr std::array<std::string_view, 9> names{"simplify",   "index_component_fusion",
                                                         "multi_expr", "post_multi_expr",
                                                         "scalarize",  "dead_store",
                                                         "layout",     "schedule",
                                                         "plan_memory"};
  return names;
}

}  // namespace tenweld::compiler
