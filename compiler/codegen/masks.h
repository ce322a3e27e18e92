#pragma once

#include "ir/expr.h"

namespace tenweld::compiler {

// Lanes can't branch. These turn what depends on the lane into conditions on the loads and checks below it.

// The value, touching no memory in the lanes where `nonnegative` is below zero. Some lane must be active.
ir::Expr masked(ir::Expr value, const ir::Index& nonnegative, const ir::Axis& lane);

// Replaces each guard that differs between lanes by a select over masked values.
ir::Rewriter guards_to_masks(const ir::Axis& lane);

}  // namespace tenweld::compiler
