#include "transformer.h"

#include <tenweld/tenweld.h>

#include <cmath>

namespace llm {
namespace {

using tw::Dim;
using tw::Slice;
using tw::Tensor;

Tensor look_up(const Matrix& table, const Tensor& ids) {
  return std::visit([&](const auto& rows) { return tw::embedding(rows, ids).astype(tw::f32); }, table);
}

// One call's pass through the model, for `count` tokens from the position `start`.
class Forward {
 public:
  Forward(const Model& model, const Dim& start, const Dim& count)
      : model_(model),
        config_(model.config),
        start_(start),
        count_(count),
        positions_(tw::arange(count) + start) {}

  [[nodiscard]] Tensor logits(const Tensor& tokens, const Dim& wanted) const {
    Tensor x = look_up(model_.token_embedding, tokens);
    if (model_.position_embedding) x += look_up(*model_.position_embedding, positions_);
    for (const Layer& layer : model_.layers) {
      // The last layer fills its cache for every token, but nothing reads the rest of its results.
      const Slice kept{&layer == &model_.layers.back() ? count_ - wanted : 0, count_};
      x = x[kept] + attention(layer, normalize(layer.attention_norm, x), kept);
      x += feed_forward(layer, normalize(layer.feed_forward_norm, x));
    }
    x = normalize(model_.output_norm, x);
    // One row waits on memory, so rounding it to bf16 would save no time, and add a quarter to the error.
    const Matrix output = model_.output.value_or(model_.token_embedding);
    return std::holds_alternative<Tensor>(output) ? tw::linear(x, values_of(output)) : multiply(output, x);
  }

 private:
  [[nodiscard]] Tensor multiply(const Matrix& weight, const Tensor& x) const {
    if (config_.precision == Precision::reduced) {
      if (const auto* const blocks = std::get_if<tw::Quantized>(&weight))
        return tw::linear(tw::quantize_activations(x), *blocks);
      if (const auto& plain = std::get<Tensor>(weight); plain.dtype() == tw::bf16)
        return tw::matmul(x.astype(tw::bf16), tw::transpose(plain), tw::f32);
    }
    return tw::linear(x, values_of(weight));
  }

  [[nodiscard]] Tensor project(const Linear& linear, const Tensor& x) const {
    const Tensor product = multiply(linear.weight, x);
    return linear.bias ? product + *linear.bias : product;
  }

  [[nodiscard]] Tensor normalize(const Norm& norm, const Tensor& x) const {
    return config_.family == Family::gpt2 ? tw::layer_norm(x, norm.weight, norm.bias, config_.norm_epsilon)
                                          : tw::rms_norm(x, norm.weight, config_.norm_epsilon);
  }

  [[nodiscard]] Tensor feed_forward(const Layer& layer, const Tensor& x) const {
    const Tensor up = project(layer.up, x);
    return project(layer.down, layer.gate ? tw::silu(project(*layer.gate, x)) * up : tw::gelu_tanh(up));
  }

  // [count, heads * head width] to [heads, count, head width].
  [[nodiscard]] Tensor split_heads(const Tensor& x, const std::optional<Norm>& norm = {}) const {
    const Tensor heads = tw::reshape(x, {count_, x.shape(1) / config_.head_width, config_.head_width});
    return tw::swapaxes(norm ? normalize(*norm, heads) : heads, 0, 1);
  }

  // Turns each pair of a head's elements by an angle that grows with the position.
  [[nodiscard]] Tensor rotate(const Tensor& x) const {
    if (config_.family == Family::gpt2) return x;
    const Dim half = config_.head_width / 2;
    const int member = config_.rotary.interleaved ? -1 : -2;
    const Tensor angle = tw::outer(positions_.astype(tw::f32), frequencies_);
    const Tensor cosine = tw::expand_dims(tw::cos(angle) * config_.rotary.magnitude, member);
    const Tensor sine = tw::expand_dims(tw::sin(angle) * config_.rotary.magnitude, member);
    const Tensor is_first = tw::reshape(tw::arange(2), member == -1 ? tw::Shape{2} : tw::Shape{2, 1}) == 0;
    const Tensor pairs = tw::reshape(
        x, member == -1 ? tw::Shape{x.shape(0), count_, half, 2} : tw::Shape{x.shape(0), count_, 2, half});
    return tw::reshape(pairs * cosine + tw::flip(pairs, member) * tw::where(is_first, -sine, sine),
                       x.shape());
  }

  // Appends x to a cache of its own, which the compiled function keeps, and gives every position so far.
  [[nodiscard]] Tensor remember(const Tensor& x) const {
    const tw::DType dtype = config_.precision == Precision::reduced ? tw::f16 : tw::f32;
    const auto cache = tw::Variable::reserve({config_.kv_heads, config_.context, config_.head_width}, dtype);
    cache.assign(tw::update(cache, {tw::all, Slice{start_, start_ + count_}}, x));
    return cache.value()(tw::all, tw::newaxis, Slice{0, start_ + count_}).astype(tw::f32);
  }

  [[nodiscard]] Tensor attention(const Layer& layer, const Tensor& x, const Slice& kept) const {
    const Tensor keys = remember(rotate(split_heads(project(layer.key, x), layer.key_norm)));
    const Tensor values = remember(split_heads(project(layer.value, x)));
    // The query heads that share a key head get an axis of their own.
    const Tensor queries =
        tw::reshape(rotate(split_heads(project(layer.query, x), layer.query_norm)),
                    {config_.kv_heads, config_.heads / config_.kv_heads, count_, config_.head_width});
    const Tensor scores =
        tw::matmul(queries, tw::matrix_transpose(keys)) * (1 / std::sqrt(config_.head_width));
    const Tensor is_past = tw::arange(start_ + count_) <= tw::expand_dims(positions_, 1);
    const Tensor mixed = tw::matmul(tw::softmax(tw::where(is_past, scores, -INFINITY)), values);
    return project(layer.attention_output, tw::flatten(tw::permute_dims(mixed, {2, 0, 1, 3}), 1)[kept]);
  }

  const Model& model_;
  const Config& config_;
  Dim start_, count_;
  Tensor positions_;
  Tensor frequencies_ = tw::tensor(config_.rotary.frequencies);
};

}  // namespace

tw::Function compile_transformer(const Model& model) {
  return tw::compile(
      [&](const Tensor& tokens, const Dim& start, const Dim& wanted) {
        return Forward(model, start, tokens.shape(0)).logits(tokens, wanted);
      },
      tw::Spec{tw::i32, {Dim("count", most_tokens_a_call, 1)}, "tokens"}, Dim("start"), Dim("wanted", 1, 1));
}

}  // namespace llm
