// Both functions stream text to stdout, and report speed and a full context on stderr.
#pragma once

#include "sampler.h"
#include "session.h"
#include "text/chatml.h"

namespace llm {

struct Generation {
  Session& session;
  Sampler& sampler;
  const Tokenizer& tokenizer;
  std::int64_t most_tokens;  // for each reply
};

// Prints the prompt, and goes on from it.
void complete(const Generation& generation, const std::string& prompt);

// Replies to the first message, if there is one, and then to each line of stdin.
void chat(const Generation& generation, const std::optional<std::string>& system,
          const std::optional<std::string>& first_message);

}  // namespace llm
