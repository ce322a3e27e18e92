#include "session.h"

#include <fmt/core.h>
#include <tenweld/error.h>
#include <tenweld/manipulation.h>

#include <algorithm>

namespace llm {

tw::Tensor Session::feed_for_all_logits(std::span<const Token> tokens) {
  return tw::concat(run(tokens, std::ssize(tokens)));
}

std::vector<tw::Tensor> Session::run(std::span<const Token> tokens, std::int64_t wanted) {
  if (tokens.empty()) throw tw::ValueError("there are no tokens to start from");
  if (std::ssize(tokens) > room()) {
    throw tw::ValueError(fmt::format("the context is full: {} more tokens don't fit after {}, as it holds {}",
                                     tokens.size(), position_, context_));
  }
  std::vector<tw::Tensor> pieces;
  while (!tokens.empty()) {
    const std::int64_t count = std::min(std::ssize(tokens), most_tokens_a_call);
    const tw::View piece{tokens.data(), tw::i32, std::span(&count, 1)};
    tokens = tokens.subspan(count);
    pieces.push_back(
        step_(piece, position_, std::clamp<std::int64_t>(wanted - std::ssize(tokens), 0, count)));
    position_ += count;
  }
  return pieces;
}

}  // namespace llm
