#pragma once

#include <vector>

#include "ir/stages.h"

namespace tenweld::compiler {

// The shared axes of two kernels that would become one if they merged.
struct Pairing {
  std::vector<ir::Axis> first, second;
  int halo = 0;  // how far past its own point the second reads, along the last pair

  void add(const ir::Axis& a, const ir::Axis& b);
};

// The axes along which the consumer reads only what the producer wrote at the same point.
Pairing pair_by_flow(const ir::Kernel& producer, const ir::Kernel& consumer);

// As pair_by_flow, up to the first axis along which the consumer reads a little way ahead, as a stencil does.
// Without such an axis, the halo is 0.
Pairing pair_with_halo(const ir::Kernel& producer, const ir::Kernel& consumer);

// The axes that walk the array, which both read, in the same way.
Pairing pair_by_input(const ir::Program& program, const ir::Kernel& first, const ir::Kernel& second,
                      int array);

}  // namespace tenweld::compiler
