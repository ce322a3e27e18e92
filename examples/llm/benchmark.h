#pragma once

#include "session.h"

namespace llm {

struct Benchmark {
  std::int64_t prompt_tokens = 0;
  std::int64_t new_tokens = 0;
  std::int64_t depth = 0;  // tokens that are in the context before either test
  int repeats = 5;
  bool as_json = false;
  bool profiles = false;
};

// As llama-bench measures: random tokens, no sampling, both tests from the same depth, and the last
// position's logits only. It prints the median of the repeats, after one run to warm up.
void run_benchmark(Session& session, const Benchmark& benchmark);

}  // namespace llm
