// What the callable of a `compile` did, apart from building its results.
#pragma once

#include <tenweld/random.h>
#include <tenweld/variable.h>

#include <mutex>
#include <unordered_map>
#include <utility>

#include "api/core/check.h"

namespace tenweld::detail {

struct VariableState {
  DType dtype;
  Shape shape;
  std::mutex mutex;
  Tensor value;
};

struct VariableUse {
  std::shared_ptr<VariableState> state;
  Tensor before;  // a placeholder
  Tensor after;   // has no value until it is assigned
};

using Key = std::array<std::uint32_t, 2>;
// Counts one draw, and gives its key.
Key next_key(const Generator& generator);

struct Draw {
  Generator generator;
  std::array<Tensor, 2> key;  // placeholders
};

struct IndexUse {
  std::string op;
  Tensor indices;
  Dim extent;
  bool wraps = false;
};

// This thread's current trace, for as long as it lives.
class Trace {
 public:
  Trace() : outer_(std::exchange(current_, this)) {}
  ~Trace() { current_ = outer_; }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  static Trace* current() { return current_; }

  VariableUse& use(const std::shared_ptr<VariableState>& state);

  std::vector<Condition> conditions;
  std::vector<VariableUse> variables;  // in order of first use
  std::vector<Draw> draws;
  std::vector<IndexUse> index_uses;

 private:
  static inline constinit thread_local Trace* current_ = nullptr;
  Trace* outer_;
  std::unordered_map<const VariableState*, std::size_t> variable_positions_;
};

}  // namespace tenweld::detail
