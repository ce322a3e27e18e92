#pragma once

#include <functional>
#include <unordered_set>

#include "api/core/node.h"

namespace tenweld::detail {

// From the cotangent of a result to that of one of its inputs, which is then summed to the input's shape.
using GradientRule = std::function<Tensor(const Tensor& cotangent, const Tensor& result, int input)>;

// The float ops that depend on the inputs of a `grad`, in order. Nodes drop their operands when they are
// evaluated, so the history is kept here, and ends with the gradient.
class Tape {
 public:
  struct Entry {
    Tensor result;
    std::vector<Tensor> inputs;
    GradientRule rule;  // null for the primitive's own
  };

  explicit Tape(const std::vector<Tensor>& inputs);

  // While one lives, this thread's ops are recorded on the tape, and on those that were recording before.
  // With no tape, nothing is recorded.
  class Recording {
   public:
    explicit Recording(Tape* tape) : tape_(tape), outer_(std::exchange(innermost_, this)) {}
    ~Recording() { innermost_ = outer_; }
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;

   private:
    friend class Tape;
    Tape* tape_;
    Recording* outer_;
  };

  static bool is_recording() { return innermost_ != nullptr; }
  // True if a recording tape follows x.
  static bool follows(const Tensor& x);
  static void record(const Tensor& fresh) {
    if (is_recording()) record({fresh, node_of(fresh).operands});
  }
  static void record(const Entry& entry);

  [[nodiscard]] bool depends_on_inputs(const Tensor& x) const { return followed_.contains(&node_of(x)); }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  static inline constinit thread_local Recording* innermost_ = nullptr;
  std::unordered_set<const Node*> followed_;
  std::vector<Entry> entries_;
};

// The same values, whose gradient follows `rule` in place of the ops that made them.
Tensor with_gradient_rule(const Tensor& result, std::vector<Tensor> inputs, GradientRule rule);

template <typename Rule>
Tensor with_gradient(const Tensor& result, std::initializer_list<Tensor> inputs, Rule rule) {
  return Tape::is_recording() ? with_gradient_rule(result, inputs, std::move(rule)) : result;
}

}  // namespace tenweld::detail
