#pragma once

#include <tenweld/quantized.h>

namespace tenweld::detail {

// Each float is scale * (code - zero) - minimum.
struct Groups {
  Tensor codes;   // u8 or i8 [..., groups, 16 or 32]
  Tensor scales;  // f32 [..., groups]
  int zero = 0;
  Tensor minimums;  // as the scales; no value if there are none
};
Groups unpack(const Quantized& x);

// Splits the last axis into runs of `length`.
Tensor in_runs(const Tensor& x, const Dim& length);

}  // namespace tenweld::detail
