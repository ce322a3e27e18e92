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
constexpr int rounds = 200'000;

template <typename V, std::size_t count>
[[gnu::always_inline]] inline void keep(const std::array<V, count>& values) {
  V total{};
#pragma GCC unroll 16
  for (const V& value : values) total += value;
  asm volatile("" : : "m"(total));
}

template <typename V, typename Step>
[[gnu::always_inline]] inline void run_chains(const Step& step) {
  std::array<V, chains> sums{};
#pragma GCC unroll 16
  for (int chain = 0; chain < chains; ++chain) sums[chain] += static_cast<float>(chain);
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 16
    for (V& sum : sums) step(sum);
  }
  keep(sums);
}

// In assembly, since GCC surrounds these intrinsics with moves.
[[gnu::target("avx512bf16"), gnu::flatten]] void run_bf16_dots() {
  run_chains<Floats16>([](Floats16& sum) __attribute__((target("avx512bf16"))) {
    asm("vdpbf16ps %1, %1, %0" : "+v"(sum) : "v"(Floats16{} + 1));
  });
}

[[gnu::target("avx512vnni"), gnu::flatten]] void run_byte_dots() {
  run_chains<Floats16>([](Floats16& sum) __attribute__((target("avx512vnni"))) {
    asm("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(Floats16{} + 1));
  });
}

[[gnu::target("avx2"), gnu::flatten]] void run_pair_dots() {
  run_chains<Floats8>([](Floats8& sum) __attribute__((target("avx2"))) {
    Floats8 pairs;
    asm("vpmaddwd %2, %2, %1; vpaddd %1, %0, %0" : "+x"(sum), "=&x"(pairs) : "x"(Floats8{} + 1));
  });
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
  const volatile float unknown = 0.5F;
  if (probe == Probe::fma)
    run_chains<V>([factor = unknown](V& sum) __attribute__((always_inline)) { sum = sum * factor + factor; });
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

bool is_native() { return default_options().target == "native"; }

Prober prober() {
  const std::string target = default_options().target;
  const bool native = is_native();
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

// `products` is for each step of a chain.
template <typename Run>
double operations_per_second(int products, const Run& run_probe) {
  return 2.0 * products * chains * rounds * threads() /
         best_seconds([&](std::int64_t /*thread*/) { run_probe(); });
}

}  // namespace

double fma_flops_per_second() {
  const Prober probe = prober();
  return operations_per_second(probe.lanes, [&] { probe.run(Probe::fma, nullptr, 0); });
}

double bf16_flops_per_second() {
  const bool has_dots = is_native() && __builtin_cpu_supports("avx512bf16") != 0;
  return std::max(fma_flops_per_second(), has_dots ? operations_per_second(32, run_bf16_dots) : 0);
}

double int8_operations_per_second() {
  if (is_native() && __builtin_cpu_supports("avx512vnni") != 0)
    return operations_per_second(64, run_byte_dots);
  // Only AVX2 has a probe of pairs. Elsewhere they take the ports that fma does, for as many products.
  return prober().lanes == 8 ? operations_per_second(16, run_pair_dots) : fma_flops_per_second();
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
