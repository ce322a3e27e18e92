#include "files/weights.h"

#include <tenweld/indexing.h>

namespace llm {
namespace {

Matrix rows_of(const Matrix& matrix, const tw::Slice& rows) {
  const auto* const blocks = std::get_if<tw::Quantized>(&matrix);
  if (blocks == nullptr) return std::get<tw::Tensor>(matrix)[rows];
  return tw::Quantized(blocks->bytes()[rows], blocks->format());
}

class Assembler {
 public:
  Assembler(Config config, Weights weights, const Names& names)
      : config_(std::move(config)), weights_(std::move(weights)), names_(names) {}

  Model model() {
    const tw::Shape table{config_.vocabulary, config_.width};
    Model model{config_, take(names_.token_embedding + ".weight", table)};
    if (config_.family == Family::gpt2)
      model.position_embedding =
          take(names_.position_embedding + ".weight", {config_.context, config_.width});
    for (std::int64_t number = 0; number < config_.layers; ++number)
      model.layers.push_back(layer(fmt::format("{}{}.", names_.layer, number)));
    model.output_norm = norm(names_.output_norm, config_.width);
    if (has(names_.output)) model.output = take(names_.output + ".weight", table);
    if (!weights_.empty())
      refuse("the tensor \"{}\" is of a feature that is not supported", weights_.begin()->first);
    return model;
  }

 private:
  [[nodiscard]] bool has(const std::string& part) const { return weights_.contains(part + ".weight"); }

  Matrix take(const std::string& name, const tw::Shape& shape) {
    const auto found = weights_.extract(name);
    if (found.empty()) refuse("it has no tensor \"{}\"", name);
    const tw::Shape stored = std::visit([](const auto& matrix) { return matrix.shape(); }, found.mapped());
    if (stored != shape) {
      refuse("the tensor \"{}\" is {}, but the model's sizes make it {}", name, tw::to_string(stored),
             tw::to_string(shape));
    }
    if (const auto* const plain = std::get_if<tw::Tensor>(&found.mapped());
        plain && !tw::is_float(plain->dtype()))
      refuse("the tensor \"{}\" is {}; weights must be floats or GGUF's blocks", name,
             tw::name(plain->dtype()));
    return found.mapped();
  }

  std::optional<tw::Tensor> bias(const std::string& part, std::int64_t width) {
    if (!weights_.contains(part + ".bias")) return {};
    return values_of(take(part + ".bias", {width}));
  }

  Norm norm(const std::string& part, std::int64_t width) {
    return {values_of(take(part + ".weight", {width})),
            config_.family == Family::gpt2 ? bias(part, width) : std::nullopt};
  }

  Linear linear(const std::string& part, std::int64_t out, std::int64_t in) {
    return {take(part + ".weight", {out, in}), bias(part, out)};
  }

  void take_attention_inputs(const std::string& prefix, Layer& layer) {
    const std::int64_t queries = config_.heads * config_.head_width;
    const std::int64_t keys = config_.kv_heads * config_.head_width;
    if (!has(prefix + names_.query_key_value)) {
      layer.query = linear(prefix + names_.query, queries, config_.width);
      layer.key = linear(prefix + names_.key, keys, config_.width);
      layer.value = linear(prefix + names_.value, keys, config_.width);
      return;
    }
    const Linear joined = linear(prefix + names_.query_key_value, queries + 2 * keys, config_.width);
    const auto part = [&](const tw::Slice& rows) {
      return Linear{rows_of(joined.weight, rows),
                    joined.bias ? std::optional((*joined.bias)[rows]) : std::nullopt};
    };
    layer.query = part({0, queries});
    layer.key = part({queries, queries + keys});
    layer.value = part({queries + keys, tw::end});
  }

  Layer layer(const std::string& prefix) {
    Layer layer;
    layer.attention_norm = norm(prefix + names_.attention_norm, config_.width);
    take_attention_inputs(prefix, layer);
    if (has(prefix + names_.query_norm)) {
      layer.query_norm = norm(prefix + names_.query_norm, config_.head_width);
      layer.key_norm = norm(prefix + names_.key_norm, config_.head_width);
    }
    layer.attention_output =
        linear(prefix + names_.attention_output, config_.width, config_.heads * config_.head_width);
    layer.feed_forward_norm = norm(prefix + names_.feed_forward_norm, config_.width);
    if (config_.family == Family::llama)
      layer.gate = linear(prefix + names_.gate, config_.hidden_width, config_.width);
    layer.up = linear(prefix + names_.up, config_.hidden_width, config_.width);
    layer.down = linear(prefix + names_.down, config_.width, config_.hidden_width);
    return layer;
  }

  Config config_;
  Weights weights_;
  const Names& names_;
};

}  // namespace

const Names& gguf_names() {
  static const Names names{.token_embedding = "token_embd",
                           .position_embedding = "position_embd",
                           .output_norm = "output_norm",
                           .output = "output",
                           .layer = "blk.",
                           .attention_norm = "attn_norm",
                           .query = "attn_q",
                           .key = "attn_k",
                           .value = "attn_v",
                           .query_key_value = "attn_qkv",
                           .query_norm = "attn_q_norm",
                           .key_norm = "attn_k_norm",
                           .attention_output = "attn_output",
                           .feed_forward_norm = "ffn_norm",
                           .gate = "ffn_gate",
                           .up = "ffn_up",
                           .down = "ffn_down"};
  return names;
}

void check_sizes(const Config& config) {
  const auto check = [](std::string_view name, std::int64_t size, std::int64_t most) {
    if (size < 1 || size > most) refuse("its {} is {}; it must be from 1 to {}", name, size, most);
  };
  check("vocabulary size", config.vocabulary, 1 << 24);
  check("width", config.width, 1 << 20);
  check("feed-forward width", config.hidden_width, 1 << 20);
  check("layer count", config.layers, 1 << 12);
  check("head count", config.heads, 1 << 12);
  check("key-value head count", config.kv_heads, config.heads);
  check("head width", config.head_width, 1 << 12);
  check("context length", config.context, INT32_MAX);
  if (config.heads % config.kv_heads != 0)
    refuse("its {} key-value heads don't divide its {} heads", config.kv_heads, config.heads);
  if (config.family == Family::llama && config.head_width % 2 != 0)
    refuse("its head width is {}; rotary positions need an even one", config.head_width);
  if (!(config.norm_epsilon >= 0))
    refuse("its norms' epsilon is {}; it can't be negative", config.norm_epsilon);
}

Model assemble(Config config, Weights weights, const Names& names) {
  return Assembler(std::move(config), std::move(weights), names).model();
}

}  // namespace llm
