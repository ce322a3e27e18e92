// Prints this machine's limits as JSON.
#include <fmt/core.h>
#include <tenweld/options.h>

#include "bench/limits.h"

int main() {
  using namespace tenweld::bench;
  fmt::print(R"({{"target": "{}", "threads": {}, "fma_gflops": {:.1f}, "bf16_gflops": {:.1f}, )"
             R"("int8_gops": {:.1f}, "cache_read_gb_per_s": {:.1f}, )"
             R"("memory_read_gb_per_s": {:.1f}}})"
             "\n",
             tenweld::default_options().target, tenweld::threads(), fma_flops_per_second() / 1e9,
             bf16_flops_per_second() / 1e9, int8_operations_per_second() / 1e9,
             read_bytes_per_second(cache_probe_bytes) / 1e9, read_bytes_per_second(memory_probe_bytes) / 1e9);
}
