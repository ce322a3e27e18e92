// Rotary frequencies, and the ways of stretching them over a longer context than a model was trained on.
#pragma once

#include "model.h"

namespace llm {

Rotary plain_rotary(std::int64_t head_width, double base, bool interleaved);

// Each of these slows some pairs by `factor`. Linear scaling slows them all.
void scale_linearly(Rotary& rotary, double factor);

// Llama 3 slows the pairs that turn fewer than `slow_turns` times in the trained context, keeps those that
// turn more than `fast_turns` times, and blends by turns between.
struct Stretch {
  double factor, trained_context, slow_turns, fast_turns;
};
void scale_as_llama3(Rotary& rotary, const Stretch& stretch);

// YaRN (Peng and others, 2023) blends by the pair's number instead, and sharpens attention.
void scale_as_yarn(Rotary& rotary, const Stretch& stretch, double base);

}  // namespace llm
