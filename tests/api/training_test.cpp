#include "tests/api/support.h"
#include "tests/temporary_folder.h"

namespace tenweld::test {
namespace {

TEST(Grad, NestsToAnyOrder) {
  const auto f = [](const Tensor& x) { return sin(x) * x; };
  const Tensor x = tensor<double>({0.7}, {});
  EXPECT_NEAR(grad(grad(grad(f)))(x).item<double>(), -3 * std::sin(0.7) - 0.7 * std::cos(0.7), 1e-14);
  const double gate = 1 / (1 + std::exp(-0.7));
  EXPECT_NEAR(grad(grad(sigmoid))(x).item<double>(), gate * (1 - gate) * (1 - 2 * gate), 1e-14);
  // The inner gradient must not take the outer one's input for its own.
  const auto outer = [](const Tensor& a) { return a * grad([&](const Tensor& b) { return a + b; })(a); };
  EXPECT_EQ(grad(outer)(x).item<double>(), 1);
}

TEST(Grad, IsRightAtTiesZerosAndExtremes) {
  const auto of = [](auto function, std::initializer_list<float> at) {
    return grad([&](const Tensor& x) { return sum(function(x)); })(tensor<float>(at));
  };
  const std::vector<std::pair<Tensor, Values>> cases{
      {of([](const Tensor& x) { return max(x); }, {1, 3, 3}), {0, 0.5, 0.5}},
      {of([](const Tensor& x) { return maximum(x, 1); }, {0, 1, 2}), {0, 0.5, 1}},
      {of([](const Tensor& x) { return prod(x); }, {2, 0, 3}), {0, 6, 0}},
      {of([](const Tensor& x) { return cumulative_prod(x); }, {2, 0, 3, 0}), {1, 8, 0, 0}},
      {of([](const Tensor& x) { return pow(x, ones({1})); }, {0}), {1}},
      {of([](const Tensor& x) { return sigmoid(x) + silu(x) + softplus(x); }, {-1e30, 1e30}), {0, 2}},
      {of([](const Tensor& x) { return softmax(x)[0]; }, {1e30, -1e30}), {0, 0}},
      {of([](const Tensor& x) { return cross_entropy(x, 1); }, {1e30, -1e30}), {1, -1}},
      {of([](const Tensor& x) { return attention(x[newaxis], x[newaxis], x[newaxis], false); }, {1, 2}),
       {0, 0}},
      {of([](const Tensor& x) { return x * stop_gradient(x); }, {3}), {3}},
      {of([](const Tensor& x) { return copy(flip(x * x)); }, {3, 4}), {6, 8}}};
  std::vector<Tensor> results;
  for (const auto& each : cases) results.push_back(each.first);
  eval(results);
  for (std::size_t at = 0; at < cases.size(); ++at)
    EXPECT_THAT(values(results[at]), Near(cases[at].second)) << "case " << at;
}

TEST(Grad, CompilesWithSymbolicSizes) {
  const Function f =
      compile(grad([](const Tensor& x) { return sum(square(diff(x))) + sum(x[Slice{end, end, 2}]); }),
              Spec{f32, {Dim("n")}});
  EXPECT_THAT(values(f(counting({4}))), Near({-1, 0, 1, 2}));
  EXPECT_THAT(values(f(counting({1}))), Near({1}));
  EXPECT_THAT(values(f(counting({0}))), Near({}));
}

TEST(Grad, NeedsFloatsAndOneNumber) {
  EXPECT_ERROR(TypeError, "an input is i64", grad(exp)(arange(3)));
  EXPECT_ERROR(ShapeError, "the result has the shape [3]", grad(exp)(zeros({3})));
  EXPECT_ERROR(TypeError, "the result is i64", grad([](const Tensor& x) { return argmax(x); })(zeros({3})));
}

Tensor wave(const Shape& shape, double phase) {
  return tabulate(shape, f64, [&](double k) { return std::sin(1.7 * std::pow(k, 1.1) + phase); });
}
Tensor ids(const Shape& shape, int count) {
  return tabulate(shape, i64, [&](double k) { return std::fmod(7 * k + 3, count); });
}

struct Mlp : Module {
  Linear hidden = child("hidden", Linear(6, 8, true, f64));
  Linear head = child("head", Linear(8, 3, true, f64));

  [[nodiscard]] Tensor loss() const {
    return cross_entropy(head(relu(hidden(wave({5, 6}, 0)))), ids({5}, 3));
  }
};

struct Cnn : Module {
  Conv filters = child("filters", Conv(2, 4, {3, 3}, {.padding = 1}, false, f64));
  BatchNorm norm = child("norm", BatchNorm(4, 1e-5, 0.1, f64));
  Linear head = child("head", Linear(36, 3, true, f64));

