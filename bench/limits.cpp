// The probes are plain C++, so that a fault in Tenweld's compiler can't lower the bar.
#include "bench/limits.h"

#include <tenweld/creation.h>
#include <tenweld/options.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace tenweld::bench {
namespace {

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

// Enough independent chains to fill two pipelines, and few enough for 16 registers.
constexpr int chains = 12;
constexpr int fma_rounds = 200'000;

template <typename V, std::size_t count>
[[gnu::always_inline]] inline void keep(const std::array<V, count>& values) {
  V total{};
#pragma GCC unroll 16
  for (const V& value : values) total += value;
  asm volatile("" : : "m"(total));
}

template <typename V>
[[gnu::always_inline]] inline void multiply_add(float factor) {
  std::array<V, chains> sums{};
#pragma GCC unroll 16
  for (int chain = 0; chain < chains; ++chain) sums[chain] += static_cast<float>(chain);
  for (int round = 0; round < fma_rounds; ++round) {
#pragma GCC unroll 16
    for (V& sum : sums) sum = sum * factor + factor;
  }
  keep(sums);
}

// Some CPUs prefetch one stream best, and some several.
template <typename V, int streams>
[[gnu::always_inline]] inline void read_streams(const char* data, std::int64_t bytes) {
  std::array<V, 8> sums{};
  constexpr int vectors = 8 / streams;
  const std::int64_t length = bytes / streams / sizeof(V) / vectors * vectors;
  const V* const start = reinterpret_cast<const V*>(data);
  for (std::int64_t at = 0; at < length; at += vectors) {
#pragma GCC unroll 16
    for (int sum = 0; sum < 8; ++sum) sums[sum] += start[sum / vectors * length + at + sum % vectors];
  }
  keep(sums);
}

enum class Probe : std::uint8_t { fma, one_stream, four_streams };

template <typename V>
[[gnu::always_inline]] inline void run(Probe probe, const char* data, std::int64_t bytes) {
  const volatile float factor = 0.5F;
  if (probe == Probe::fma) multiply_add<V>(factor);
  if (probe == Probe::one_stream) read_streams<V, 1>(data, bytes);
  if (probe == Probe::four_streams) read_streams<V, 4>(data, bytes);
}

void run_sse2(Probe probe, const char* data, std::int64_t bytes) { run<Floats4>(probe, data, bytes); }
[[gnu::target("avx2,fma")]] void run_avx2(Probe probe, const char* data, std::int64_t bytes) {
  run<Floats8>(probe, data, bytes);
}
[[gnu::target("avx512f")]] void run_avx512(Probe probe, const char* data, std::int64_t bytes) {
  run<Floats16>(probe, data, bytes);
}

struct Prober {
  void (*run)(Probe probe, const char* data, std::int64_t bytes);
  int lanes;
};

Prober prober() {
  const std::string target = default_options().target;
  const bool native = target == "native";
  if (native ? __builtin_cpu_supports("x86-64-v4") != 0 : target == "x86-64-v4") return {run_avx512, 16};
  if (native ? __builtin_cpu_supports("x86-64-v3") != 0 : target == "x86-64-v3") return {run_avx2, 8};
  return {run_sse2, 4};
}

// Each thread runs `work(thread)` once.
template <typename Work>
double best_seconds(const Work& work) {
  const auto on_each_thread = [&] {
    parallel_for(threads(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t thread = begin; thread < end; ++thread) work(thread);
    });
  };
  double best = seconds_of(on_each_thread);
  for (double spent = 0; spent < 0.15;) {
    const double seconds = seconds_of(on_each_thread);
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best;
}

}  // namespace

double fma_flops_per_second() {
  const Prober probe = prober();
  const double flops = 2.0 * probe.lanes * chains * fma_rounds * threads();
  return flops / best_seconds([&](std::int64_t /*thread*/) { probe.run(Probe::fma, nullptr, 0); });
}

double read_bytes_per_second(std::int64_t bytes) {
  const Memory memory = from_writer({bytes}, u8, [&](void* data) { std::memset(data, 0, bytes); }).memory();
  const std::int64_t share = bytes / threads() / 512 * 512;
  const Prober probe = prober();
  const auto seconds_with = [&](Probe streams) {
    return best_seconds([&](std::int64_t thread) {
      probe.run(streams, static_cast<const char*>(memory.data) + thread * share, share);
    });
  };
  return static_cast<double>(share * threads()) /
         std::min(seconds_with(Probe::one_stream), seconds_with(Probe::four_streams));
}

}  // namespace tenweld::bench
