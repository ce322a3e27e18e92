#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tenweld {

struct Options;

// What lazy evaluation uses, and what a new Options starts from. At first, the TENWELD_* variables.
Options default_options();
void set_default_options(const Options& options);

struct Options {
  std::string target = default_options().target;
  std::vector<std::string> disabled_passes = default_options().disabled_passes;
  int debug = default_options().debug;
  std::int64_t parallel_min = default_options().parallel_min;
  bool parallel_elementwise = default_options().parallel_elementwise;
  std::string cache_dir = default_options().cache_dir;  // empty for no disk cache
  // Lets f32 matmuls and convolutions round their operands to bf16, on CPUs where that is faster.
  bool bf16_matmul = default_options().bf16_matmul;

  bool operator==(const Options&) const = default;
};

// 0 restores the default.
void set_threads(int count);
int threads();

// Calls body(begin, end) on disjoint ranges that cover [0, count), on the pool that runs kernels.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t begin, std::int64_t end)>& body);

// For this process.
struct Statistics {
  std::int64_t programs_compiled = 0;
  std::int64_t kernels_compiled = 0;
  std::int64_t kernels_from_disk = 0;
  std::int64_t kernels_loaded = 0;  // now
  std::int64_t live_bytes = 0;      // in all but small buffers
  std::int64_t peak_bytes = 0;
};
Statistics statistics();

// Drops the programs that lazy evaluation has cached, returns freed memory, and starts a new peak.
void clear_caches();

// The kernel cache in the options' folder. Clearing it leaves any other file there alone.
struct DiskUsage {
  std::int64_t entries = 0;
  std::int64_t bytes = 0;
  std::int64_t capacity = 0;
};
DiskUsage disk_cache_usage(const Options& options = {});
void clear_disk_cache(const Options& options = {});

}  // namespace tenweld