  [[nodiscard]] Tensor loss(bool training = true) const {
    return cross_entropy(head(flatten(max_pool(relu(norm(filters(wave({4, 2, 6, 6}, 0)), training)), 2), 1)),
                         ids({4}, 3));
  }
};

struct Transformer : Module {
  Embedding tokens = child("tokens", Embedding(9, 8, f64));
  LayerNorm first_norm = child("first_norm", LayerNorm(8, 1e-5, f64));
  Linear projection = child("projection", Linear(8, 24, false, f64));
  RmsNorm second_norm = child("second_norm", RmsNorm(8, 1e-6, f64));
  Linear feed_forward = child("feed_forward", Linear(8, 8, true, f64));

  [[nodiscard]] Tensor loss() const {
    const Tensor text = ids({2, 6}, 9);
    Tensor x = tokens(text(all, Slice{0, -1}));
    const Tensor qkv = permute_dims(reshape(projection(first_norm(x)), {2, 5, 3, 2, 4}), {2, 0, 3, 1, 4});
    x += flatten(swapaxes(attention(qkv[0], qkv[1], qkv[2], {}, true), 1, 2), 2);
    x += gelu(feed_forward(second_norm(x)));
    return cross_entropy(linear(x, tokens.weight), text(all, Slice{1, end}));
  }
};

// The losses at steps 1, 10 and 20.
Values train(const auto& model, const auto& optimizer) {
  double phase = 0;
  for (const Variable& parameter : model.parameters())
    parameter.assign(wave(parameter.shape(), ++phase) * 0.5);
  const Function step = compile(
      [&](const Tensor& rate) {
        const auto result = value_and_grad([&] { return model.loss(); }, model.parameters());
        optimizer.step(clip_grad_norm(result.grad, 1), rate);
        return result.value;
      },
      Spec::real());
  Values losses;
  for (int at = 0; at < 20; ++at) losses.push_back(step(0.05 / (1 + 0.1 * at)).template item<double>());
  return {losses[0], losses[9], losses[19]};
}

TEST(Training, AnMlpFollowsPyTorch) {
  const Mlp model;
  EXPECT_THAT(train(model, Sgd(model, {.momentum = 0.9, .weight_decay = 0.01, .nesterov = true})),
              Near({1.4784558711, 0.649961192607, 0.332586935527}, 1e-9));
}

TEST(Training, ACnnFollowsPyTorch) {
  const Cnn model;
  EXPECT_THAT(train(model, Sgd(model, {.momentum = 0.5})),
              Near({1.21365553103, 0.718771268428, 0.556216138649}, 1e-9));
  EXPECT_NEAR(model.loss(false).item<double>(), 0.543293023802, 1e-9);
}

TEST(Training, ATransformerFollowsPyTorch) {
  const Transformer model;
  EXPECT_THAT(train(model, AdamW(model)), Near({2.31462241208, 0.937032927288, 0.293087563132}, 1e-9));
}

struct Noisy : Module {
  Dropout noise = child("noise", Dropout(0.5));
  Linear layer = child("layer", Linear(4, 2));
};

TEST(Training, AResumedRunHasTheSameBits) {
  const auto advance = [](const Noisy& model, const AdamW& optimizer) {
    for (int step = 0; step < 3; ++step) {
      const auto loss = [&] { return sum(square(model.layer(model.noise(counting({3, 4}), true)))); };
      optimizer.step(value_and_grad(loss, model.parameters()).grad, 0.1);
    }
    return values(model.layer.weight);
  };
  const TemporaryFolder folder;
  const std::string path = folder.path() / "checkpoint.safetensors";
  const Noisy unbroken;
  const AdamW first(unbroken);
  advance(unbroken, first);
  save(path, first.state());

  const Noisy resumed;
  const AdamW second(resumed);
  const Values initial = values(resumed.layer.weight);
  Module::State wrong = load(path);
  wrong["steps"] = zeros({2}, i64);
  EXPECT_ERROR(ShapeError, "\"steps\" is i64[2]", second.load_state(wrong));
  EXPECT_ERROR(ValueError, "\"layer.bias\" is missing", resumed.load_state(wrong));
  EXPECT_EQ(values(resumed.layer.weight), initial);
  second.load_state(load(path));
  EXPECT_EQ(advance(resumed, second), advance(unbroken, first));
}

TEST(Training, InitialisersHaveTheirVariances) {
  const Shape shape{100, 50, 4};
  EXPECT_NEAR(var(kaiming_uniform(shape)).item<double>() * 200, 2, 0.1);
  EXPECT_NEAR(var(kaiming_normal(shape)).item<double>() * 200, 2, 0.1);
  EXPECT_NEAR(var(xavier_uniform(shape)).item<double>() * 600, 2, 0.1);
  EXPECT_NEAR(var(xavier_normal(shape)).item<double>() * 600, 2, 0.1);
}

}  // namespace
}  // namespace tenweld::test
