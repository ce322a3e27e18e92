// A language model as data, whichever file it came from.
#pragma once

#include <tenweld/quantized.h>
#include <tenweld/tensor.h>

#include <variant>

namespace llm {

namespace tw = tenweld;

using Matrix = std::variant<tw::Tensor, tw::Quantized>;  // [out, in]

enum class Family : std::uint8_t {
  llama,  // RMS norms, rotary positions, a gated SiLU feed-forward
  gpt2,   // layer norms, learned positions, a GELU feed-forward
};

enum class Precision : std::uint8_t {
  full,     // f32 arithmetic and an f32 cache, whatever the weights are stored as
  reduced,  // inputs are rounded to int8 blocks for quantised weights and to bf16 for bf16; an f16 cache
};

struct Rotary {
  std::vector<float> frequencies;  // radians a position, for each pair of a head's elements
  double magnitude = 1;
  bool interleaved = false;  // pairs are neighbours, not half a head apart
};

struct Config {
  Family family = Family::llama;
  std::int64_t vocabulary = 0;
  std::int64_t width = 0;
  std::int64_t hidden_width = 0;
  std::int64_t layers = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t head_width = 0;
  std::int64_t context = 0;  // the most positions that it can attend to
  double norm_epsilon = 0;
  Rotary rotary;
  Precision precision = Precision::full;
};

struct Linear {
  Matrix weight;
  std::optional<tw::Tensor> bias;
};

struct Norm {
  tw::Tensor weight;
  std::optional<tw::Tensor> bias;
};

struct Layer {
  Norm attention_norm;
  Linear query, key, value, attention_output;
  std::optional<Norm> query_norm, key_norm;
  Norm feed_forward_norm;
  std::optional<Linear> gate;
  Linear up, down;
};

struct Model {
  Config config;
  Matrix token_embedding;
  std::optional<Matrix> position_embedding;
  std::vector<Layer> layers;
  Norm output_norm;
  std::optional<Matrix> output;  // without it, the token embedding serves
};

// Lazily, in f32.
tw::Tensor values_of(const Matrix& matrix);

// Converts each matrix whose rows are whole blocks. The token embedding and the output, which lose the most
// to rounding, become q8_0.
void quantize(Model& model, tw::BlockFormat format);

}  // namespace llm
