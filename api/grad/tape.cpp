#include "api/grad/tape.h"

#include <tenweld/grad.h>

#include <algorithm>

namespace tenweld {
namespace detail {

Tape::Tape(const std::vector<Tensor>& inputs) {
  for (const Tensor& input : inputs) followed_.insert(&node_of(input));
}

bool Tape::follows(const Tensor& x) {
  for (const Recording* each = innermost_; each != nullptr && each->tape_ != nullptr; each = each->outer_) {
    if (each->tape_->depends_on_inputs(x)) return true;
  }
  return false;
}

void Tape::record(const Entry& entry) {
  if (!is_float(entry.result.dtype())) return;
  for (const Recording* each = innermost_; each != nullptr && each->tape_ != nullptr; each = each->outer_) {
    Tape& tape = *each->tape_;
    if (std::ranges::none_of(entry.inputs,
                             [&](const Tensor& input) { return tape.depends_on_inputs(input); }))
      continue;
    tape.followed_.insert(&node_of(entry.result));
    tape.entries_.push_back(entry);
  }
}

Tensor with_gradient_rule(const Tensor& result, std::vector<Tensor> inputs, GradientRule rule) {
  if (std::ranges::none_of(inputs, Tape::follows)) return result;
  const Tensor ruled = stop_gradient(result);
  Tape::record({ruled, std::move(inputs), std::move(rule)});
  return ruled;
}

}  // namespace detail

Tensor stop_gradient(const Tensor& x) {
  if (!detail::Tape::follows(x)) return x;
  const detail::Tape::Recording pause(nullptr);
  return detail::alias(x);
}

}  // namespace tenweld
