#pragma once

#include <array>
#include <compare>

#include "api/core/storage.h"

namespace tenweld::detail {

// What machine code needs to know of how an argument lies in memory.
struct Arrangement {
  enum class Form : std::uint8_t { row_major, permuted, strided };
  static constexpr std::uint8_t any_stride = 2;

  // Allocates nothing unless it is `strided`. Throws ShapeError for strides that don't fit the shape.
  static Arrangement of(const View& view);

  auto operator<=>(const Arrangement&) const = default;

  Form form;
  // If permuted, the elements are dense, and these are the axes from outermost to innermost. If strided, each
  // axis's stride: 0, 1 or `any_stride`.
  std::array<std::uint8_t, max_rank> axes;
};

}  // namespace tenweld::detail
