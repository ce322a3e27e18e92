#pragma once

#include <functional>
#include <map>

#include "text/merger.h"
#include "text/pattern.h"

namespace llm {

// Byte-level and SentencePiece-style BPE, step for step as in Hugging Face's tokenizers library.
class Tokenizer {
 public:
  explicit Tokenizer(Vocabulary vocabulary);
  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;

  // The start of a text. Where it spells an added or a control token, it gets that token.
  [[nodiscard]] std::vector<Token> encode_prompt(std::string_view text) const;
  // Text that follows a control token. It is only ever text, whatever it spells.
  void encode_plain(std::string_view text, std::vector<Token>& tokens) const;
  // The bytes, which may be part of a character. There are none for a control token.
  [[nodiscard]] std::string decode(Token token) const;

  [[nodiscard]] std::optional<Token> find_added(std::string_view text) const;
  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }

 private:
  using WholeTokens = std::map<std::string, Token, std::less<>>;
  // Appends the whole tokens in the text, and calls `encode_rest` for each run between them.
  void split_at(const WholeTokens& whole, std::string_view text, std::vector<Token>& tokens,
                const std::function<void(std::string_view)>& encode_rest) const;
  [[nodiscard]] std::string normalize(std::string_view text) const;
  void encode_words(std::string_view normalized, bool is_start, std::vector<Token>& tokens) const;

  Vocabulary vocabulary_;
  Merger merger_;
  std::vector<Pattern> patterns_;
  WholeTokens raw_tokens_, normalized_tokens_;  // found before and after the text is normalised
};

}  // namespace llm
