#include "tests/prelude/support/values.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

namespace tenweld::prelude_tests {
namespace {

using ir::DType;
using ir::Literal;

Literal with_bits(DType dtype, std::uint64_t bits) {
  return {dtype,
          dtype == DType::boolean ? bits & 1 : bits & (~std::uint64_t{0} >> (64 - 8 * ir::size_of(dtype)))};
}

}  // namespace

Bytes to_bytes(const Values& values) {
  if (values.empty()) return {};
  const std::size_t size = ir::size_of(values.front().dtype);
  Bytes bytes(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * size], &values[i].bits, size);
  return bytes;
}

Values from_bytes(DType dtype, const void* bytes, std::int64_t count) {
  const int size = ir::size_of(dtype);
  Values values(count, Literal{dtype});
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(&values[i].bits, static_cast<const char*>(bytes) + (i * size), size);
  }
  return values;
}

Values special_values(DType dtype) {
  Values values{Literal::lowest(dtype), Literal::highest(dtype)};
  if (dtype == DType::boolean) return values;
  values.push_back(with_bits(dtype, values[1].bits - 1));
  if (ir::is_integer(dtype)) {
    // The last two round wrongly to bf16 if they round to f32 or f64 first.
    for (const std::int64_t value : {0L,
                                     1L,
                                     2L,
                                     3L,
                                     7L,
                                     8L,
                                     15L,
                                     16L,
                                     31L,
                                     32L,
                                     63L,
                                     64L,
                                     255L,
                                     65520L,
                                     1L << 31,
                                     1L << 32,
                                     (1L << 51) - 1,
                                     (1L << 53) + 1,
                                     0x40400001L,
                                     0x4040000000000001L}) {
      values.push_back(Literal::from_integer(dtype, value));
      values.push_back(Literal::from_integer(dtype, -value));
    }
    return values;
  }
  values.push_back(with_bits(dtype, values[0].bits - 1));
  values.push_back(with_bits(dtype, values[1].bits + 1));  // a signalling NaN
  values.push_back(with_bits(dtype, 1));
  for (const double value : {0.0,
                             0.1,
                             0.5,
                             1.0,
                             1.5,
                             2.0,
                             2.5,
                             3.0,
                             88.7,
                             128.0,
                             709.7,
                             65520.0,
                             1e9,
                             0x1p31,
                             0x1p32,
                             0x1p63,
                             0x1p64,
                             0x1p-25,
                             0x1p-126,
                             0x1p-1022,
                             1 + 0x1p-11 + 0x1p-40,
                             1 + 0x1p-8 + 0x1p-40,
                             std::numeric_limits<double>::quiet_NaN()}) {
    values.push_back(Literal::from_double(dtype, value));
    values.push_back(Literal::from_double(dtype, -value));
  }
  return values;
}

Literal random_value(DType dtype, std::mt19937_64& random) {
  const std::uint64_t kind = random() % 8;
  if (kind < 2 || dtype == DType::boolean) return with_bits(dtype, random());
  const auto number = static_cast<std::int64_t>(random());
  if (ir::is_integer(dtype)) return Literal::from_integer(dtype, number >> (random() % 64));
  const double unit = std::ldexp(static_cast<double>(number), -63);
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  switch (kind) {
    case 2: return Literal::from_double(dtype, unit);
    case 3: return Literal::from_double(dtype, std::ldexp(unit, below(11)));
    case 4: return Literal::from_double(dtype, std::ldexp(unit, below(100) - 35));
    case 5: return Literal::from_double(dtype, std::round(std::ldexp(unit, below(9))) / 2);
    case 6: return Literal::from_double(dtype, std::copysign(1, unit) + std::ldexp(unit - 0.5, -below(30)));
    default:
      return Literal::from_double(dtype, std::round(std::ldexp(unit, below(45))) * std::numbers::pi / 2);
  }
}

Values random_values(DType dtype, std::int64_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const Values special = special_values(dtype);
  Values values(count);
  for (Literal& value : values) {
    value = random() % 8 == 0 ? special[random() % special.size()] : random_value(dtype, random);
  }
  return values;
}

std::vector<Values> operand_values(const std::vector<DType>& dtypes, int extra) {
  const std::size_t special_count = special_values(dtypes.back()).size();
  const std::size_t pairs = dtypes.size() == 1 ? special_count : special_count * special_count;
  std::vector<Values> operands;
  for (const DType dtype : dtypes) {
    const Values special = special_values(dtype);
    Values values =
        random_values(dtype, static_cast<std::int64_t>(pairs + extra + 63) / 64 * 64, operands.size());
    for (std::size_t i = 0; i < pairs; ++i) {
      values[i] = special[(operands.size() == 1 ? i / special_count : i) % special.size()];
    }
    operands.push_back(std::move(values));
  }
  return operands;
}

bool same(const Literal& a, const Literal& b) {
  return a == b || (ir::is_float(a.dtype) && std::isnan(a.as_double()) && std::isnan(b.as_double()));
}

}  // namespace tenweld::prelude_tests
