#include "sampler.h"

#include <tenweld/tenweld.h>

#include <cmath>

namespace llm {
namespace {

namespace tw = tenweld;
using tw::Tensor;

constexpr double greedy_below = 1e-30;

float finite(const Tensor& scalar) {
  const auto value = scalar.item<float>();
  if (!std::isfinite(value))
    throw tw::ValueError("the model's logits are not finite; its weights may be damaged");
  return value;
}

}  // namespace

Sampler::Sampler(std::int64_t vocabulary, const Sampling& sampling)
    : sampling_(sampling), random_(sampling.seed) {
  const tw::Spec row{tw::f32, {1, vocabulary}};
  if (sampling.temperature < greedy_below) {
    likeliest_ = tw::compile(
        [](const Tensor& logits) { return std::pair(tw::argmax(logits).astype(tw::i32), tw::max(logits)); },
        row);
    return;
  }
  weigh_ = tw::compile(
      [](const Tensor& logits, const Tensor& coldness) {
        const Tensor weights = tw::exp((logits - tw::max(logits)) * coldness);
        return std::pair(weights, tw::sum(weights));
      },
      row, tw::Spec::real());
  mass_above_ =
      tw::compile([](const Tensor& weights,
                     const Tensor& floor) { return tw::sum(tw::where(weights > floor, weights, 0)); },
                  row, tw::Spec::real());
}

Token Sampler::choose(const Tensor& logits) {
  if (sampling_.temperature < greedy_below) {
    const auto [token, logit] = likeliest_(logits);
    finite(logit);
    return token.item<Token>();
  }
  const auto [weights, sum] = weigh_(logits, 1 / sampling_.temperature);
  const double total = finite(sum);
  const tw::Memory memory = weights.memory();
  const std::span values(static_cast<const float*>(memory.data), weights.size().value());

  // Top-p without a sort. A token is in if the likelier ones make up less than p; if it is not, no token as
  // unlikely is, and the next draw is among the rest.
  float floor = 0;
  for (double mass = total;;) {
    const Token token = draw(values, floor, mass);
    if (sampling_.top_p <= 0 || sampling_.top_p >= 1) return token;
    floor = values[token];
    mass = mass_above_(weights, floor).item<float>();
    if (mass < sampling_.top_p * total) return token;
  }
}

// Among the weights above the floor, which sum to `mass`.
Token Sampler::draw(std::span<const float> weights, float floor, double mass) {
  double left = std::ldexp(static_cast<double>(random_() >> 11), -53) * mass;
  Token last = 0;
  for (Token token = 0; token < std::ssize(weights) && left >= 0; ++token) {
    if (weights[token] <= floor) continue;
    left -= weights[token];
    last = token;
  }
  return last;
}

}  // namespace llm
