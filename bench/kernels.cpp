// Warm calls of compiled functions, each beside the machine's limit, measured in the same run:
//   median_us  the median call
//   of_fma     its flops a second over the FMA limit, or that of its dtype's dot instruction
//   of_read    its bytes a second, read and written, over the rate at which as many bytes can be read
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <tenweld/tenweld.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "bench/limits.h"

namespace tenweld::bench {
namespace {

using Tensors = std::vector<Tensor>;

struct Workload {
  std::string name;
  std::vector<Shape> inputs;  // each is standard normal, or fills the range of a byte
  Tensor (*body)(const Tensors& inputs);
  double flops = 0;
  std::int64_t bytes = 0;
  // The last inputs are captured as constants, as a model's weights are.
  int weights = 0;
  // If set, the first input holds ids below this.
  std::int64_t id_limit = 0;
  DType dtype = f32;
  double (*flops_limit)() = fma_flops_per_second;
};

Workload matmul_of(std::int64_t m, std::int64_t k, std::int64_t n) {
  return {fmt::format("matmul/{}x{}x{}", m, k, n),
          {{m, k}, {k, n}},
          [](const Tensors& x) { return matmul(x[0], x[1]); },
          2.0 * m * k * n};
}

// The products are summed in 32 bits.
Workload narrow_matmul_of(DType dtype, double (*limit)()) {
  Workload workload = matmul_of(1024, 1024, 1024);
  workload.name = fmt::format("matmul_{}/1024", name(dtype));
  workload.body = [](const Tensors& x) {
    const DType total = result_type(x[0].dtype(), is_float(x[0].dtype()) ? f32 : i32);
    return matmul(x[0].astype(total), x[1].astype(total));
  };
  workload.dtype = dtype;
  workload.flops_limit = limit;
  return workload;
}

Tensor pairwise_differences(const Tensor& a, const Tensor& b) {
  return expand_dims(a, 1) - expand_dims(b, 0);
}

Tensor nbody_forces(const Tensors& x) {
  const Tensor offsets = pairwise_differences(x[0], x[0]);
  const Tensor squared = sum(offsets * offsets, -1) + 0.01;
  return sum(offsets * expand_dims(x[1] / (squared * sqrt(squared)), -1), 1);
}

Tensor nearest_centres(const Tensors& x) {
  return argmin(sum(square(pairwise_differences(x[0], x[1])), -1), 1);
}

Tensor feed_forward(const Tensors& x) { return matmul(silu(matmul(x[0], x[1])) * matmul(x[0], x[2]), x[3]); }

std::vector<Workload> workloads() {
  constexpr std::int64_t word = sizeof(float);
  const Shape heads{12, 512, 64};
  return {
      {.name = "embedding/2048x768",
       .inputs = {{2048}, {50257, 768}},
       .body = [](const Tensors& x) { return embedding(x[1], x[0]); },
       .bytes = 2 * word * 2048 * 768,
       .id_limit = 50257},
      {"randn/4Mi", {}, [](const Tensors& /*x*/) { return randn({4 << 20}); }},
      {"swiglu/512x2048",
       {{512, 2048}, {512, 2048}},
       [](const Tensors& x) { return silu(x[0]) * x[1]; },
       0,
       3 * word * 512 * 2048},
      {"softmax/1024x1024",
       {{1024, 1024}},
       [](const Tensors& x) { return softmax(x[0]); },
       0,
       2 * word * 1024 * 1024},
      {"rms_norm/1024x768",
       {{1024, 768}, {768}},
       [](const Tensors& x) { return rms_norm(x[0], x[1]); },
       0,
       2 * word * 1024 * 768},
      matmul_of(64, 64, 64),
      matmul_of(301, 301, 301),
      matmul_of(511, 513, 515),
      matmul_of(1023, 777, 1025),
      matmul_of(1024, 1024, 1024),
      narrow_matmul_of(bf16, bf16_flops_per_second),
      narrow_matmul_of(i8, int8_operations_per_second),
      {"matmul_transposed/512",
       {{512, 512}, {512, 512}},
       [](const Tensors& x) { return transpose(matmul(x[0], transpose(x[1]))); },
       2.0 * 512 * 512 * 512},
      {"vector_matrix/2048",
       {{2048}, {2048, 2048}},
       [](const Tensors& x) { return matmul(x[0], x[1]); },
       0,
       word * 2048 * 2048},
      {"matrix_vector/2048",
       {{2048, 2048}, {2048}},
       [](const Tensors& x) { return matmul(x[0], x[1]); },
       0,
       word * 2048 * 2048},
      {"matrix_vector/8192",
       {{8192, 8192}, {8192}},
       [](const Tensors& x) { return matmul(x[0], x[1]); },
       0,
       word * 8192 * 8192},
      {.name = "feed_forward/128x576x1536",
       .inputs = {{128, 576}, {576, 1536}, {576, 1536}, {1536, 576}},
       .body = feed_forward,
       .flops = 3 * 2.0 * 128 * 576 * 1536,
       .weights = 3},
      // Only the unmasked half counts as work.
      {"causal_attention/12x512x64",
       {heads, heads, heads},
       [](const Tensors& x) { return attention(x[0], x[1], x[2], {}, true); },
       2.0 * 12 * 512 * 513 * 64},
      {.name = "conv3x3_relu/64x56x56",
       .inputs = {{1, 64, 56, 56}, {64, 64, 3, 3}},
       .body = [](const Tensors& x) { return relu(conv2d(x[0], x[1], {}, {.padding = 1})); },
       .flops = 2.0 * 64 * 64 * 9 * 56 * 56,
       .weights = 1},
      {"transpose/2048x2048",
       {{2048, 2048}},
       [](const Tensors& x) { return transpose(x[0]); },
       0,
       2 * word * 2048 * 2048},
      {"nbody/4096", {{4096, 3}, {4096}}, nbody_forces},
      {"kmeans/65536x16x64", {{65536, 16}, {64, 16}}, nearest_centres},
  };
}

class Measurement {
 public:
  explicit Measurement(const Workload& workload) : workload_(workload) {
    for (const Shape& shape : workload.inputs) {
      const bool holds_ids = inputs_.empty() && workload.id_limit != 0;
      const Tensor values = is_float(workload.dtype) ? randn(shape) : randint(-128, 128, shape);
      inputs_.push_back(
          copy(holds_ids ? randint(0, workload.id_limit, shape) : values.astype(workload.dtype)));
    }
    std::vector<Spec> specs;
    for (const Tensor& input : std::span(inputs_).first(inputs_.size() - workload.weights)) {
      specs.push_back(Spec::like(input));
      arguments_.emplace_back(&input);
    }
    const auto with_weights = [&](Tensors traced) {
      traced.insert(traced.end(), inputs_.end() - workload.weights, inputs_.end());
      return Tensors{workload.body(traced)};
    };
    program_ = compile_program(with_weights, specs);
    is_right_ = matches_f64();
    if (workload.flops != 0) flops_limit_ = workload.flops_limit();
    if (workload.bytes != 0) bytes_limit_ = read_bytes_per_second(workload.bytes);
  }

