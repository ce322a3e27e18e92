#include "ir/op.h"

#include <array>

namespace tenweld::ir {

const OpInfo& info(Op op) {
#define TENWELD_ELEMENTWISE_ROW(name, arity, takes, gives, cost) \
  OpInfo{#name, arity, Takes::takes, Gives::gives, cost},
#define TENWELD_STRUCTURAL_ROW(name) OpInfo{#name},
  static constexpr std::array table{TENWELD_ELEMENTWISE_OPS(TENWELD_ELEMENTWISE_ROW)
                                        TENWELD_STRUCTURAL_OPS(TENWELD_STRUCTURAL_ROW)};
  return table[static_cast<int>(op)];
}

bool accepts(Op op, DType operand) {
  switch (info(op).takes) {
    case Takes::any: return true;
    case Takes::numbers: return operand != DType::boolean;
    case Takes::floats: return is_float(operand);
    case Takes::integers: return is_integer(operand);
    case Takes::bits: return !is_float(operand);
  }
  return false;
}

std::string_view name(Combiner combiner) {
  constexpr std::array<std::string_view, 7> names{"replace", "sum",    "product", "max",
                                                  "min",     "argmax", "argmin"};
  return names[static_cast<int>(combiner)];
}

}  // namespace tenweld::ir
