#include <tenweld/gguf.h>

#include <algorithm>

#include "files/load.h"
#include "files/rotary.h"
#include "files/weights.h"

namespace llm {
namespace {

// The keys that start with a prefix.
class Section {
 public:
  Section(const tw::GgufMetadata& metadata, std::string prefix)
      : metadata_(metadata), prefix_(std::move(prefix)) {}

  template <typename T>
  [[nodiscard]] std::optional<T> find(const std::string& key) const {
    const auto found = metadata_.find(prefix_ + key);
    if (found == metadata_.end()) return {};
    if (const T* const value = std::get_if<T>(&found->second)) return *value;
    if constexpr (std::is_same_v<T, double>) return static_cast<double>(at<std::int64_t>(key));
    refuse("its key {}{} holds the wrong type of value", prefix_, key);
  }

  template <typename T>
  [[nodiscard]] T at(const std::string& key) const {
    std::optional<T> value = find<T>(key);
    if (!value) refuse("it lacks the key {}{}", prefix_, key);
    return *std::move(value);
  }

  [[nodiscard]] std::int64_t size(const std::string& key) const { return at<std::int64_t>(key); }
  [[nodiscard]] std::int64_t size(const std::string& key, std::int64_t otherwise) const {
    return find<std::int64_t>(key).value_or(otherwise);
  }

 private:
  const tw::GgufMetadata& metadata_;
  std::string prefix_;
};

Rotary read_rotary(const Section& keys, const Config& config, bool interleaved, Weights& weights) {
  if (keys.size("rope.dimension_count", config.head_width) != config.head_width)
    refuse("rotary positions on part of a head are not supported");
  const double base = keys.find<double>("rope.freq_base").value_or(10000);
  Rotary rotary = plain_rotary(config.head_width, base, interleaved);
  const std::string scaling = keys.find<std::string>("rope.scaling.type").value_or("linear");
  double factor =
      keys.find<double>("rope.scaling.factor").value_or(keys.find<double>("rope.scale_linear").value_or(1));
  if (factor == 0) factor = 1;
  if (scaling == "linear") {
    scale_linearly(rotary, factor);
  } else if (scaling == "yarn") {
    scale_as_yarn(
        rotary,
        {factor, static_cast<double>(keys.size("rope.scaling.original_context_length", config.context)),
         keys.find<double>("rope.scaling.yarn_beta_slow").value_or(1),
         keys.find<double>("rope.scaling.yarn_beta_fast").value_or(32)},
        base);
  } else if (scaling != "none") {
    refuse("the RoPE scaling \"{}\" is not supported", scaling);
  }
  rotary.magnitude *= keys.find<double>("rope.scaling.attn_factor").value_or(1);

  // Llama 3's scaling comes worked out, as a divisor for each pair.
  if (const auto stored = weights.extract("rope_freqs.weight")) {
    const tw::Tensor divisors = values_of(stored.mapped());
    if (divisors.shape() != tw::Shape{rotary.frequencies.size()})
      refuse("rope_freqs.weight is {}; a head has {} pairs", tw::to_string(divisors.shape()),
             rotary.frequencies.size());
    std::ranges::transform(rotary.frequencies, divisors.to_vector<float>(), rotary.frequencies.begin(),
                           std::divides{});
  }
  return rotary;
}

bool is_narrow(const Matrix& matrix) {
  const auto* const plain = std::get_if<tw::Tensor>(&matrix);
  return plain == nullptr || tw::size_of(plain->dtype()) < 4;
}

// The file only names its rules for cutting text into words.
void set_word_rules(Vocabulary& vocabulary, const std::string& name) {
  const auto words_with_numbers = [](std::string_view numbers) {
    return fmt::format(R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{})"
                       R"(| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
                       numbers);
  };
  if (name == "gpt-2") {
    vocabulary.word_patterns = {gpt2_words};
  } else if (name == "smollm") {
    vocabulary.word_patterns = {R"(\p{N})", gpt2_words};
  } else if (name == "llama-bpe" || name == "llama3" || name == "llama-v3") {
    vocabulary.word_patterns = {words_with_numbers(R"(\p{N}{1,3})")};
    vocabulary.prefers_whole_words = true;
    vocabulary.adds_begin = true;
  } else if (name == "qwen2" || name == "deepseek-r1-qwen") {
    vocabulary.word_patterns = {words_with_numbers(R"(\p{N})")};
    vocabulary.composes = true;
  } else {
    refuse("the pre-tokenizer \"{}\" is not supported; give the model's tokenizer.json with -z", name);
  }
}

std::vector<Piece> read_pieces(const Section& keys) {
  auto texts = keys.at<std::vector<std::string>>("tokens");
  const auto types =
      keys.find<std::vector<std::int64_t>>("token_type").value_or(std::vector<std::int64_t>(texts.size(), 1));
  const auto scores = keys.find<std::vector<double>>("scores").value_or(std::vector<double>(texts.size()));
  if (types.size() != texts.size() || scores.size() != texts.size())
    refuse("it has {} tokens, but {} types and {} scores", texts.size(), types.size(), scores.size());
  enum : std::uint8_t { unknown = 2, control = 3, user_defined = 4, unused = 5 };
  std::vector<Piece> pieces;
  pieces.reserve(texts.size());
  for (std::size_t id = 0; id < texts.size(); ++id) {
    Piece piece{.text = std::move(texts[id]), .score = static_cast<float>(scores[id])};
    if (types[id] == unknown || types[id] == control) piece.kind = Piece::Kind::control;
    if (types[id] == user_defined) piece.kind = Piece::Kind::added;
    pieces.push_back(types[id] == unused ? Piece{} : std::move(piece));
  }
  return pieces;
}

}  // namespace

