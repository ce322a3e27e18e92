#include "ir/literal.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace tenweld::ir {
namespace {

std::uint64_t all_bits(DType dtype) { return ~std::uint64_t{0} >> (64 - 8 * size_of(dtype)); }

struct HalfFormat {
  int fraction_bits;
  int bias;

  explicit HalfFormat(DType dtype)
      : fraction_bits(dtype == DType::f16 ? 10 : 7), bias(dtype == DType::f16 ? 15 : 127) {}
  [[nodiscard]] std::uint64_t one() const { return std::uint64_t{1} << fraction_bits; }
  [[nodiscard]] std::uint64_t infinity() const { return 0x8000 - one(); }
};

// long double holds every 64-bit integer and every double, so each conversion rounds once.
std::uint64_t encode_half(HalfFormat format, long double value) {
  const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | format.infinity() | format.one() / 2;
  if (std::isinf(value)) return sign | format.infinity();
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  const auto significand = static_cast<std::uint64_t>(
      std::nearbyint(std::scalbn(std::fabs(value), format.fraction_bits - exponent)));
  return sign | std::min((exponent + format.bias - 1) * format.one() + significand, format.infinity());
}

double decode_half(HalfFormat format, std::uint64_t bits) {
  const double sign = (bits & 0x8000) != 0 ? -1 : 1;
  const std::uint64_t magnitude = bits & 0x7fff;
  if (magnitude >= format.infinity())
    return std::copysign(magnitude == format.infinity() ? INFINITY : NAN, sign);
  const int exponent = std::max(static_cast<int>(magnitude >> format.fraction_bits), 1);
  const auto significand = static_cast<double>(magnitude - (exponent - 1) * format.one());
  return sign * std::scalbn(significand, exponent - format.bias - format.fraction_bits);
}

template <typename Number>
Literal round_to(DType dtype, Number value) {
  if (dtype == DType::f64) return {dtype, std::bit_cast<std::uint64_t>(static_cast<double>(value))};
  if (dtype == DType::f32) return {dtype, std::bit_cast<std::uint32_t>(static_cast<float>(value))};
  return {dtype, encode_half(HalfFormat(dtype), static_cast<long double>(value))};
}

}  // namespace

Literal Literal::from_double(DType dtype, double value) {
  if (is_float(dtype)) return round_to(dtype, value);
  if (dtype == DType::boolean) return {dtype, value != 0 ? 1U : 0U};
  if (std::isnan(value)) return {dtype, 0};
  if (value <= lowest(dtype).as_double()) return lowest(dtype);
  if (value >= highest(dtype).as_double()) return highest(dtype);
  if (dtype == DType::u64) return {dtype, static_cast<std::uint64_t>(value)};
  return from_integer(dtype, static_cast<std::int64_t>(value));
}

Literal Literal::from_integer(DType dtype, std::int64_t value) {
  if (is_float(dtype)) return round_to(dtype, value);
  if (dtype == DType::boolean) return {dtype, value != 0 ? 1U : 0U};
  return {dtype, static_cast<std::uint64_t>(value) & all_bits(dtype)};
}

Literal Literal::lowest(DType dtype) {
  if (is_float(dtype)) return from_double(dtype, -INFINITY);
  return {dtype, is_signed(dtype) ? all_bits(dtype) / 2 + 1 : 0};
}

Literal Literal::highest(DType dtype) {
  if (is_float(dtype)) return from_double(dtype, INFINITY);
  if (dtype == DType::boolean) return {dtype, 1};
  return {dtype, is_signed(dtype) ? all_bits(dtype) / 2 : all_bits(dtype)};
}

Literal Literal::cast(DType to) const {
  if (to == dtype) return *this;
  if (is_float(dtype)) return from_double(to, as_double());
  if (dtype == DType::u64 && is_float(to)) return round_to(to, bits);
  return from_integer(to, as_integer());
}

double Literal::as_double() const {
  if (dtype == DType::f64) return std::bit_cast<double>(bits);
  if (dtype == DType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (is_half(dtype)) return decode_half(HalfFormat(dtype), bits);
  return dtype == DType::u64 ? static_cast<double>(bits) : static_cast<double>(as_integer());
}

std::int64_t Literal::as_integer() const {
  const int unused = is_signed(dtype) ? 64 - 8 * size_of(dtype) : 0;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

std::string to_string(const Literal& literal) {
  if (literal.dtype == DType::boolean) return literal.bits != 0 ? "true" : "false";
  if (literal.dtype == DType::f64) return fmt::format("{}", literal.as_double());
  if (is_float(literal.dtype)) return fmt::format("{}", static_cast<float>(literal.as_double()));
  return is_signed(literal.dtype) ? std::to_string(literal.as_integer()) : std::to_string(literal.bits);
}

}  // namespace tenweld::ir
