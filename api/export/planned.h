#pragma once

#include <tenweld/program.h>

#include "api/program/traced_function.h"
#include "ir/plan.h"
#include "runtime/environment.h"

namespace tenweld::detail {

// A function's plan for one target, with the arrays that are the same at every call.
struct PlannedFunction {
  struct FixedArray {
    std::span<const std::byte> bytes;
    std::int64_t start = 0;  // of the element whose indices are all 0
  };

  std::shared_ptr<const TracedFunction> traced;
  runtime::Settings settings;
  std::shared_ptr<const ir::Plan> plan;
  Sizes extra_symbols;              // the values of the plan's symbols that follow the function's own
  std::map<int, FixedArray> fixed;  // by the plan's array
  std::vector<std::shared_ptr<const void>> owners;
};

// An empty target stands for the function's own. Both throw ValueError for one that doesn't exist.
PlannedFunction plan_for(const Program& function, const std::string& target);
PlannedFunction plan_for(const TensorFunction& function, const std::vector<Spec>& specs,
                         const std::string& target);

}  // namespace tenweld::detail
