#pragma once

#include <compare>

#include "api/core/storage.h"

namespace tenweld::detail {

// What machine code needs to know of how an argument lies in memory.
struct Arrangement {
  enum class Form : std::uint8_t { row_major, permuted, strided };
  static constexpr std::uint8_t any_stride = 2;

  // Allocates nothing unless it is `strided`. Throws ShapeError for strides that don't fit the shape.
  static Arrangement of(const View& view);

  // The first `rank` places.
  [[nodiscard]] Sizes places(std::size_t rank) const;
  auto operator<=>(const Arrangement&) const = default;

  [[nodiscard]] int at(std::size_t place) const { return static_cast<int>(digits >> 4 * place & 15); }
  // Once for each place.
  void set(std::size_t place, std::uint64_t value) { digits |= value << 4 * place; }

  Form form;
  // Four bits a place, so that a call compares them in a register. If permuted, the elements are dense, and
  // these are the axes from outermost to innermost. If strided, each axis's stride: 0, 1 or `any_stride`.
  std::uint64_t digits;
  static_assert(max_rank <= 16);
};

}  // namespace tenweld::detail
