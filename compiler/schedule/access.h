#pragma once

#include <optional>

#include "ir/stages.h"

namespace tenweld::compiler {

// The distance between neighbouring lanes of an access that has vectors of `lanes` along the axis; nothing if
// it varies, and the access is a gather.
std::optional<ir::Index> lane_stride(ir::Expr access, const ir::Symbol& axis, int lanes);

// Another of the axes, along which an access that is strided along `axis` is contiguous. A copy through
// registers can then transpose it.
const ir::Axis* transposable_axis(ir::Expr access, const ir::Symbol& axis, const std::vector<ir::Axis>& axes);

// Strides that whole loads and shuffles serve.
inline bool is_shuffled(const ir::Index& stride) {
  return stride.is_constant() && (stride == -1 || (stride.constant() >= 2 && stride.constant() <= 8));
}

// Whether the extent of one of the axes depends on this one, so that it can't be unrolled or put in vectors.
bool is_pinned(const ir::Axis& axis, const std::vector<ir::Axis>& axes);

}  // namespace tenweld::compiler
