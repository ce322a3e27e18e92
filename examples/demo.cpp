// Compiles embedding, randn and matmul, checks each against plain loops in double, and times it.
#include <tenweld/tenweld.h>

#include <algorithm>
#include <chrono>
#include <cmath>

namespace tw = tenweld;

namespace {

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Job {
  std::string name;
  tw::TensorFunction function;
  std::vector<tw::Tensor> arguments;
  std::function<bool(const std::vector<float>&)> is_right;
  double billions;  // of `unit`, in one call
  std::string unit;
};

bool run(const Job& job) {
  std::vector<tw::Spec> specs;
  for (const tw::Tensor& argument : job.arguments) specs.push_back(tw::Spec::like(argument));
  tw::Program program;
  const double compile_seconds = seconds_of([&] { program = tw::compile_program(job.function, specs); });
  const bool right = job.is_right(program.call(job.arguments).front().to_vector<float>());

  constexpr int calls = 15;
  double best = INFINITY;
  for (int call = 0; call < calls; ++call)
    best = std::min(best, seconds_of([&] { static_cast<void>(program.call(job.arguments)); }));
  fmt::print("{:<36}{:>8}{:>12.1f}{:>10.3f}{:>9.1f} {:<12}{}\n", job.name, program.kernels().size(),
             compile_seconds * 1e3, best * 1e3, job.billions / best, job.unit, right ? "ok" : "WRONG");
  return right;
}

Job embedding_job() {
  constexpr std::int64_t rows = 8192;
  constexpr std::int64_t width = 768;
  constexpr std::int64_t count = 2048;
  const tw::Tensor table = tw::randn({rows, width});
  const tw::Tensor ids = tw::randint(0, rows, {count});
  const auto is_right = [=](const std::vector<float>& result) {
    const std::vector<float> stored = table.to_vector<float>();
    std::vector<float> expected;
    for (const std::int64_t id : ids.to_vector<std::int64_t>()) {
      expected.insert(expected.end(), stored.begin() + id * width, stored.begin() + (id + 1) * width);
    }
    return result == expected;
  };
  return {fmt::format("embedding, {} ids of {} x {}", count, rows, width),
          [](const auto& x) { return std::vector{tw::embedding(x[0], x[1])}; },
          {table, ids},
          is_right,
          2e-9 * sizeof(float) * count * width,
          "GB/s"};
}

Job randn_job() {
  constexpr std::int64_t count = 1 << 22;
  const auto is_right = [](const std::vector<float>& result) {
    double total = 0;
    double squares = 0;
    for (const double sample : result) {
      total += sample;
      squares += sample * sample;
    }
    return std::abs(total / count) < 0.005 && std::abs(squares / count - 1) < 0.005;
  };
  return {fmt::format("randn, {} samples", count),
          [](const auto& /*x*/) { return std::vector{tw::randn({count})}; },
          {},
          is_right,
          1e-9 * count,
          "Gsample/s"};
}

Job matmul_job() {
  constexpr std::int64_t n = 1024;
  const tw::Tensor a = tw::randn({n, n});
  const tw::Tensor b = tw::randn({n, n});
  const auto is_right = [=](const std::vector<float>& result) {
    const std::vector<float> left = a.to_vector<float>();
    const std::vector<float> right = b.to_vector<float>();
    constexpr std::int64_t sample_step = 101;
    for (std::int64_t at = 0; at < n * n; at += sample_step) {
      double expected = 0;
      for (std::int64_t k = 0; k < n; ++k) expected += double{left[at / n * n + k]} * right[k * n + at % n];
      if (!(std::abs(result[at] - expected) < 1e-3)) return false;
    }
    return true;
  };
  return {fmt::format("matmul, {0} x {0} x {0}", n),
          [](const auto& x) { return std::vector{tw::matmul(x[0], x[1])}; },
          {a, b},
          is_right,
          2e-9 * n * n * n,
          "GFLOP/s"};
}

}  // namespace

int main() try {
  tw::seed(0);
  fmt::print("Tenweld, f32 on {} thread(s). TENWELD_DEBUG=1 prints each kernel's C.\n\n", tw::threads());
  fmt::print("{:<36}{:>8}{:>12}{:>10}{:>9} {:<12}{}\n", "program", "kernels", "compile ms", "call ms",
             "speed", "", "check");
  bool all_right = true;
  for (const auto make_job : {embedding_job, randn_job, matmul_job}) all_right = run(make_job()) && all_right;
  return all_right ? 0 : 1;
} catch (const tw::Error& error) {
  fmt::print(stderr, "demo: {}\n", error.what());
  return 1;
}