Model read_gguf_model(const Path& path) {
  tw::GgufFile file = tw::load_gguf(path);
  const Section top(file.metadata, "");
  const auto architecture = top.at<std::string>("general.architecture");
  if (architecture != "llama" && architecture != "qwen2" && architecture != "qwen3" && architecture != "gpt2")
    refuse("the architecture \"{}\" is not supported; these are: llama, qwen2, qwen3, gpt2", architecture);
  if (top.size("split.count", 1) > 1)
    refuse(
        "a model that is split over several GGUF files is not supported; join them with llama-gguf-split "
        "--merge");
  const Section keys(file.metadata, architecture + ".");
  if (keys.size("expert_count", 0) > 0) refuse("a mixture of experts is not supported");

  const auto embedding = file.tensors.find("token_embd.weight");
  if (embedding == file.tensors.end()) refuse("it has no tensor \"token_embd.weight\"");
  const tw::Shape table = values_of(embedding->second).shape();
  Config config{.family = architecture == "gpt2" ? Family::gpt2 : Family::llama,
                .vocabulary = table.empty() ? 0 : table.front().value(),
                .width = keys.size("embedding_length"),
                .hidden_width = keys.size("feed_forward_length"),
                .layers = keys.size("block_count"),
                .heads = keys.size("attention.head_count"),
                .context = keys.size("context_length")};
  config.kv_heads = keys.size("attention.head_count_kv", config.heads);
  config.head_width =
      keys.size("attention.key_length", config.width / std::max<std::int64_t>(config.heads, 1));
  config.norm_epsilon = keys.at<double>(config.family == Family::gpt2 ? "attention.layer_norm_epsilon"
                                                                      : "attention.layer_norm_rms_epsilon");
  if (const std::int64_t window = keys.size("attention.sliding_window", 0); window > 0)
    config.context = std::min(config.context, window);
  check_sizes(config);
  if (config.family == Family::llama)
    config.rotary = read_rotary(keys, config, architecture == "llama", file.tensors);
  if (std::ranges::any_of(file.tensors, is_narrow, &Weights::value_type::second))
    config.precision = Precision::reduced;
  return assemble(config, std::move(file.tensors), gguf_names());
}

Vocabulary read_gguf_vocabulary(const Path& path) {
  const tw::GgufFile file = tw::load_gguf(path);
  const Section keys(file.metadata, "tokenizer.ggml.");
  const auto kind = keys.at<std::string>("model");
  if (kind != "gpt2" && kind != "llama")
    refuse("the tokenizer \"{}\" is not supported; these are: gpt2, llama", kind);
  Vocabulary vocabulary{.pieces = read_pieces(keys), .is_byte_level = kind == "gpt2"};
  if (vocabulary.is_byte_level) {
    vocabulary.merges.emplace();
    for (const std::string& merge : keys.at<std::vector<std::string>>("merges"))
      vocabulary.merges->push_back(split_merge(merge));
    set_word_rules(vocabulary, keys.find<std::string>("pre").value_or("gpt-2"));
  } else {
    vocabulary.adds_begin = true;
    if (keys.find<bool>("add_space_prefix").value_or(true)) vocabulary.space_prefix = SpacePrefix::always;
  }
  const auto token = [&](const std::string& key) -> std::optional<Token> {
    const std::int64_t id = keys.size(key, -1);
    return id >= 0 && id < std::ssize(vocabulary.pieces) ? std::optional<Token>(id) : std::nullopt;
  };
  vocabulary.unknown = token("unknown_token_id");
  vocabulary.begin = token("bos_token_id");
  vocabulary.adds_begin = keys.find<bool>("add_bos_token").value_or(vocabulary.adds_begin);
  for (const char* key : {"eos_token_id", "eot_token_id", "eom_token_id"}) {
    if (const auto stop = token(key)) vocabulary.stops.push_back(*stop);
  }
  vocabulary.chat_template =
      Section(file.metadata, "tokenizer.").find<std::string>("chat_template").value_or("");
  return vocabulary;
}

}  // namespace llm
