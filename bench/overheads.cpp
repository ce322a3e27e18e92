// What Tenweld costs apart from its kernels: calls, lazy graphs, compiling, threads and memory.
#include <benchmark/benchmark.h>
#include <tenweld/tenweld.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "bench/limits.h"

namespace tenweld::bench {
namespace {

void limits(benchmark::State& state) {
  for ([[maybe_unused]] const auto turn : state) {
    state.counters["fma_gflops"] = fma_flops_per_second() / 1e9;
    state.counters["cache_read_gb_per_s"] = read_bytes_per_second(cache_probe_bytes) / 1e9;
    state.counters["memory_read_gb_per_s"] = read_bytes_per_second(memory_probe_bytes) / 1e9;
  }
}
BENCHMARK(limits)->Iterations(1)->Unit(benchmark::kSecond);

Tensor plus(const Tensor& a, const Tensor& b) { return a + b; }

void warm_call(benchmark::State& state, const Dim& length) {
  const Function f = compile(plus, Spec{f32, {length}}, Spec{f32, {length}});
  const Tensor a = copy(randn({16}));
  const Tensor b = copy(randn({16}));
  for ([[maybe_unused]] const auto turn : state) benchmark::DoNotOptimize(f(a, b));
}
BENCHMARK_CAPTURE(warm_call, add_16, 16);
BENCHMARK_CAPTURE(warm_call, add_symbolic, Dim("n"));

void lazy_20_ops(benchmark::State& state) {
  const Tensor a = copy(randn({16}));
  const Tensor b = copy(randn({16}));
  for ([[maybe_unused]] const auto turn : state) {
    Tensor x = a;
    for (int round = 0; round < 5; ++round) x = abs(x * b + a) - 0.5;
    eval(x);
  }
}
BENCHMARK(lazy_20_ops)->Unit(benchmark::kMicrosecond);

// From tracing to the first result. The function is dropped at each turn, and its machine code with it.
void first_call(benchmark::State& state, bool from_disk) {
  const auto folder = std::filesystem::temp_directory_path() / ("tenweld-bench-" + std::to_string(getpid()));
  const Options options{.cache_dir = from_disk ? folder.string() : ""};
  const Tensor x = copy(randn({512, 2048}));
  const auto compile_and_call = [&] {
    compile([](const Tensor& a, const Tensor& b) { return silu(a) * b; }, Spec::like(x), Spec::like(x),
            options)(x, x);
  };
  compile_and_call();
  const Statistics before = statistics();
  for ([[maybe_unused]] const auto turn : state) compile_and_call();
  const Statistics after = statistics();
  const std::int64_t loads = from_disk ? after.kernels_from_disk - before.kernels_from_disk
                                       : after.kernels_compiled - before.kernels_compiled;
  if (loads != state.iterations()) state.SkipWithError("the kernel was not loaded once a turn");
  std::filesystem::remove_all(folder);
}
BENCHMARK_CAPTURE(first_call, cold, false)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(first_call, from_disk, true)->UseRealTime()->Unit(benchmark::kMillisecond);

// The constants all differ, so that no stretch of the chain compiles to the same kernel as another.
void compile_chain(benchmark::State& state) {
  const auto chain = [&](const Tensor& input) {
    Tensor x = input;
    for (std::int64_t op = 0; op < state.range(); op += 4)
      x = abs(x * (1 / (2.0 + static_cast<double>(op))) + input) - 0.5;
    return x;
  };
  for ([[maybe_unused]] const auto turn : state) compile(chain, Spec{f32, {1000}}, Options{.cache_dir = ""});
}
BENCHMARK(compile_chain)->Arg(1000)->Arg(10000)->UseRealTime()->Unit(benchmark::kMillisecond);

void fork_join(benchmark::State& state) {
  for ([[maybe_unused]] const auto turn : state)
    parallel_for(threads(), [](std::int64_t /*begin*/, std::int64_t /*end*/) {});
}
BENCHMARK(fork_join)->UseRealTime();

void threads_per_core(benchmark::State& state) {
  set_threads(threads() * static_cast<int>(state.range(0)));
  const Tensor x = copy(randn({state.range(1), state.range(1)}));
  const Function f = compile([](const Tensor& a) { return softmax(matmul(a, a)); }, Spec::like(x));
  for ([[maybe_unused]] const auto turn : state) benchmark::DoNotOptimize(f(x));
  set_threads(0);
}
BENCHMARK(threads_per_core)->ArgsProduct({{1, 4}, {128, 1024}})->UseRealTime()->Unit(benchmark::kMicrosecond);

// As the system counts it, from /proc/self/status.
double status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

// A lazy loop on 64 MiB tensors, three of which are live at once: the input, the old value and the new.
void peak_memory(benchmark::State& state) {
  const Shape shape{4096, 4096};
  constexpr double live_bytes = 3 * 4096 * 4096 * sizeof(float);
  const auto run_loop = [&] {
    const Tensor input = copy(randn(shape));
    Tensor x = input;
    for (int round = 0; round < 8; ++round) {
      x = layer_norm(softmax(x * 2 + input) + tanh(x));
      eval(x);
    }
  };
  run_loop();
  for ([[maybe_unused]] const auto turn : state) {
    clear_caches();
    std::ofstream("/proc/self/clear_refs") << 5;  // starts a new peak
    const double before = status_bytes("VmRSS:");
    run_loop();
    state.counters["peak_over_live"] = (status_bytes("VmHWM:") - before) / live_bytes;
  }
}
BENCHMARK(peak_memory)->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace tenweld::bench
