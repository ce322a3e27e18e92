#pragma once

#include "ir/stages.h"
#include "ir/target.h"

namespace tenweld::compiler {

// Merges kernels whose iteration spaces differ but share outer axes, or where one is a subdomain of the
// other: a reduction and its broadcast, a matmul and its epilogue, siblings that read one input, a stencil
// and its producer. The merged kernel runs all its stages on one tile before the next. Each refusal leaves
// its reason in the consumer's notes.
void post_multi_expr(ir::Program& program, const ir::Target& target);

}  // namespace tenweld::compiler
