#pragma once

#include <cstdint>
#include <string_view>

#include "ir/dtype.h"

namespace tenweld::ir {

// Which dtypes an elementwise primitive takes. All operands have one dtype, apart from select's condition.
enum class Takes : std::uint8_t { any, numbers, floats, integers, bits /* bool or integers */ };
// `stated`: the node says which dtype it gives.
enum class Gives : std::uint8_t { same, boolean, stated };

// X(name, arity, takes, gives, cost). The cost is in vector instructions; it guides fusion and tiling.
// The C for each is the prelude helper of the same name.
#define TENWELD_ELEMENTWISE_OPS(X)      \
  X(cast, 1, any, stated, 1)            \
  X(bitcast, 1, numbers, stated, 0)     \
  X(select, 3, any, same, 1)            \
  X(equal, 2, any, boolean, 1)          \
  X(not_equal, 2, any, boolean, 1)      \
  X(less, 2, any, boolean, 1)           \
  X(less_equal, 2, any, boolean, 1)     \
  X(bit_not, 1, bits, same, 1)          \
  X(bit_and, 2, bits, same, 1)          \
  X(bit_or, 2, bits, same, 1)           \
  X(bit_xor, 2, bits, same, 1)          \
  X(shift_left, 2, integers, same, 1)   \
  X(shift_right, 2, integers, same, 1)  \
  X(negate, 1, numbers, same, 1)        \
  X(abs, 1, numbers, same, 1)           \
  X(add, 2, numbers, same, 1)           \
  X(subtract, 2, numbers, same, 1)      \
  X(multiply, 2, numbers, same, 1)      \
  X(fma, 3, floats, same, 1)            \
  X(divide, 2, floats, same, 8)         \
  X(floor_divide, 2, numbers, same, 24) \
  X(remainder, 2, numbers, same, 24)    \
  X(maximum, 2, any, same, 2)           \
  X(minimum, 2, any, same, 2)           \
  X(pow, 2, numbers, same, 80)          \
  X(floor, 1, floats, same, 1)          \
  X(ceil, 1, floats, same, 1)           \
  X(trunc, 1, floats, same, 1)          \
  X(round, 1, floats, same, 1)          \
  X(sqrt, 1, floats, same, 10)          \
  X(hypot, 2, floats, same, 30)         \
  X(exp, 1, floats, same, 14)           \
  X(expm1, 1, floats, same, 20)         \
  X(log, 1, floats, same, 20)           \
  X(log1p, 1, floats, same, 30)         \
  X(log2, 1, floats, same, 20)          \
  X(log10, 1, floats, same, 20)         \
  X(sin, 1, floats, same, 20)           \
  X(cos, 1, floats, same, 20)           \
  X(tan, 1, floats, same, 30)           \
  X(asin, 1, floats, same, 30)          \
  X(acos, 1, floats, same, 30)          \
  X(atan, 1, floats, same, 30)          \
  X(atan2, 2, floats, same, 40)         \
  X(sinh, 1, floats, same, 30)          \
  X(cosh, 1, floats, same, 30)          \
  X(tanh, 1, floats, same, 25)          \
  X(asinh, 1, floats, same, 50)         \
  X(acosh, 1, floats, same, 50)         \
  X(atanh, 1, floats, same, 40)         \
  X(erf, 1, floats, same, 25)           \
  X(erfc, 1, floats, same, 40)

// The rest; ir/graph.h gives their operands and attributes.
// clang-format off
#define TENWELD_STRUCTURAL_OPS(X)                       \
  X(input) X(parameter) X(literal) X(size) X(iota)      \
  X(reshape) X(permute) X(broadcast) X(slice) X(window) \
  X(pad) X(concat) X(reduce) X(scan)                    \
  X(gather) X(scatter) X(update) X(sort) X(argsort)
// clang-format on

enum class Op : std::uint8_t {
#define TENWELD_ENUMERATOR(name, ...) name,
  TENWELD_ELEMENTWISE_OPS(TENWELD_ENUMERATOR) TENWELD_STRUCTURAL_OPS(TENWELD_ENUMERATOR)
#undef TENWELD_ENUMERATOR
};

struct OpInfo {
  std::string_view name;
  int arity = 0;
  Takes takes = Takes::any;
  Gives gives = Gives::stated;
  int cost = 0;
};

const OpInfo& info(Op op);
bool accepts(Op op, DType operand);

constexpr bool is_elementwise(Op op) { return op < Op::input; }
constexpr bool is_view(Op op) { return op >= Op::reshape && op <= Op::window; }

// How a reduction, a scan or a scatter joins values. On bool, max is "any" and min is "all".
enum class Combiner : std::uint8_t { replace, sum, product, max, min, argmax, argmin };

std::string_view name(Combiner combiner);
constexpr bool finds_position(Combiner combiner) { return combiner >= Combiner::argmax; }

}  // namespace tenweld::ir
