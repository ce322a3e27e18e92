#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tenweld {

enum class DType : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };
using enum DType;

std::string_view name(DType dtype);
int size_of(DType dtype);
bool is_signed(DType dtype);  // a signed integer
bool is_unsigned(DType dtype);
bool is_integer(DType dtype);
bool is_float(DType dtype);

// The array API standard's promotion. Beyond it: bool gives way to any number, an integer to any float,
// f16 with bf16 gives f32, and u64 with a signed integer gives f64, as in NumPy.
DType result_type(DType a, DType b);
bool can_cast(DType from, DType to);

struct FloatInfo {
  int bits;
  double eps, max, min, smallest_normal;
};
struct IntegerInfo {
  int bits;
  std::uint64_t max;
  std::int64_t min;
};
FloatInfo finfo(DType dtype);
IntegerInfo iinfo(DType dtype);

template <typename T>
concept Number = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <Number T>
inline constexpr DType dtype_of = [] {
  if (std::is_same_v<T, bool>) return boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? f32 : f64;
  return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? i8 : u8) + std::countr_zero(sizeof(T)));
}();

// A plain number, held exactly as a bool, i64, u64 or f64.
struct Scalar {
  template <Number T>
  Scalar(T value) {  // NOLINT(google-explicit-constructor)
    if constexpr (std::is_floating_point_v<T>) {
      dtype = f64;
      bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
    } else {
      bits = static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
      if (std::is_same_v<T, bool>) dtype = boolean;
      if (std::is_unsigned_v<T> && bits >> 63 != 0) dtype = u64;
    }
  }

  DType dtype = i64;
  std::uint64_t bits = 0;
};

}  // namespace tenweld
