#include "text/tokenizer.h"

#include <fmt/core.h>
#include <tenweld/error.h>

#include <charconv>
#include <utility>

#include "text/unicode.h"

namespace llm {
namespace {

// Byte-level pieces spell a visible byte as its Latin-1 letter, and the others as letters from U+0100 on.
struct ByteLetters {
  ByteLetters() {
    for (int byte = 0, spare = 256; byte < 256; ++byte) {
      const bool is_visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      const int letter = is_visible ? byte : spare++;
      letters[byte] = spell(letter);
      bytes[letter] = static_cast<char>(byte);
    }
  }

  std::array<std::string, 256> letters;
  std::unordered_map<std::int32_t, char> bytes;
};
const ByteLetters byte_letters;

std::string as_letters(std::string_view bytes) {
  std::string letters;
  for (const char byte : bytes) letters += byte_letters.letters[static_cast<unsigned char>(byte)];
  return letters;
}

std::string as_bytes(std::string_view letters) {
  std::string bytes;
  for (std::string_view rest = letters; !rest.empty();) {
    const auto found = byte_letters.bytes.find(take_character(rest));
    if (found == byte_letters.bytes.end()) return std::string(letters);
    bytes += found->second;
  }
  return bytes;
}

// From a piece such as <0x0A>.
std::optional<char> byte_named(std::string_view piece) {
  if (piece.size() != 6 || !piece.starts_with("<0x") || !piece.ends_with('>')) return {};
  unsigned char byte = 0;
  if (std::from_chars(&piece[3], &piece[5], byte, 16).ptr != &piece[5]) return {};
  return static_cast<char>(byte);
}

Vocabulary checked(Vocabulary vocabulary) {
  for (const std::optional<Token> token : {vocabulary.unknown, vocabulary.begin}) {
    if (token && (*token < 0 || *token >= std::ssize(vocabulary.pieces)))
      throw tenweld::FormatError(
          fmt::format("the tokenizer names the token {}, but has only {}", *token, vocabulary.pieces.size()));
  }
  return vocabulary;
}

}  // namespace

Tokenizer::Tokenizer(Vocabulary vocabulary)
    : vocabulary_(checked(std::move(vocabulary))), merger_(vocabulary_) {
  for (const std::string& expression : vocabulary_.word_patterns) patterns_.emplace_back(expression);
  for (Token id = 0; id < std::ssize(vocabulary_.pieces); ++id) {
    const Piece& piece = vocabulary_.pieces[id];
    if (piece.kind == Piece::Kind::merged || piece.text.empty()) continue;
    require_utf8(piece.text, fmt::format("the token {}", id));
    if (piece.is_normalized) {
      normalized_tokens_.emplace(normalize(piece.text), id);
    } else {
      raw_tokens_.emplace(piece.text, id);
    }
  }
}

std::vector<Token> Tokenizer::encode_prompt(std::string_view text) const {
  require_utf8(text, "the prompt");
  std::vector<Token> tokens;
  if (vocabulary_.begin && vocabulary_.adds_begin) tokens.push_back(*vocabulary_.begin);
  split_at(raw_tokens_, text, tokens, [&](std::string_view run) {
    const std::string normalized = normalize(run);
    split_at(normalized_tokens_, normalized, tokens, [&](std::string_view words) {
      encode_words(words, run.begin() == text.begin() && words.data() == normalized.data(), tokens);
    });
  });
  return tokens;
}

void Tokenizer::encode_plain(std::string_view text, std::vector<Token>& tokens) const {
  require_utf8(text, "the message");
  if (!text.empty()) encode_words(normalize(text), false, tokens);
}

std::string Tokenizer::decode(Token token) const {
  // Models pad their vocabularies.
  if (token >= std::ssize(vocabulary_.pieces)) return {};
  const Piece& piece = vocabulary_.pieces[token];
  if (piece.kind == Piece::Kind::control) return {};
  if (vocabulary_.is_byte_level) return piece.kind == Piece::Kind::added ? piece.text : as_bytes(piece.text);
  if (const auto byte = byte_named(piece.text)) return {*byte};
  return replace_all(piece.text, space_mark, " ");
}

std::optional<Token> Tokenizer::find_added(std::string_view text) const {
  if (const auto found = raw_tokens_.find(text); found != raw_tokens_.end()) return found->second;
  const auto found = normalized_tokens_.find(normalize(text));
  return found == normalized_tokens_.end() ? std::nullopt : std::optional(found->second);
}

void Tokenizer::split_at(const WholeTokens& whole, std::string_view text, std::vector<Token>& tokens,
                         const std::function<void(std::string_view)>& encode_rest) const {
  const auto longest_at = [&](std::string_view rest) {
    auto longest = whole.end();
    for (std::size_t length = 1; length <= rest.size(); ++length) {
      const auto next = whole.lower_bound(rest.substr(0, length));
      if (next == whole.end() || !next->first.starts_with(rest.substr(0, length))) break;
      if (next->first.size() == length) longest = next;
    }
    return longest;
  };
  for (std::size_t at = 0; at < text.size();) {
    const auto found = longest_at(text.substr(at));
    if (found == whole.end()) {
      ++at;
      continue;
    }
    const Piece& piece = vocabulary_.pieces[found->second];
    const std::string_view before =
        piece.takes_space_before ? without_trailing_space(text.substr(0, at)) : text.substr(0, at);
    if (!before.empty()) encode_rest(before);
    tokens.push_back(found->second);
    text.remove_prefix(std::exchange(at, 0) + found->first.size());
    if (piece.takes_space_after) text = without_leading_space(text);
  }
  if (!text.empty()) encode_rest(text);
}

std::string Tokenizer::normalize(std::string_view text) const {
  std::string normalized = vocabulary_.composes ? compose(text) : std::string(text);
  if (vocabulary_.space_prefix != SpacePrefix::always) return normalized;
  return replace_all(" " + normalized, " ", space_mark);
}

void Tokenizer::encode_words(std::string_view normalized, bool is_start, std::vector<Token>& tokens) const {
  const std::string_view space = vocabulary_.is_byte_level ? " " : space_mark;
  std::string text = replace_all(normalized, " ", space);
  const SpacePrefix prefix = vocabulary_.space_prefix;
  if ((prefix == SpacePrefix::if_missing || (prefix == SpacePrefix::if_missing_at_start && is_start)) &&
      !text.starts_with(space))
    text.insert(0, space);

  std::vector<std::string_view> words{text};
  for (const Pattern& pattern : patterns_) {
    for (const std::string_view word : std::exchange(words, {})) pattern.cut(word, words);
  }
  for (const std::string_view word : words)
    merger_.encode(vocabulary_.is_byte_level ? as_letters(word) : word, tokens);
}

}  // namespace llm
