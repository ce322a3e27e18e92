#pragma once

#include <tenweld/compile.h>

#include <random>

#include "text/vocabulary.h"

namespace llm {

struct Sampling {
  double temperature = 1;  // 0 takes the likeliest token
  double top_p = 0.9;      // only the likeliest tokens that make up this much probability; 0 or 1 for all
  std::uint64_t seed = std::random_device{}();
};

class Sampler {
 public:
  Sampler(std::int64_t vocabulary, const Sampling& sampling);

  // The logits are [1, vocabulary].
  Token choose(const tenweld::Tensor& logits);

 private:
  [[nodiscard]] Token draw(std::span<const float> weights, float floor, double mass);

  Sampling sampling_;
  std::mt19937_64 random_;
  tenweld::Compiled<std::pair<tenweld::Tensor, tenweld::Tensor>> likeliest_, weigh_;
  tenweld::Function mass_above_;
};

}  // namespace llm
