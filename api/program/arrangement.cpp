#include "api/program/arrangement.h"

#include <optional>

namespace tenweld::detail {
namespace {

// None unless the elements fill one block.
std::optional<Arrangement> dense_arrangement(const View& view) {
  const std::size_t rank = view.shape.size();
  Arrangement permuted{Arrangement::Form::permuted};
  bool is_row_major = true;
  // From the innermost place outwards, each takes the axis that continues the block. Axes of 1 stay put.
  std::int64_t block = 1;
  for (std::size_t place = rank; place-- > 0;) {
    std::size_t axis = place;
    if (view.shape[place] != 1) {
      for (axis = 0; axis < rank && (view.shape[axis] <= 1 || view.strides[axis] != block);) ++axis;
      if (axis == rank || __builtin_mul_overflow(block, view.shape[axis], &block)) return std::nullopt;
    }
    permuted.set(place, axis);
    is_row_major = is_row_major && axis == place;
  }
  return is_row_major ? Arrangement{} : permuted;
}

Arrangement strided_arrangement(const View& view) {
  const Sizes strides = canonical_strides(view.shape, view.strides);
  if (strides.empty()) return {};
  Arrangement strided{Arrangement::Form::strided};
  for (std::size_t axis = 0; axis < strides.size(); ++axis)
    strided.set(axis, strides[axis] == 0 || strides[axis] == 1 ? strides[axis] : Arrangement::any_stride);
  return strided;
}

}  // namespace

Arrangement Arrangement::of(const View& view) {
  if (view.strides.empty()) return {};
  if (view.strides.size() == view.shape.size()) {
    if (const auto dense = dense_arrangement(view)) return *dense;
  }
  return strided_arrangement(view);
}

Sizes Arrangement::places(std::size_t rank) const {
  Sizes values(rank);
  for (std::size_t place = 0; place < rank; ++place) values[place] = at(place);
  return values;
}

}  // namespace tenweld::detail
