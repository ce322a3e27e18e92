// The shape that each program must compile to, on every target. Each test checks values too.
#include <gtest/gtest.h>

#include "tests/kernel_shape/traced.h"
#include "tests/random_programs/plan_shape.h"

namespace tenweld::proof {
namespace {

constexpr std::int64_t rows = 256;

Spec floats(const Shape& shape) { return {f32, shape}; }

// Calls expect(shape) for each target.
void for_each_target(Program program, const std::function<void(PlanShape)>& expect) {
  Tally tally;
  EXPECT_EQ(find_fault(program, tally), "");
  EXPECT_GT(tally.exact + tally.within_range, 100 * tally.unjudged);
  for (const ir::Target& target : ir::portable_targets()) {
    program.settings.target = target;
    const ir::Plan plan = compiler::compile(program.graph, program.settings);
    SCOPED_TRACE(target.name + ": " + explain(plan));
    expect(shape_of(program, plan));
  }
}

void expect_one_kernel(const Program& program, int arrays) {
  for_each_target(program, [&](const PlanShape& shape) {
    EXPECT_EQ(shape.kernels, 1);
    EXPECT_EQ(shape.arrays, arrays);
    EXPECT_EQ(shape.temporaries, 0);
  });
}

void expect_kernels_at_most(const Program& program, int kernels) {
  for_each_target(program, [&](const PlanShape& shape) { EXPECT_LE(shape.kernels, kernels); });
}

// The table's rows are read directly: a loop over the vocabulary would load and iterate far more.
void expect_direct_lookup(const TensorFunction& function) {
  const auto expect = [](PlanShape shape) {
    EXPECT_EQ(shape.kernels, 1);
    EXPECT_EQ(shape.arrays, 3);
    EXPECT_EQ(shape.temporaries, 0);
    EXPECT_LE(shape.loop_depth, 2);
    EXPECT_LE(shape.iterations, rows * 64 / 2);
    EXPECT_EQ(shape.loads_from_input[0], rows * 64);
    EXPECT_EQ(shape.stores_to_output[0], rows * 64);
  };
  for_each_target(traced(function, {floats({50, 64}), {i64, {rows}}}), expect);
  Program symbolic = traced(function, {floats({Dim("vocabulary"), 64}), {i64, {Dim("batch")}}}, rows);
  for (std::size_t at = 0; at < symbolic.graph.symbols.size(); ++at) {
    if (symbolic.graph.symbols[at]->name == "vocabulary") symbolic.calls[0][at] = 50;
  }
  for_each_target(symbolic, expect);
}

TEST(KernelShape, Embedding) {
  expect_direct_lookup([](const Tensors& x) { return Tensors{embedding(x[0], x[1])}; });
}

TEST(KernelShape, EmbeddingSpelledAsAOneHotSum) {
  expect_direct_lookup([](const Tensors& x) {
    const Tensor chosen = equal(arange(x[0].shape(0))(all, newaxis), x[1](all, newaxis, newaxis));
    return Tensors{sum(where(chosen, x[0], 0), 1)};
  });
}

TEST(KernelShape, EmbeddingPlusPositions) {
  const auto function = [](const Tensors& x) { return Tensors{embedding(x[0], x[1]) + x[2]}; };
  for_each_target(traced(function, {floats({50, 64}), {i64, {4, 64}}, floats({64, 64})}),
                  [](PlanShape shape) {
                    EXPECT_EQ(shape.kernels, 1);
                    EXPECT_EQ(shape.stores_to_output[0], rows * 64);
                    EXPECT_EQ(shape.other_stores, 0);
                  });
}

TEST(KernelShape, AValueAndASubdomainOfIt) {
  const auto function = [](const Tensors& x) {
    const Tensor y = exp(x[0]);
    return Tensors{y, y[Slice{0, 100}] * 2};
  };
  expect_one_kernel(traced(function, {floats({rows, 64})}), 3);
  expect_one_kernel(traced(function, {floats({1000})}), 3);
}

TEST(KernelShape, AnIndexThroughViewsOwnsNoArray) {
  const auto function = [](const Tensors& x) {
    const Tensor index = permute_dims(reshape(arange(6 * 8 * 40), {6, 8, 40}), {1, 0, 2});
    return Tensors{broadcast_to(index(all, Slice{1, end, 2}, Slice{3, 35}), {5, 8, 3, 32}) + x[0]};
  };
  expect_one_kernel(traced(function, {floats({5, 8, 3, 32})}), 2);
}

TEST(KernelShape, Threefry) {
  const auto function = [](const Tensors&) {
    const Tensor key = full({}, 7, u32);
    const auto [low, high] = threefry(key, key + 1, arange(4096, u32), key * 2);
    return Tensors{bitwise_xor(low, high)};
  };
  expect_one_kernel(traced(function, {}), 1);
}

TEST(KernelShape, ScaledNormalSamples) {
  const auto function = [](const Tensors& x) { return Tensors{randn({rows, 64}) * x[0] + x[1]}; };
  for_each_target(traced(function, {Spec::real(), Spec::real()}), [](PlanShape shape) {
    EXPECT_EQ(shape.kernels, 1);
    EXPECT_EQ(shape.arrays, 1);
    EXPECT_EQ(shape.stores_to_output[0], rows * 64);
    EXPECT_EQ(shape.other_stores, 0);
  });
}

TEST(KernelShape, MatmulWithAnyOperandTransposed) {
  for (const int transposed : {0, 1, 2}) {
    SCOPED_TRACE(transposed);
    const auto function = [&](const Tensors& x) {
      const auto view = [&](const Tensor& matrix, int place) {
        return place == transposed ? transpose(matrix) : matrix;
      };
      return Tensors{view(matmul(view(x[0], 0), view(x[1], 1)), 2)};
    };
    const Spec a = transposed == 0 ? floats({40, rows}) : floats({rows, 40});
    expect_one_kernel(traced(function, {a, transposed == 1 ? floats({48, 40}) : floats({40, 48})}), 3);
  }
}

TEST(KernelShape, TransposedMatmulOfSixAxes) {
  const auto function = [](const Tensors& x) {
    return Tensors{permute_dims(matmul(permute_dims(x[0], {3, 0, 2, 1, 5, 4}), matrix_transpose(x[1])),
                                {1, 0, 3, 2, 5, 4})};
  };
  expect_one_kernel(traced(function, {floats({3, 2, 2, 2, 20, 24}), floats({2, 3, 2, 2, 32, 20})}), 3);
}

TEST(KernelShape, MatmulWithBiasAndGelu) {
  const auto function = [](const Tensors& x) { return Tensors{gelu(matmul(x[0], x[1]) + x[2])}; };
  expect_one_kernel(traced(function, {floats({rows, 40}), floats({40, 48}), floats({48})}), 4);
}

TEST(KernelShape, ASpelledOutProductIsMatmul) {
  const std::vector specs{floats({rows, 40}), floats({40, 48})};
  Program spelled = traced(
      [](const Tensors& x) { return Tensors{sum(x[0](all, all, newaxis) * x[1][newaxis], 1)}; }, specs);
  const Program built_in = traced([](const Tensors& x) { return Tensors{matmul(x[0], x[1])}; }, specs);
  expect_one_kernel(spelled, 3);
  for (const ir::Target& target : ir::portable_targets()) {
    EXPECT_EQ(source(compiler::compile(spelled.graph, {target})),
              source(compiler::compile(built_in.graph, {target})));
  }
}

TEST(KernelShape, SoftmaxAndNorms) {
  const Spec matrix = floats({rows, 200});
  const Spec row = floats({200});
  expect_one_kernel(traced([](const Tensors& x) { return Tensors{softmax(x[0])}; }, {matrix}), 2);
  expect_one_kernel(traced([](const Tensors& x) { return Tensors{rms_norm(x[0], x[1])}; }, {matrix, row}), 3);
  expect_one_kernel(
      traced([](const Tensors& x) { return Tensors{layer_norm(x[0], x[1], x[2])}; }, {matrix, row, row}), 4);
}

TEST(KernelShape, FeedForward) {
  const std::vector specs{floats({rows, 32}), floats({32, 80}), floats({80, 32}), floats({32, 80})};
  const auto plain = [](const Tensors& x) { return Tensors{matmul(gelu(matmul(x[0], x[1])), x[2])}; };
  const auto gated = [](const Tensors& x) {
    return Tensors{matmul(silu(matmul(x[0], x[1])) * matmul(x[0], x[3]), x[2])};
  };
  expect_kernels_at_most(traced(plain, specs), 2);
  expect_kernels_at_most(traced(gated, specs), 2);
}

TEST(KernelShape, AttentionHasNoScoreMatrix) {
  const auto spelled = [](const Tensors& x) {
    return Tensors{matmul(softmax(matmul(x[0], transpose(x[1])) * 0.25), x[2])};
  };
  const auto causal = [](const Tensors& x) { return Tensors{attention(x[0], x[1], x[2], {}, true)}; };
  expect_one_kernel(traced(spelled, std::vector(3, floats({rows, 16}))), 4);
  expect_one_kernel(traced(causal, std::vector(3, floats({2, 128, 16}))), 4);
}

// Doubling the points may double the working memory, and no more.
void expect_linear_memory(const TensorFunction& function,
                          const std::function<std::vector<Spec>(std::int64_t)>& specs) {
  for_each_target(traced(function, specs(rows)),
                  [](const PlanShape& shape) { EXPECT_LT(shape.largest_temporary, rows * 32); });
  const auto working_bytes = [&](std::int64_t count) {
    const Program program = traced(function, specs(count));
    const ir::Plan plan = compiler::compile(program.graph, program.settings);
    std::int64_t bytes = plan.arena_bytes.constant();
    for (const ir::Step& step : plan.steps) bytes += step.scratch_bytes.constant();
    return bytes;
  };
  EXPECT_LE(working_bytes(16384), 16384 * 2048);  // a pairwise array would be 32 times that
  EXPECT_LE(working_bytes(32768), 2 * working_bytes(16384));
}

TEST(KernelShape, LongAttentionTakesLinearMemory) {
  expect_linear_memory([](const Tensors& x) { return Tensors{attention(x[0], x[1], x[2], {}, true)}; },
                       [](std::int64_t length) { return std::vector(3, floats({1, length, 16})); });
}

TEST(KernelShape, ForcesBetweenAllPairsNeedNoPairwiseTemporary) {
  const auto function = [](const Tensors& x) {
    const Tensor gaps = x[0][newaxis] - x[0](all, newaxis);
    return Tensors{sum(gaps * pow(sum(gaps * gaps, -1, true) + 0.01, -1.5), 1)};
  };
  expect_linear_memory(function, [](std::int64_t count) { return std::vector{floats({count, 3})}; });
}

TEST(KernelShape, NearestCentresNeedNoPairwiseTemporary) {
  const auto function = [](const Tensors& x) {
    const Tensor gaps = x[0](all, newaxis) - x[1][newaxis];
    return Tensors{argmin(sum(gaps * gaps, -1), 1)};
  };
  expect_linear_memory(
      function, [](std::int64_t count) { return std::vector{floats({count, 16}), floats({count / 4, 16})}; });
}

TEST(KernelShape, AConvolutionWritesIntoThePaddingOfTheNext) {
  const auto function = [](const Tensors& x) {
    return Tensors{conv2d(relu(conv2d(x[0], x[1])), x[2], {}, {.padding = 1})};
  };
  const Program program =
      traced(function, {floats({1, 8, 16, 16}), floats({48, 8, 3, 3}), floats({48, 48, 3, 3})});
  for_each_target(program, [](const PlanShape& shape) {
    EXPECT_EQ(shape.temporaries, 1);
    EXPECT_EQ(shape.largest_temporary, 48 * 16 * 16);
  });
}

TEST(KernelShape, RegisterTilesRunOnFromOneRowOfASmallImageToTheNext) {
  const auto function = [](const Tensors& x) { return Tensors{conv2d(relu(conv2d(x[0], x[1])), x[1])}; };
  Program program = traced(function, {floats({1, 64, 9, 9}), floats({64, 64, 3, 3})});
  for_each_target(program, [](const PlanShape& shape) { EXPECT_EQ(shape.temporaries, 1); });
  program.settings.target = *std::ranges::find(ir::portable_targets(), "x86-64-v3", &ir::Target::name);
  // Seven rows at a time don't fit in 16 registers.
  const std::string report = explain(compiler::compile(program.graph, program.settings));
  EXPECT_EQ(report.find("4 rows at a time"), std::string::npos) << report;
}

TEST(KernelShape, AnElementUsedThreeTimesIsLoadedOnce) {
  const auto function = [](const Tensors& x) { return Tensors{x[0] * x[0] + sin(x[0])}; };
  for_each_target(traced(function, {floats({rows, 64})}), [](PlanShape shape) {
    EXPECT_EQ(shape.loads_from_input[0], rows * 64);
    EXPECT_EQ(shape.other_loads, 0);
  });
}

TEST(KernelShape, AValueNobodyUsesLeavesNothing) {
  // The second piece of the concatenation is sliced away.
  const auto function = [](const Tensors& x) {
    return Tensors{concat({x[0] + 1, tanh(x[1])})[Slice{0, rows}]};
  };
  for_each_target(traced(function, std::vector(2, floats({rows, 64}))), [](PlanShape shape) {
    EXPECT_EQ(shape.arrays, 2);
    EXPECT_EQ(shape.lanes_computed[ir::Op::tanh], 0);
    EXPECT_EQ(shape.other_stores, 0);
  });
}

}  // namespace
}  // namespace tenweld::proof
