#include "api/program/arrangement.h"

#include <algorithm>
#include <numeric>

namespace tenweld::detail {
namespace {

// Fills `order`, which is then sorted if the view is row-major.
bool find_dense_order(const View& view, std::span<std::uint8_t> order) {
  std::iota(order.begin(), order.end(), 0);
  // From the innermost place outwards, each takes the axis that continues the dense block. Axes of 1 stay
  // put.
  std::int64_t block = 1;
  for (auto place = order.rbegin(); place != order.rend(); ++place) {
    if (view.shape[*place] == 1) continue;
    const auto next = std::find_if(
        place, order.rend(), [&](int axis) { return view.shape[axis] > 1 && view.strides[axis] == block; });
    if (next == order.rend() || __builtin_mul_overflow(block, view.shape[*next], &block)) return false;
    std::iter_swap(place, next);
  }
  return true;
}

}  // namespace

Arrangement Arrangement::of(const View& view) {
  if (view.strides.empty()) return {};
  Arrangement permuted{Form::permuted};
  const std::span order = std::span(permuted.axes).first(view.shape.size());
  if (view.strides.size() == order.size() && find_dense_order(view, order))
    return std::ranges::is_sorted(order) ? Arrangement{} : permuted;

  const Sizes strides = canonical_strides(view.shape, view.strides);
  if (strides.empty()) return {};
  Arrangement strided{Form::strided};
  std::ranges::transform(strides, strided.axes.begin(), [](std::int64_t stride) {
    return stride == 0 || stride == 1 ? stride : any_stride;
  });
  return strided;
}

}  // namespace tenweld::detail
