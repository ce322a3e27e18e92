#include "api/core/storage.h"

#include <algorithm>

#include "api/core/check.h"
#include "runtime/error.h"

namespace tenweld::detail {
namespace {

bool is_empty(std::span<const std::int64_t> shape) { return std::ranges::contains(shape, 0); }

Sizes strides_of(const View& view) {
  return view.strides.empty() ? row_major_strides(view.shape)
                              : Sizes(view.strides.begin(), view.strides.end());
}

}  // namespace

Storage Storage::allocate(const Shape& shape, DType dtype,
                          runtime::Buffer (*source)(std::int64_t bytes)) try {
  std::int64_t bytes = ir::size_of(to_ir(dtype));
  for (const Dim& extent : shape) {
    if (__builtin_mul_overflow(bytes, extent.value(), &bytes)) {
      throw ShapeError(fmt::format("the size of the shape {} overflows 64 bits", shape));
    }
  }
  Storage storage{source(bytes)};
  storage.data = storage.buffer.data();
  return storage;
} catch (const runtime::MemoryError& error) {
  throw MemoryError(fmt::format("{}{}: {}", dtype, shape, error.what()));
}

Sizes to_sizes(const Shape& shape) {
  Sizes sizes(shape.size());
  std::ranges::transform(shape, sizes.begin(), &Dim::value);
  return sizes;
}

Sizes row_major_strides(std::span<const std::int64_t> shape) {
  Sizes strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Sizes canonical_strides(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
  if (strides.empty() || is_empty(shape)) return {};
  if (strides.size() != shape.size()) {
    throw ShapeError(fmt::format("a View has {} axes and {} strides", shape.size(), strides.size()));
  }
  bool row_major = true;
  std::int64_t dense = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    row_major = row_major && (shape[axis] == 1 || strides[axis] == dense) &&
                !__builtin_mul_overflow(dense, shape[axis], &dense);
  }
  if (row_major) return {};
  Sizes result(strides.begin(), strides.end());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) result[axis] = 0;
    if (result[axis] > ir::largest_extent || result[axis] < -ir::largest_extent) {
      throw ShapeError(
          fmt::format("a View has the stride {}; the limit is {}", result[axis], ir::largest_extent));
    }
  }
  return result;
}

std::optional<Sizes> reshaped_strides(const Sizes& from, const Sizes& strides, const Sizes& to) {
  Sizes result(to.size());
  std::size_t source = 0;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 1) continue;
    while (from[source] == 1) ++source;
    if (from[source] != to[axis]) return std::nullopt;
    result[axis] = strides[source++];
  }
  return result;
}

std::span<const std::byte> footprint(const View& view) {
  const auto* low = static_cast<const std::byte*>(view.data);
  if (is_empty(view.shape)) return {low, low};
  const std::byte* high = low + size_of(view.dtype);
  const Sizes strides = strides_of(view);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    (strides[axis] < 0 ? low : high) +=
        (Dim(view.shape[axis] - 1) * strides[axis] * size_of(view.dtype)).value();
  }
  return {low, high};
}

void for_each_element(const View& view, const std::function<void(const std::byte*)>& visit) {
  if (is_empty(view.shape)) return;
  const Sizes strides = strides_of(view);
  const int width = size_of(view.dtype);
  Sizes position(strides.size());
  for (std::int64_t offset = 0;;) {
    visit(static_cast<const std::byte*>(view.data) + offset * width);
    std::size_t axis = position.size();
    for (; axis > 0 && position[axis - 1] + 1 == view.shape[axis - 1]; --axis) {
      offset -= std::exchange(position[axis - 1], 0) * strides[axis - 1];
    }
    if (axis == 0) return;
    ++position[axis - 1];
    offset += strides[axis - 1];
  }
}

}  // namespace tenweld::detail
