#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tenweld::ir {

enum class DType : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

inline constexpr int dtype_count = 13;

constexpr std::string_view name(DType dtype) {
  static constexpr std::array<std::string_view, dtype_count> names{
      "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"};
  return names[static_cast<int>(dtype)];
}

constexpr int size_of(DType dtype) {
  static constexpr std::array<int, dtype_count> sizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<int>(dtype)];
}

constexpr bool is_signed(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::u8 && dtype <= DType::u64; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }
constexpr bool is_float(DType dtype) { return dtype >= DType::f16; }
constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

}  // namespace tenweld::ir