  void run(benchmark::State& state) const {
    if (!is_right_) return state.SkipWithError("the result is wrong");
    std::vector<double> seconds;
    for ([[maybe_unused]] const auto turn : state) seconds.push_back(seconds_of([&] { (void)call(); }));
    std::ranges::sort(seconds);
    const double median = seconds[seconds.size() / 2];
    state.counters["median_us"] = median * 1e6;
    if (workload_.flops != 0) state.counters["of_fma"] = workload_.flops / median / flops_limit_;
    if (workload_.bytes != 0)
      state.counters["of_read"] = static_cast<double>(workload_.bytes) / median / bytes_limit_;
  }

 private:
  [[nodiscard]] Tensor call() const {
    Tensor result;
    program_.call(arguments_, std::span(&result, 1));
    return result;
  }

  // Without inputs the result is a normal sample, whose mean square is 1.
  [[nodiscard]] bool matches_f64() const {
    if (inputs_.empty()) return std::abs(mean(square(call())).item<double>() - 1) < 0.01;
    Tensors wide;
    for (const Tensor& input : inputs_)
      wide.push_back(input.dtype() == workload_.dtype ? input.astype(f64) : input);
    const Tensor expected = workload_.body(wide).astype(f64);
    return (sum(abs(call() - expected)) / sum(abs(expected))).item<double>() < 1e-4;
  }

  const Workload& workload_;
  Tensors inputs_;
  std::vector<Argument> arguments_;
  Program program_;
  bool is_right_ = false;
  double flops_limit_ = 0, bytes_limit_ = 0;
};

// The library calls a benchmark several times in a row to choose a count, so the last set-up is kept.
void measure(benchmark::State& state, const Workload* workload) {
  static const Workload* last = nullptr;
  static std::optional<Measurement> measurement;
  if (std::exchange(last, workload) != workload) measurement.emplace(*workload);
  measurement->run(state);
}

[[maybe_unused]] const bool registered = [] {
  static const std::vector<Workload> table = workloads();
  for (const Workload& workload : table) {
    benchmark::RegisterBenchmark(workload.name.c_str(), measure, &workload)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  return true;
}();

}  // namespace
}  // namespace tenweld::bench
