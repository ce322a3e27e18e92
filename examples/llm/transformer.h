#pragma once

#include <tenweld/compile.h>

#include "model.h"

namespace llm {

// Longer prompts are fed in pieces, so that activations stay in cache.
inline constexpr std::int64_t most_tokens_a_call = 512;

// The whole model as one program, with a KV cache of config.context positions that it updates in place.
// A call takes (tokens, the position of the first, m), and gives the logits [m, vocabulary] after each of the
// last m tokens.
tw::Function compile_transformer(const Model& model);

}  // namespace llm
