// From tensors by name to a Model.
#pragma once

#include <map>

#include "files/reading.h"
#include "model.h"

namespace llm {

using Weights = std::map<std::string, Matrix>;

// What a format calls each part, before ".weight" or ".bias".
struct Names {
  std::string token_embedding, position_embedding, output_norm, output;
  std::string layer;  // before the layer's number; the rest come after it
  std::string attention_norm, query, key, value, query_key_value, query_norm, key_norm, attention_output;
  std::string feed_forward_norm, gate, up, down;
};

const Names& gguf_names();

// Refuses sizes that no model can have. A reader calls it before it computes with them.
void check_sizes(const Config& config);

// Checks each tensor's shape against the config. A tensor that is left over belongs to some feature that the
// model here lacks, so it is refused.
Model assemble(Config config, Weights weights, const Names& names);

}  // namespace llm
