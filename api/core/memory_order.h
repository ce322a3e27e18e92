#pragma once

#include <bitset>

#include "api/core/walk.h"

namespace tenweld::detail {

// For each output, its axes from outermost to innermost in the order that its operands share, as NumPy's
// order "K": an elementwise op on transposed operands then reads and writes memory in sequence. An output's
// list is empty if it is row-major, and the whole result may be if all are.
std::vector<Sizes> memory_orders(const Walk& walk, std::span<const Tensor> outputs);

// For each output, the traced inputs whose axes it keeps, through elementwise ops, slices, padding,
// concatenation and scans. Only the first 64 count.
using InputSet = std::bitset<64>;
std::vector<InputSet> followed_inputs(const Walk& walk, std::span<const Tensor> outputs,
                                      std::span<const Tensor> inputs);

// The canonical strides of dense elements whose axes lie in that order.
Sizes strides_in_order(const Shape& shape, const Sizes& order);

}  // namespace tenweld::detail
