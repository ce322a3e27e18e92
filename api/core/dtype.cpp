#include <tenweld/dtype.h>

#include <algorithm>

#include "api/core/check.h"

namespace tenweld {

using detail::to_ir;

std::string_view name(DType dtype) { return ir::name(to_ir(dtype)); }
int size_of(DType dtype) { return ir::size_of(to_ir(dtype)); }
bool is_signed(DType dtype) { return ir::is_signed(to_ir(dtype)); }
bool is_unsigned(DType dtype) { return ir::is_unsigned(to_ir(dtype)); }
bool is_integer(DType dtype) { return ir::is_integer(to_ir(dtype)); }
bool is_float(DType dtype) { return ir::is_float(to_ir(dtype)); }

DType result_type(DType a, DType b) {
  // In the enum's order the later of two wins, apart from these pairs.
  const auto [low, high] = std::minmax(a, b);
  if (low == f16 && high == bf16) return f32;
  if (!is_signed(low) || !is_unsigned(high)) return high;
  return high == u64 ? f64 : std::max(low, high == u8 ? i16 : high == u16 ? i32 : i64);
}

bool can_cast(DType from, DType to) {
  if (is_integer(from) && is_float(to)) return to == f64 || size_of(from) < size_of(to);
  return result_type(from, to) == to;
}

FloatInfo finfo(DType dtype) {
  if (!is_float(dtype)) detail::fail<TypeError>("finfo", "got {}; it takes a float dtype", name(dtype));
  // Neighbouring floats have neighbouring bits.
  const auto value = [&](std::uint64_t bits) { return ir::Literal{to_ir(dtype), bits}.as_double(); };
  const std::uint64_t infinity = ir::Literal::highest(to_ir(dtype)).bits;
  const double largest = value(infinity - 1);
  return {8 * size_of(dtype), value(ir::Literal::from_integer(to_ir(dtype), 1).bits + 1) - 1, largest,
          -largest, value(std::uint64_t{1} << std::countr_zero(infinity))};
}

IntegerInfo iinfo(DType dtype) {
  if (!is_integer(dtype)) detail::fail<TypeError>("iinfo", "got {}; it takes an integer dtype", name(dtype));
  return {8 * size_of(dtype), ir::Literal::highest(to_ir(dtype)).bits,
          ir::Literal::lowest(to_ir(dtype)).as_integer()};
}

}  // namespace tenweld
