#pragma once

#include "text/vocabulary.h"
#include "transformer.h"

namespace llm {

// A compiled model, and how much of its context is taken.
class Session {
 public:
  explicit Session(const Model& model) : step_(compile_transformer(model)), context_(model.config.context) {}

  // These append one token or more, and throw ValueError if they don't fit.
  // The logits after the last token, as [1, vocabulary].
  tw::Tensor feed(std::span<const Token> tokens) { return run(tokens, 1).back(); }
  // The logits after each token.
  tw::Tensor feed_for_all_logits(std::span<const Token> tokens);

  // Forgets every token from this position on.
  void rewind(std::int64_t position) { position_ = position; }
  [[nodiscard]] std::int64_t context() const { return context_; }
  [[nodiscard]] std::int64_t vocabulary() const { return step_.outputs().front().shape.back().value(); }
  [[nodiscard]] std::int64_t room() const { return context_ - position_; }
  [[nodiscard]] const tw::Program& program() const { return step_; }

 private:
  // The logits after the last `wanted` tokens, in pieces.
  std::vector<tw::Tensor> run(std::span<const Token> tokens, std::int64_t wanted);

  tw::Function step_;
  std::int64_t context_;
  std::int64_t position_ = 0;
};

}  // namespace llm
