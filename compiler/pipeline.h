#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "ir/graph.h"
#include "ir/plan.h"
#include "ir/target.h"

namespace tenweld::compiler {

struct Settings {
  ir::Target target;
  std::set<std::string, std::less<>> disabled;  // from pass_names()
  // If set, receives the printed IR after each pass.
  std::function<void(std::string_view pass, std::string_view text)> trace;
  bool bf16_matmul = false;
};

// The passes that can be switched off, in the order that they run.
std::span<const std::string_view> pass_names();

// Graph to C text and plan. Pure: equal arguments give equal text.
ir::Plan compile(const ir::Graph& graph, const Settings& settings);

}  // namespace tenweld::compiler
