#include "api/core/settings.h"

#include <algorithm>

#include "api/core/program_cache.h"
#include "ir/printable.h"
#include "runtime/cpu.h"
#include "runtime/disk_cache.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/jit.h"
#include "runtime/pool.h"

namespace tenweld {
namespace detail {
namespace {

std::mutex defaults_mutex;

void check_passes(OpName source, const std::vector<std::string>& passes) {
  std::string known;
  for (const std::string_view pass : compiler::pass_names()) known += fmt::format(" {}", pass);
  for (const std::string& pass : passes) {
    if (std::ranges::contains(compiler::pass_names(), pass)) continue;
    fail<ValueError>(source, "there is no pass \"{}\"; the passes are{}", ir::printable(pass), known);
  }
}

std::shared_ptr<const Options> options_from_environment() try {
  const runtime::Environment& environment = runtime::environment();
  const runtime::Settings& settings = environment.settings;
  check_passes("TENWELD_DISABLE", environment.disabled_passes);
  const bool is_native = settings.target == runtime::native_target();
  return std::make_shared<const Options>(
      Options{is_native ? std::string(runtime::native_target_name) : settings.target.name,
              environment.disabled_passes, settings.debug, settings.parallel_min,
              settings.parallel_elementwise, settings.cache_dir, false});
} catch (const runtime::Error& error) {
  throw ValueError(error.what());
}

std::shared_ptr<const Options>& defaults() {
  static auto* const options = new std::shared_ptr(options_from_environment());
  return *options;
}

ir::Target target_of(const Options& options) try {
  return runtime::find_target(options.target);
} catch (const runtime::Error& error) {
  fail<ValueError>("Options", "{}", error.what());
}

}  // namespace

std::shared_ptr<const Options> shared_default_options() {
  const runtime::ForkSafeLock lock(defaults_mutex);
  return defaults();
}

compiler::Settings compiler_settings(const Options& options) {
  check_passes("Options", options.disabled_passes);
  compiler::Settings settings{target_of(options),
                              {options.disabled_passes.begin(), options.disabled_passes.end()}};
  settings.bf16_matmul = options.bf16_matmul;
  if (options.debug >= 3) {
    settings.trace = [](std::string_view pass, std::string_view text) {
      fmt::print(stderr, "=== {} ===\n{}\n", pass, text);
    };
  }
  return settings;
}

runtime::Settings runtime_settings(const Options& options) {
  return {.target = target_of(options),
          .debug = options.debug,
          .parallel_min = options.parallel_min,
          .parallel_elementwise = options.parallel_elementwise,
          .cache_dir = options.cache_dir};
}

}  // namespace detail

Options default_options() { return *detail::shared_default_options(); }

void set_default_options(const Options& options) {
  detail::compiler_settings(options);
  const runtime::ForkSafeLock lock(detail::defaults_mutex);
  detail::defaults() = std::make_shared<const Options>(options);
}

void set_threads(int count) try { runtime::set_thread_count(count); } catch (const runtime::Error& error) {
  throw ValueError(error.what());
}

int threads() try { return runtime::thread_count(); } catch (const runtime::Error& error) {
  throw ValueError(error.what());
}

void parallel_for(std::int64_t count, const std::function<void(std::int64_t, std::int64_t)>& body) try {
  if (count < 0) detail::fail<ValueError>("parallel_for", "got the count {}; it can't be negative", count);
  runtime::parallel_for(count, body);
} catch (const runtime::Error&) {
  detail::rethrow_as_error();
}

Statistics statistics() {
  const runtime::JitStatistics jit = runtime::jit_statistics();
  const runtime::Heap::Usage heap = runtime::Heap::global().usage();
  return {detail::programs_compiled(), jit.compiled, jit.read_from_disk, jit.loaded, heap.live, heap.peak};
}

void clear_caches() {
  detail::ProgramCache::global().clear();
  runtime::Heap::global().trim();
}

DiskUsage disk_cache_usage(const Options& options) {
  const auto [entries, bytes] = runtime::DiskCache(options.cache_dir).usage();
  return {entries, bytes, runtime::DiskCache::default_capacity};
}

void clear_disk_cache(const Options& options) { runtime::DiskCache(options.cache_dir).clear(); }

}  // namespace tenweld
