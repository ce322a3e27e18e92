#pragma once

#include "compiler/schedule/nest.h"

namespace tenweld::compiler {

// In the `bits` of an expanded reduction: its last operand is no term, but the value that it starts from.
inline constexpr std::uint64_t has_start = 1;
// Or this: it is an `any` or an `all`, whose loop may end once the answer is known.
inline constexpr std::uint64_t stops_early = 2;

// Rewrites the nest's reductions as the loops that will run: over vectors, into several accumulators, with a
// masked remainder and a last step across the lanes; long f32 sums in runs; short loops written out.
void expand_reductions(Nest& nest, const ir::Axis& lane);

}  // namespace tenweld::compiler
