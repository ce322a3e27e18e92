#include "api/core/plan_cache.h"

#include <fmt/format.h>

#include "api/core/settings.h"
#include "ir/serialize.h"
#include "runtime/build_id.h"
#include "runtime/disk_cache.h"

namespace tenweld::detail {
namespace {

// The compiler is pure, so a plan depends on nothing else. The key holds no weights.
std::string key_of(const ir::Graph& graph, const compiler::Settings& settings) {
  const auto& [target, disabled, trace, bf16_matmul] = settings;
  return fmt::format("plan by {}, without [{}], bf16 {}\n", runtime::build_id(), fmt::join(disabled, ","),
                     bf16_matmul) +
         ir::serialize(graph, target);
}

}  // namespace

ir::Plan find_or_make_plan(const ir::Graph& graph, const Options& options) {
  const compiler::Settings settings = compiler_settings(options);
  if (options.cache_dir.empty() || settings.trace) return compiler::compile(graph, settings);
  const runtime::DiskCache cache(options.cache_dir);
  const std::string key = key_of(graph, settings);
  if (const auto stored = cache.read(key)) return ir::deserialize_plan(*stored, graph.symbols);
  ir::Plan plan = compiler::compile(graph, settings);
  cache.write(key, ir::serialize(plan));
  return plan;
}

}  // namespace tenweld::detail
