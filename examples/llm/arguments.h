#pragma once

#include "benchmark.h"
#include "sampler.h"

namespace llm {

struct Arguments {
  std::string model;
  std::optional<std::string> tokenizer;
  std::optional<tw::BlockFormat> quantize;
  std::optional<Precision> precision;
  std::optional<std::int64_t> context;
  int threads = 0;

  std::optional<std::string> prompt, prompt_file, system;
  std::optional<std::int64_t> new_tokens;
  Sampling sampling;
  bool chats = false;

  std::optional<Benchmark> benchmark;
  std::vector<Token> token_ids;
  std::optional<std::string> logits_file;
  bool tokenizes = false;
  bool explains = false;
};

// Exits after --help or a mistake.
Arguments parse_arguments(int count, char** words);

}  // namespace llm
