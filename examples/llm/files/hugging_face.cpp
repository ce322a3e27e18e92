// A folder with config.json, safetensors files and tokenizer.json, as the transformers library saves them.
#include <tenweld/manipulation.h>

#include <nlohmann/json.hpp>
#include <set>

#include "files/load.h"
#include "files/rotary.h"
#include "files/weights.h"

namespace llm {
namespace {

using Json = nlohmann::json;

// Calls `read` with the file's JSON object.
template <typename Read>
auto with_json(const Path& path, const Read& read) {
  return reading(path, [&] {
    try {
      const Json json = Json::parse(MappedBytes(path).bytes);
      if (!json.is_object()) refuse("it is not a JSON object");
      return read(json);
    } catch (const Json::exception& error) {
      const std::string_view message = error.what();
      refuse("{}", message.substr(message.find(' ') + 1));
    }
  });
}

// Null if it is absent.
const Json& field(const Json& object, const std::string& key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

template <typename T>
T get(const Json& object, const std::string& key, std::optional<T> otherwise = {}) {
  const Json& value = field(object, key);
  if (value.is_null() && otherwise) return *otherwise;
  if (value.is_null()) refuse("it lacks \"{}\"", key);
  const bool fits = std::is_same_v<T, bool>          ? value.is_boolean()
                    : std::is_same_v<T, std::string> ? value.is_string()
                    : std::is_integral_v<T>          ? value.is_number_integer()
                                                     : value.is_number();
  if (!fits) refuse("\"{}\" holds the wrong type of value: {}", key, value.type_name());
  return value.get<T>();
}

std::int64_t size(const Json& object, const std::string& key, std::optional<std::int64_t> otherwise = {}) {
  return get(object, key, otherwise);
}

std::string type_of(const Json& object) { return get<std::string>(object, "type"); }

// For a setting whose other values change what the model computes.
void require_default(const Json& object, const std::string& key, const Json& usual = {}) {
  const Json& value = field(object, key);
  if (value.is_null() || value == usual) return;
  refuse("\"{}\"{} is not supported", key, value.is_primitive() ? ": " + value.dump() : "");
}

// The model.

Rotary read_rotary(const Json& json, const Config& config) {
  const Json& scaling =
      field(json, field(json, "rope_scaling").is_null() ? "rope_parameters" : "rope_scaling");
  for (const Json* object : {&json, &scaling}) require_default(*object, "partial_rotary_factor", 1);
  const auto base = get<double>(scaling, "rope_theta", get<double>(json, "rope_theta", 10000));
  Rotary rotary = plain_rotary(config.head_width, base, false);
  const auto kind = get<std::string>(scaling, "rope_type", get<std::string>(scaling, "type", "default"));
  // Dynamic scaling starts only beyond the context.
  if (kind == "default" || kind == "dynamic") return rotary;
  if (kind != "linear" && kind != "llama3" && kind != "yarn")
    refuse("the RoPE scaling \"{}\" is not supported", kind);
  const auto factor = get<double>(scaling, "factor");
  const auto trained_context = get<double>(scaling, "original_max_position_embeddings", config.context);
  if (kind == "linear") {
    scale_linearly(rotary, factor);
  } else if (kind == "llama3") {
    scale_as_llama3(rotary, {factor, trained_context, get<double>(scaling, "low_freq_factor"),
                             get<double>(scaling, "high_freq_factor")});
  } else {
    require_default(scaling, "mscale_all_dim", 0);
    require_default(scaling, "truncate", true);
    scale_as_yarn(rotary,
                  {factor, trained_context, get<double>(scaling, "beta_slow", 1),
                   get<double>(scaling, "beta_fast", 32)},
                  base);
    rotary.magnitude = get<double>(scaling, "attention_factor", rotary.magnitude);
  }
  return rotary;
}

Config read_llama_config(const Json& json, const std::string& type) {
  require_default(json, "hidden_act", "silu");
  Config config{.vocabulary = size(json, "vocab_size"),
                .width = size(json, "hidden_size"),
                .hidden_width = size(json, "intermediate_size"),
                .layers = size(json, "num_hidden_layers"),
                .heads = size(json, "num_attention_heads"),
                .context = size(json, "max_position_embeddings", 2048),
                .norm_epsilon = get<double>(json, "rms_norm_eps", 1e-6)};
  config.kv_heads = size(json, "num_key_value_heads", config.heads);
  config.head_width = size(json, "head_dim", config.width / std::max<std::int64_t>(config.heads, 1));
  check_sizes(config);
  config.rotary = read_rotary(json, config);
  // Within its window, sliding attention is the same as any other.
  if (type == "mistral" || get<bool>(json, "use_sliding_window", false))
    config.context =
        std::clamp<std::int64_t>(size(json, "sliding_window", config.context), 1, config.context);
  return config;
}

Config read_gpt2_config(const Json& json) {
  if (field(json, "activation_function") != "gelu_pytorch_tanh")
    require_default(json, "activation_function", "gelu_new");
  require_default(json, "scale_attn_weights", true);
  require_default(json, "scale_attn_by_inverse_layer_idx", false);
  Config config{.family = Family::gpt2,
                .vocabulary = size(json, "vocab_size"),
                .width = size(json, "n_embd"),
                .layers = size(json, "n_layer"),
                .heads = size(json, "n_head"),
                .context = size(json, "n_positions", 1024),
                .norm_epsilon = get<double>(json, "layer_norm_epsilon", 1e-5)};
  config.hidden_width = size(json, "n_inner", 4 * std::clamp<std::int64_t>(config.width, 0, INT32_MAX));
  config.kv_heads = config.heads;
  config.head_width = config.width / std::max<std::int64_t>(config.heads, 1);
  check_sizes(config);
  return config;
}

Config read_config(const Json& json) {
  const auto type = get<std::string>(json, "model_type");
  require_default(json, "quantization_config");
  if (type == "gpt2") return read_gpt2_config(json);
  if (type != "llama" && type != "mistral" && type != "qwen2" && type != "qwen3")
    refuse("the model type \"{}\" is not supported; these are: llama, mistral, qwen2, qwen3, gpt2", type);
  return read_llama_config(json, type);
}

const Names llama_names{.token_embedding = "embed_tokens",
                        .output_norm = "norm",
                        .output = "lm_head",
                        .layer = "layers.",
                        .attention_norm = "input_layernorm",
                        .query = "self_attn.q_proj",
                        .key = "self_attn.k_proj",
                        .value = "self_attn.v_proj",
                        .query_norm = "self_attn.q_norm",
                        .key_norm = "self_attn.k_norm",
                        .attention_output = "self_attn.o_proj",
                        .feed_forward_norm = "post_attention_layernorm",
                        .gate = "mlp.gate_proj",
                        .up = "mlp.up_proj",
                        .down = "mlp.down_proj"};

const Names gpt2_names{.token_embedding = "wte",
                       .position_embedding = "wpe",
                       .output_norm = "ln_f",
                       .output = "lm_head",
                       .layer = "h.",
                       .attention_norm = "ln_1",
                       .query_key_value = "attn.c_attn",
                       .attention_output = "attn.c_proj",
                       .feed_forward_norm = "ln_2",
                       .up = "mlp.c_fc",
                       .down = "mlp.c_proj"};

std::set<std::string> weight_files(const Path& folder) {
  const Path index = folder / "model.safetensors.index.json";
  if (exists(folder / "model.safetensors")) return {"model.safetensors"};
  if (!exists(index)) refuse("it has neither model.safetensors nor model.safetensors.index.json");
  return with_json(index, [](const Json& json) {
    std::set<std::string> files;
    for (const Json& item : json.at("weight_map")) {
      const auto name = item.get<std::string>();
      if (name.contains('/')) refuse("the shard \"{}\" is not in the model's folder", name);
      files.insert(name);
    }
    return files;
  });
}

Weights read_weights(const Path& folder, Family family) {
  const std::string_view trunk = family == Family::gpt2 ? "transformer." : "model.";
  Weights weights;
  for (const std::string& file : weight_files(folder)) {
    for (const auto& [full_name, tensor] : tw::load(folder / file)) {
      const std::string name = full_name.substr(full_name.starts_with(trunk) ? trunk.size() : 0);
      // Old versions saved tables that follow from the config.
      if (name.ends_with(".inv_freq") || name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias"))
        continue;
      const bool is_in_by_out = family == Family::gpt2 && name.starts_with(gpt2_names.layer);
      if (!weights.emplace(name, is_in_by_out ? tw::transpose(tensor) : tensor).second)
        refuse("the tensor \"{}\" is there twice", name);
    }
  }
  return weights;
}

// The tokenizer.

// The steps of a normalizer, a pre-tokenizer or a post-processor.
std::vector<const Json*> steps_of(const Json& stage, const std::string& list) {
  if (stage.is_null()) return {};
  if (type_of(stage) != "Sequence") return {&stage};
  std::vector<const Json*> steps;
  for (const Json& step : stage.at(list)) steps.push_back(&step);
  return steps;
}

void read_normalizer(const Json& step, Vocabulary& vocabulary) {
  const std::string type = type_of(step);
  if (type == "NFC") {
    vocabulary.composes = true;
  } else if (type == "Prepend" && field(step, "prepend") == space_mark) {
    vocabulary.space_prefix = SpacePrefix::always;
  } else if (type != "Replace" || field(field(step, "pattern"), "String") != " " ||
             field(step, "content") != space_mark) {
    refuse("the normalizer \"{}\" is not supported", type);
  }
}

void read_pre_tokenizer(const Json& step, Vocabulary& vocabulary) {
  const std::string type = type_of(step);
  std::vector<std::string>& patterns = vocabulary.word_patterns;
  if (type == "ByteLevel") {
    vocabulary.is_byte_level = true;
    if (!patterns.empty()) require_default(step, "add_prefix_space", false);
    if (get<bool>(step, "add_prefix_space", false)) vocabulary.space_prefix = SpacePrefix::if_missing;
    if (get<bool>(step, "use_regex", true)) patterns.emplace_back(gpt2_words);
  } else if (type == "Metaspace" && patterns.empty()) {
    require_default(step, "replacement", space_mark);
    const auto scheme = get<std::string>(step, "prepend_scheme",
                                         get<bool>(step, "add_prefix_space", true) ? "always" : "never");
    if (scheme != "never" && vocabulary.space_prefix == SpacePrefix::never)
      vocabulary.space_prefix =
          scheme == "first" ? SpacePrefix::if_missing_at_start : SpacePrefix::if_missing;
    if (get<bool>(step, "split", true)) patterns.push_back(fmt::format("{0}[^{0}]*", space_mark));
  } else if (type == "Digits") {
    patterns.emplace_back(get<bool>(step, "individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)");
  } else if (type == "Split" && !vocabulary.is_byte_level) {
    require_default(step, "behavior", "Isolated");
    require_default(step, "invert", false);
    patterns.push_back(get<std::string>(step.at("pattern"), "Regex"));
  } else {
    refuse("the pre-tokenizer \"{}\" is not supported", type);
  }
}

void read_post_processor(const Json& step, Vocabulary& vocabulary) {
  const std::string type = type_of(step);
  if (type == "ByteLevel") return;
  if (type != "TemplateProcessing") refuse("the post-processor \"{}\" is not supported", type);
  // What it puts after the text is left out, since a prompt is to be continued.
  const Json& first = field(step.at("single").at(0), "SpecialToken");
  if (first.is_null()) return;
  vocabulary.begin = step.at("special_tokens").at(get<std::string>(first, "id")).at("ids").at(0).get<Token>();
  vocabulary.adds_begin = true;
}

void read_pieces(const Json& json, Vocabulary& vocabulary) {
  const Json& model = json.at("model");
  const Json& added = field(json, "added_tokens");
  const std::int64_t most_ids = 2 * std::ssize(model.at("vocab")) + std::ssize(added) + 1024;
  const auto place = [&](const Json& id) -> Piece& {
    if (!id.is_number_integer() || id < 0 || id >= most_ids)
      refuse("a token's id is not from 0 to {}", most_ids - 1);
    vocabulary.pieces.resize(std::max(vocabulary.pieces.size(), id.get<std::size_t>() + 1));
    return vocabulary.pieces[id.get<std::size_t>()];
  };
  for (const auto& [text, id] : model.at("vocab").get_ref<const Json::object_t&>()) place(id).text = text;
  for (const Json& token : added) {
    require_default(token, "single_word", false);
    place(token.at("id")) = {
        .text = get<std::string>(token, "content"),
        .kind = get<bool>(token, "special", false) ? Piece::Kind::control : Piece::Kind::added,
        .is_normalized = get<bool>(token, "normalized", false),
        .takes_space_before = get<bool>(token, "lstrip", false),
        .takes_space_after = get<bool>(token, "rstrip", false)};
  }
  vocabulary.merges.emplace();
  for (const Json& merge : model.at("merges")) {
    vocabulary.merges->push_back(merge.is_string() ? split_merge(merge.get_ref<const std::string&>())
                                                   : Merge{merge.at(0), merge.at(1)});
  }
}

Vocabulary read_tokenizer(const Json& json) {
  const Json& model = json.at("model");
  require_default(model, "type", "BPE");
  require_default(model, "continuing_subword_prefix", "");
  require_default(model, "end_of_word_suffix", "");
  Vocabulary vocabulary{.prefers_whole_words = get<bool>(model, "ignore_merges", false),
                        .falls_back_to_bytes = get<bool>(model, "byte_fallback", false),
                        .joins_unknowns = get<bool>(model, "fuse_unk", false)};
  read_pieces(json, vocabulary);
  if (const Json& unknown = field(model, "unk_token"); !unknown.is_null())
    vocabulary.unknown = model.at("vocab").at(unknown.get<std::string>()).get<Token>();
  for (const Json* step : steps_of(field(json, "normalizer"), "normalizers"))
    read_normalizer(*step, vocabulary);
  for (const Json* step : steps_of(field(json, "pre_tokenizer"), "pretokenizers"))
    read_pre_tokenizer(*step, vocabulary);
  for (const Json* step : steps_of(field(json, "post_processor"), "processors"))
    read_post_processor(*step, vocabulary);
  return vocabulary;
}

void read_begin_and_stops(const Json& json, Vocabulary& vocabulary) {
  if (const Json& begin = field(json, "bos_token_id"); !vocabulary.begin && begin.is_number_unsigned())
    vocabulary.begin = begin.get<Token>();
  // One number, or a list.
  for (const Json& stop : field(json, "eos_token_id")) vocabulary.stops.push_back(stop.get<Token>());
}

}  // namespace

Model read_hugging_face_model(const Path& folder) {
  const auto [config, is_tied] = with_json(folder / "config.json", [](const Json& json) {
    const Config read = read_config(json);
    return std::pair(read, get<bool>(json, "tie_word_embeddings", read.family == Family::gpt2));
  });
  const Names& names = config.family == Family::gpt2 ? gpt2_names : llama_names;
  Weights weights = read_weights(folder, config.family);
  const std::string output = names.output + ".weight";
  if (!is_tied && !weights.contains(output))
    refuse("it has no tensor \"{}\", and tie_word_embeddings is off", output);
  // A tied matrix may be saved under either name, or both.
  if (is_tied && weights.contains(output))
    weights.emplace(names.token_embedding + ".weight", weights.extract(output).mapped());
  return assemble(config, std::move(weights), names);
}

Vocabulary read_hugging_face_vocabulary(const Path& tokenizer_json) {
  Vocabulary vocabulary = with_json(tokenizer_json, read_tokenizer);
  const Path folder = tokenizer_json.parent_path();
  for (const Path& path : {folder / "generation_config.json", folder / "config.json"}) {
    if (exists(path)) with_json(path, [&](const Json& json) { read_begin_and_stops(json, vocabulary); });
  }
  if (const Path path = folder / "chat_template.jinja"; exists(path)) {
    vocabulary.chat_template = replace_all(MappedBytes(path).bytes, "\r\n", "\n");
  } else if (const Path settings = folder / "tokenizer_config.json"; exists(settings)) {
    vocabulary.chat_template = with_json(settings, [](const Json& json) {
      const Json& stated = field(json, "chat_template");
      return stated.is_array() ? get<std::string>(stated.at(0), "template")
                               : get<std::string>(json, "chat_template", "");
    });
  }
  return vocabulary;
}

}  // namespace llm
