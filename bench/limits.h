// What this machine can do on Tenweld's threads and target. Each figure is the best of repeated probes.
#pragma once

#include <chrono>
#include <cstdint>

namespace tenweld::bench {

inline constexpr std::int64_t cache_probe_bytes = 16 << 20;
inline constexpr std::int64_t memory_probe_bytes = 1 << 30;

double fma_flops_per_second();
// By the dot instruction, where the CPU has one. Without it, bf16 is widened to f32, and bytes to 16 bits.
double bf16_flops_per_second();
double int8_operations_per_second();
// Reading this many bytes again and again, from huge pages.
double read_bytes_per_second(std::int64_t bytes);

template <typename Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace tenweld::bench
