#pragma once

#include <array>
#include <unordered_map>

#include "text/vocabulary.h"

namespace llm {

// Byte-pair encoding of one word. It refers to the vocabulary, which must outlive it.
class Merger {
 public:
  explicit Merger(const Vocabulary& vocabulary);

  // The word is spelled as pieces are.
  void encode(std::string_view word, std::vector<Token>& tokens) const;

 private:
  struct Result {
    float rank;  // the lowest goes first
    Token token;
  };

  [[nodiscard]] std::optional<Token> find(std::string_view text) const;
  [[nodiscard]] std::optional<Result> merged(Token left, Token right) const;
  [[nodiscard]] std::vector<Token> characters_of(std::string_view word) const;

  const Vocabulary& vocabulary_;
  std::unordered_map<std::string_view, Token> ids_;
  std::unordered_map<std::uint64_t, Result> merges_;  // by both ids
  std::array<std::optional<Token>, 256> byte_tokens_;
};

}  // namespace llm
