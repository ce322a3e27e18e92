#pragma once

#include "text/tokenizer.h"

namespace llm {

// Turns a conversation into tokens. Each message is <|im_start|>, a role, a newline, text and <|im_end|>.
class ChatMl {
 public:
  // Throws ValueError if the model uses another format.
  explicit ChatMl(const Tokenizer& tokenizer);

  // With no system message, the one in the model's template. An empty one is left out.
  [[nodiscard]] std::vector<Token> opening(const std::optional<std::string>& system) const;
  // A user's message, and the start of the reply.
  void add_question(std::string_view text, std::vector<Token>& tokens) const;
  void end_message(std::vector<Token>& tokens) const;
  [[nodiscard]] Token end() const { return end_; }

 private:
  void start_message(std::string_view role, std::string_view text, std::vector<Token>& tokens) const;

  const Tokenizer& tokenizer_;
  Token start_, end_;
};

}  // namespace llm
