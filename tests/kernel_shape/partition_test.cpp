// The benchmark's workloads split evenly over many threads. Nothing is run or timed.
#include "runtime/partition.h"

#include <gtest/gtest.h>

#include "runtime/environment.h"
#include "tests/kernel_shape/traced.h"

namespace tenweld::proof {
namespace {

struct Workload {
  const char* name;
  std::vector<Shape> shapes;
  Tensor (*function)(const Tensors&);
};

std::vector<Workload> workloads() {
  using X = const Tensors&;
  return {
      {"embedding", {{50257, 768}, {2048}}, [](X x) { return embedding(x[0], x[1].astype(i64)); }},
      {"randn", {}, [](X) { return randn({4 << 20}); }},
      {"silu_mul", {{512, 2048}, {512, 2048}}, [](X x) { return silu(x[0]) * x[1]; }},
      {"softmax", {{1024, 1024}}, [](X x) { return softmax(x[0]); }},
      {"rms_norm", {{1024, 768}, {768}}, [](X x) { return rms_norm(x[0], x[1]); }},
      {"matmul", {{1024, 1024}, {1024, 1024}}, [](X x) { return matmul(x[0], x[1]); }},
      {"transposed_matmul",
       {{512, 512}, {512, 512}},
       [](X x) { return transpose(matmul(x[0], transpose(x[1]))); }},
      {"vector_matrix", {{2048}, {2048, 2048}}, [](X x) { return matmul(x[0], x[1]); }},
      {"swiglu",
       {{128, 576}, {576, 1536}, {576, 1536}, {1536, 576}},
       [](X x) { return matmul(silu(matmul(x[0], x[1])) * matmul(x[0], x[2]), x[3]); }},
      {"attention",
       {{12, 512, 64}, {12, 512, 64}, {12, 512, 64}},
       [](X x) { return attention(x[0], x[1], x[2], {}, true); }},
      {"conv",
       {{1, 64, 56, 56}, {64, 64, 3, 3}},
       [](X x) { return relu(conv2d(x[0], x[1], {}, {.padding = 1})); }},
      {"transpose", {{2048, 2048}}, [](X x) { return transpose(x[0]); }},
      {"n_body",
       {{4096, 3}},
       [](X x) {
         const Tensor gaps = x[0][newaxis] - x[0](all, newaxis);
         return sum(gaps * pow(sum(gaps * gaps, -1, true) + 0.01, -1.5), 1);
       }},
      {"k_means",
       {{65536, 16}, {64, 16}},
       [](X x) { return argmin(sum(square(x[0](all, newaxis) - x[1]), -1), 1); }},
  };
}

// The work of an even split, over that of the busiest thread. A step's tasks count as equal.
double evenness(const ir::Plan& plan, int threads) {
  double total = 0;
  double busiest = 0;
  for (const ir::Step& step : plan.steps) {
    const std::int64_t tasks = step.tasks.constant();
    const auto partition =
        runtime::Partition::of(tasks, step.work.constant(), runtime::Settings{}.parallel_min, threads);
    std::int64_t longest = 0;
    for (int thread = 0; thread < partition.threads; ++thread) {
      const runtime::Range share = partition.range(thread, 0, partition.grains);
      longest = std::max(longest, share.end - share.begin);
    }
    total += estimate(step.work);
    busiest += estimate(step.work) * static_cast<double>(longest) / static_cast<double>(tasks);
  }
  return total / threads / busiest;
}

TEST(Partition, WorkloadsSplitEvenly) {
  for (const Workload& workload : workloads()) {
    std::vector<Spec> specs;
    for (const Shape& shape : workload.shapes) specs.push_back({f32, shape});
    const Program program = traced([&](const Tensors& x) { return Tensors{workload.function(x)}; }, specs);
    for (const ir::Target& target : ir::portable_targets().subspan(1)) {
      const ir::Plan plan = compiler::compile(program.graph, {target});
      for (const int threads : {8, 16, 64}) {
        EXPECT_GE(evenness(plan, threads), 0.75)
            << workload.name << " on " << threads << " threads of " << target.name;
      }
    }
  }
}

}  // namespace
}  // namespace tenweld::proof
