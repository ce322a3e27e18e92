// A model is seven 32-bit sizes, then f32 tensors, each kind for all the layers in turn. A tokenizer is its
// longest token's length, then each token's score, length and text.
#include <tenweld/creation.h>

#include <algorithm>

#include "files/load.h"
#include "files/rotary.h"
#include "files/weights.h"

namespace llm {
namespace {

struct Header {
  std::int32_t width, hidden_width, layers, heads, kv_heads;
  std::int32_t vocabulary;  // negative if the output has a matrix of its own
  std::int32_t context;
};

std::string_view take_bytes(std::string_view& file, std::uint64_t count, std::string_view part) {
  if (count > file.size())
    refuse("it is cut short: {} takes {} bytes, and {} are left", part, count, file.size());
  const std::string_view bytes = file.substr(0, count);
  file.remove_prefix(count);
  return bytes;
}

template <typename T>
T take(std::string_view& file, std::string_view part) {
  T value;
  std::ranges::copy(take_bytes(file, sizeof(T), part), reinterpret_cast<char*>(&value));
  return value;
}

}  // namespace

bool is_llama2c_model(std::string_view file) {
  if (file.size() < sizeof(Header)) return false;
  const auto header = take<Header>(file, "the header");
  const auto is_size = [](std::int32_t size) { return size > 0 && size <= 1 << 20; };
  return is_size(header.width) && is_size(header.hidden_width) && is_size(header.layers) &&
         is_size(header.heads);
}

Model read_llama2c_model(const MappedBytes& file) {
  std::string_view rest = file.bytes;
  const auto header = take<Header>(rest, "the header");
  Config config{.vocabulary = std::abs(std::int64_t{header.vocabulary}),
                .width = header.width,
                .hidden_width = header.hidden_width,
                .layers = header.layers,
                .heads = header.heads,
                .kv_heads = header.kv_heads,
                .head_width = header.width / header.heads,
                .context = header.context,
                .norm_epsilon = 1e-5};
  check_sizes(config);
  config.rotary = plain_rotary(config.head_width, 10000, true);

  const Names& names = gguf_names();
  Weights weights;
  const auto take_one = [&](const std::string& name, const tw::Shape& shape) {
    const std::string_view bytes = take_bytes(rest, tw::element_count(shape).value() * sizeof(float), name);
    weights[name + ".weight"] = tw::borrow(bytes.data(), tw::f32, shape, tw::Sharing::frozen, file.owner);
  };
  const auto take_each = [&](const std::string& name, const tw::Shape& shape) {
    for (int layer = 0; layer < header.layers; ++layer)
      take_one(fmt::format("{}{}.{}", names.layer, layer, name), shape);
  };
  const std::int64_t width = config.width;
  const std::int64_t kv_width = config.kv_heads * config.head_width;
  take_one(names.token_embedding, {config.vocabulary, width});
  take_each(names.attention_norm, {width});
  take_each(names.query, {width, width});
  take_each(names.key, {kv_width, width});
  take_each(names.value, {kv_width, width});
  take_each(names.attention_output, {width, width});
  take_each(names.feed_forward_norm, {width});
  take_each(names.gate, {config.hidden_width, width});
  take_each(names.down, {width, config.hidden_width});
  take_each(names.up, {config.hidden_width, width});
  take_one(names.output_norm, {width});
  take_bytes(rest, config.context * config.head_width * sizeof(float), "the table of rotations");
  if (header.vocabulary < 0) take_one(names.output, {config.vocabulary, width});
  if (!rest.empty()) refuse("its last {} bytes belong to no tensor", rest.size());
  return assemble(config, std::move(weights), names);
}

Vocabulary read_llama2c_vocabulary(std::string_view file) {
  constexpr Token unknown = 0;
  constexpr Token begin = 1;
  constexpr Token end = 2;
  // Its models learn from stories that are only ever separated by the token that begins one.
  Vocabulary vocabulary{.space_prefix = SpacePrefix::always,
                        .unknown = unknown,
                        .begin = begin,
                        .adds_begin = true,
                        .stops = {begin, end}};
  take<std::uint32_t>(file, "the header");
  while (!file.empty()) {
    Piece piece{.score = take<float>(file, "a token's score")};
    std::string_view text = take_bytes(file, take<std::uint32_t>(file, "a token's length"), "a token");
    if (vocabulary.pieces.size() <= end) {
      piece.kind = Piece::Kind::control;
      if (text.size() > 2 && text.starts_with('\n') && text.ends_with('\n'))
        text = text.substr(1, text.size() - 2);
    }
    piece.text = replace_all(text, " ", space_mark);
    vocabulary.pieces.push_back(std::move(piece));
  }
  return vocabulary;
}

}  // namespace llm
