// Elements in memory.
#pragma once

#include <tenweld/tensor.h>

#include <functional>

#include "runtime/buffer.h"

namespace tenweld::detail {

using Sizes = std::vector<std::int64_t>;

struct Storage {
  runtime::Buffer buffer;
  std::byte* data = nullptr;  // the element whose indices are all 0
  Sizes strides;              // in elements; none if row-major
  bool writable = false;      // borrowed, and `into` may write it

  // Uninitialised. Throws MemoryError.
  static Storage allocate(const Shape& shape, DType dtype,
                          runtime::Buffer (*source)(std::int64_t bytes) = runtime::Buffer::allocate);

  [[nodiscard]] bool is_borrowed() const { return buffer.kind() == runtime::Buffer::Kind::borrowed; }
  // True if it may now be overwritten: it is row-major, Tenweld's own, and shared with nothing.
  [[nodiscard]] bool claim() const { return strides.empty() && buffer.claim_for_writing(); }
};

Sizes to_sizes(const Shape& shape);
Sizes row_major_strides(std::span<const std::int64_t> shape);
// One form for equal layouts: none if row-major, and 0 along an axis of 1.
Sizes canonical_strides(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides);

// Those of a reshape that only adds and drops axes of 1. There are elements.
std::optional<Sizes> reshaped_strides(const Sizes& from, const Sizes& strides, const Sizes& to);

// The bytes from the lowest element to the end of the highest.
std::span<const std::byte> footprint(const View& view);
// In row-major order.
void for_each_element(const View& view, const std::function<void(const std::byte*)>& visit);

}  // namespace tenweld::detail
