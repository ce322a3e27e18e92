// A tokenizer as data, whichever file it came from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace llm {

using Token = std::int32_t;

// What SentencePiece writes for a space.
inline constexpr const char* space_mark = "\u2581";
inline constexpr const char* gpt2_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

struct Piece {
  enum class Kind : std::uint8_t {
    merged,   // reached by merging characters
    added,    // found whole in the text, before that
    control,  // the same, but never shown
  };

  std::string text;  // as the file spells it; empty for an id that is not used
  float score = 0;
  Kind kind = Kind::merged;
  // For the kinds that are found whole.
  bool is_normalized = false;
  bool takes_space_before = false;
  bool takes_space_after = false;
};

struct Merge {
  std::string left, right;
};

// Whether a space goes before each run of text between added tokens.
enum class SpacePrefix : std::uint8_t { never, always, if_missing, if_missing_at_start };

struct Vocabulary {
  std::vector<Piece> pieces;  // by id
  std::optional<std::vector<Merge>>
      merges;                  // best first; without them, the piece with the best score is made first
  bool is_byte_level = false;  // pieces spell each byte as a letter; otherwise, a space is `space_mark`
  bool composes = false;       // to Unicode's NFC
  SpacePrefix space_prefix = SpacePrefix::never;
  std::vector<std::string> word_patterns;  // each cuts the text further; no merge crosses a cut
  bool prefers_whole_words = false;        // a word that is a piece needs no merges
  bool falls_back_to_bytes = true;         // to pieces such as <0x0A>, for a character that has none
  bool joins_unknowns = true;
  std::optional<Token> unknown;

  std::optional<Token> begin;
  bool adds_begin = false;  // to every prompt, and not only to an empty one
  std::vector<Token> stops;
  std::string chat_template;
};

// From "left right".
inline Merge split_merge(std::string_view text) {
  const std::size_t space = std::min(text.find(' ', 1), text.size());
  return {std::string(text.substr(0, space)), std::string(text.substr(std::min(space + 1, text.size())))};
}

inline std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace llm
