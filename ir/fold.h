#pragma once

#include <optional>
#include <span>

#include "ir/literal.h"
#include "ir/op.h"

namespace tenweld::ir {

// The op's value, if it is one whose bits can't differ from a kernel's. Math functions are never folded.
std::optional<Literal> fold(Op op, DType result, std::span<const Literal> operands);

// True if `op(x, right)` is x, bit for bit, for every x that is not NaN.
bool is_right_identity(Op op, const Literal& right);

// The op that joins two values. For argmax and argmin, the one that finds the extreme value.
Op joining_op(Combiner combiner);
// What an empty reduction gives.
Literal identity(Combiner combiner, DType dtype);

}  // namespace tenweld::ir
