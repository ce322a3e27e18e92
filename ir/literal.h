#pragma once

#include <cstdint>
#include <string>

#include "ir/dtype.h"

namespace tenweld::ir {

// One value of any dtype: its bytes as they lie in memory, zero-extended.
struct Literal {
  DType dtype = DType::i64;
  std::uint64_t bits = 0;

  // Conversions follow the cast rules: floats round to nearest even, float to integer saturates, integers
  // wrap.
  static Literal from_double(DType dtype, double value);
  static Literal from_integer(DType dtype, std::int64_t value);
  static Literal lowest(DType dtype);  // minus infinity for floats
  static Literal highest(DType dtype);

  [[nodiscard]] Literal cast(DType to) const;
  [[nodiscard]] double as_double() const;
  [[nodiscard]] std::int64_t as_integer() const;  // of a bool or an integer; sign-extended

  bool operator==(const Literal&) const = default;
};

std::string to_string(const Literal& literal);

}  // namespace tenweld::ir
