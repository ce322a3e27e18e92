#include "compiler/pipeline.h"

#include <array>

#include "compiler/assemble.h"
#include "compiler/constants.h"
#include "compiler/dead_store.h"
#include "compiler/factor_divisors.h"
#include "compiler/index_component_fusion.h"
#include "compiler/layout.h"
#include "compiler/lower.h"
#include "compiler/multi_expr.h"
#include "compiler/narrow_products.h"
#include "compiler/padding.h"
#include "compiler/plan_memory.h"
#include "compiler/post_multi_expr.h"
#include "compiler/recompute.h"
#include "compiler/scalarize.h"
#include "compiler/simplify.h"
#include "compiler/split_reduction.h"
#include "compiler/symmetry.h"
#include "compiler/whole_powers.h"

namespace tenweld::compiler {

std::span<const std::string_view> pass_names() {
  static constexpr std::array<std::string_view, 9> names{"simplify",        "index_component_fusion",
                                                         "multi_expr",      "layout",
                                                         "post_multi_expr", "scalarize",
                                                         "dead_store",      "plan_memory",
                                                         "schedule"};
  return names;
}

ir::Plan compile(const ir::Graph& graph, const Settings& settings) {
  const auto is_on = [&](std::string_view pass) { return !settings.disabled.contains(pass); };
  const auto show = [&](std::string_view pass, const auto& result) {
    if (settings.trace) settings.trace(pass, to_string(result));
  };

  const ir::Graph simplified = is_on("simplify") ? simplify(graph) : graph;
  show("simplify", simplified);
  ir::Program program = lower(simplified);
  show("lower", program);

  const auto run = [&](std::string_view pass, const auto& change) {
    if (!is_on(pass)) return;
    change(program);
    show(pass, program);
  };
  run("index_component_fusion", index_component_fusion);
  if (is_on("multi_expr")) run("factor_divisors", factor_divisors);
  if (is_on("simplify") && settings.target.has_fma) run("whole_powers", expand_whole_powers);
  run("narrow_products", [&](ir::Program& lowered) {
    narrow_products(lowered, settings.bf16_matmul && settings.target.has_bf16_dot);
  });
  run("multi_expr", multi_expr);
  run("hoist_constants", hoist_constants);
  run("layout", layout);
  if (is_on("layout")) run("separate_padding", separate_padding);
  if (is_on("schedule"))
    run("symmetry", [&](ir::Program& whole) { mirror_symmetric_products(whole, settings.target); });
  if (is_on("schedule")) run("split_reduction", split_reduction);
  run("post_multi_expr", [&](ir::Program& fused) { post_multi_expr(fused, settings.target); });
  if (is_on("multi_expr")) run("recompute", recompute_cheap_arrays);
  run("scalarize", scalarize);
  run("dead_store", dead_store);
  if (is_on("layout")) run("pad_in_place", pad_in_place);
  run("plan_memory", plan_memory);
  if (!is_on("plan_memory")) place_temporaries_apart(program);

  std::function<void(std::string_view)> show_schedule;
  if (settings.trace) show_schedule = [&](std::string_view text) { settings.trace("schedule", text); };
  return assemble(program, settings.target, {.optimise = is_on("schedule"), .layout = is_on("layout")},
                  show_schedule);
}

}  // namespace tenweld::compiler
