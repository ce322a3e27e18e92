// What gradients and optimisers compile to.
#include <gtest/gtest.h>

#include "tests/kernel_shape/traced.h"
#include "tests/random_programs/plan_shape.h"

namespace tenweld::proof {
namespace {

Spec floats(const tenweld::Shape& shape) { return {f32, shape}; }

// The last argument is the cotangent, and the gradients are of the first `count`.
TensorFunction pulled_back(const std::function<Tensor(const Tensors&)>& function, int count) {
  return [=](const Tensors& given) {
    const auto of_first = [&](Tensors arguments) {
      arguments.insert(arguments.end(), given.begin() + count, given.end());
      return Tensors{function(arguments)};
    };
    return vjp(of_first, {given.begin(), given.begin() + count}).pullback({given.back()});
  };
}

void expect_right_values(const Program& program) {
  Tally tally;
  EXPECT_EQ(find_fault(program, tally), "");
  EXPECT_GT(tally.exact + tally.within_range, 100 * tally.unjudged);
}

struct Stack : Module {
  explicit Stack(int depth) {
    for (int at = 0; at < depth; ++at) {
      norms.push_back(child(fmt::format("norm{}", at), LayerNorm(128)));
      layers.push_back(child(fmt::format("layer{}", at), Linear(128, 128)));
    }
  }

  [[nodiscard]] Tensor loss(Tensor x) const {
    for (std::size_t at = 0; at < layers.size(); ++at) x += layers[at](norms[at](x));
    return sum(square(x));
  }

  std::vector<LayerNorm> norms;
  std::vector<Linear> layers;
};

TEST(TrainingShape, AdamWTakesAtMostOneKernelAParameterInPlace) {
  const Stack model(3);
  const AdamW optimizer(model);
  std::vector<Spec> specs;
  for (const Variable& parameter : model.parameters()) specs.push_back(floats(parameter.shape()));
  const auto parameters = static_cast<int>(specs.size());
  specs.push_back(Spec::real());
  const auto step = [&](const Tensors& given) {
    optimizer.step({given.begin(), given.end() - 1}, given.back());
    return Tensors{};
  };
  const Program program = traced(step, specs);
  const ir::Plan plan = compiler::compile(program.graph, program.settings);
  // One more counts the step and finds its size.
  EXPECT_LE(plan.steps.size(), parameters + 1) << explain(plan);
  EXPECT_EQ(std::ranges::count(plan.in_place, -1), 0);
  const PlanShape shape = shape_of(program, plan);
  EXPECT_LE(shape.largest_temporary, 1);
  EXPECT_EQ(shape.lanes_computed.at(ir::Op::pow), 2);
}

TEST(TrainingShape, AStepKeepsOneArrayForEachNormAndLayer) {
  constexpr std::int64_t array_bytes = std::int64_t{2048} * 128 * 4;
  const auto arena_bytes = [](int depth) {
    const Stack model(depth);
    const AdamW optimizer(model);
    const auto step = [&](const Tensors& x) {
      optimizer.step(value_and_grad([&] { return model.loss(x[0]); }, model.parameters()).grad, x[1]);
      return Tensors{};
    };
    const Program program = traced(step, {floats({2048, 128}), Spec::real()});
    const ir::Plan plan = compiler::compile(program.graph, program.settings);
    EXPECT_EQ(std::ranges::count(plan.in_place, -1), 0);
    return plan.arena_bytes.constant();
  };
  EXPECT_LT(arena_bytes(12) - arena_bytes(4), 10 * array_bytes);
}

TEST(TrainingShape, ARecomputedNormGivesTheRightGradients) {
  const auto scaled = [](const Tensors& x) { return matmul(cumulative_sum(x[2], 1) * x[1] + 1, x[0]); };
  const auto both = [&](const Tensors& x) {
    Tensors results = pulled_back(scaled, 2)(x);
    results.push_back(scaled(x));
    return results;
  };
  expect_right_values(traced(both, {floats({16, 8}), floats({16}), floats({4096, 16}), floats({4096, 8})}));
}

TEST(TrainingShape, AnEmbeddingsGradientIsAScatterAdd) {
  constexpr std::int64_t vocabulary = 1000, width = 64, rows = 256;
  const auto look_up = [](const Tensors& x) { return embedding(x[0], x[1]); };
  const Program program =
      traced(pulled_back(look_up, 1), {floats({vocabulary, width}), {i64, {rows}}, floats({rows, width})});
  expect_right_values(program);
  const PlanShape shape = shape_of(program);
  EXPECT_LE(shape.kernels, 2);
  EXPECT_EQ(shape.temporaries, 0);
  EXPECT_EQ(shape.loads_from_input.at(2), rows * width);
  EXPECT_EQ(shape.stores_to_output.at(0), (vocabulary + rows) * width);
}

TEST(TrainingShape, AConvolutionsGradientsAreRegisterTiles) {
  const auto convolve = [](const Tensors& x) { return conv2d(x[0], x[1], {}, {.padding = 1}); };
  const auto of_size = [&](std::int64_t batch, std::int64_t channels, std::int64_t side) {
    const Spec images = floats({batch, channels, side, side});
    return traced(pulled_back(convolve, 2), {images, floats({channels, channels, 3, 3}), images});
  };
  expect_right_values(of_size(8, 8, 7));
  Program program = of_size(16, 64, 14);
  for (const ir::Target& target : ir::portable_targets()) {
    program.settings.target = target;
    const ir::Plan plan = compiler::compile(program.graph, program.settings);
    const std::string report = explain(plan);
    EXPECT_EQ(report.find("scatter"), std::string::npos) << report;
    const auto is_tiled = [](const ir::Step& step) {
      return std::ranges::any_of(step.notes, [](const std::string& note) {
        return note.starts_with("sum: ") && note.ends_with("rows at a time");
      });
    };
    EXPECT_GE(std::ranges::count_if(plan.steps, is_tiled), 2) << report;
    EXPECT_LE(shape_of(program, plan).largest_temporary, 16 * 64 * 16 * 16) << report;
  }
}

TEST(TrainingShape, AttentionsGradientKeepsNoScores) {
  const auto attend = [](const Tensors& x) { return attention(x[0], x[1], x[2], {}, true); };
  const Spec heads = floats({16, 4, 128, 32});
  EXPECT_LE(shape_of(traced(pulled_back(attend, 3), {heads, heads, heads, heads})).largest_temporary,
            16 * 4 * 128 * 32);
}

}  // namespace
}  // namespace tenweld::proof
