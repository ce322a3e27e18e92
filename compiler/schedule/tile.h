#pragma once

#include <vector>

#include "compiler/schedule/nest.h"
#include "compiler/schedule/tile_sizes.h"

namespace tenweld::compiler {

// The kernel's nests as one task runs them. Each shared axis now counts from the tile's origin.
struct Tile {
  ScheduledKernel kernel;
  std::vector<ir::Axis> shared;   // with the most that a tile holds of each
  std::vector<ir::Axis> numbers;  // for each shared axis, which tile this is, of how many
  ir::Bindings uncut;             // undoes the cutoff of a predicate

  // The most of the axis that any task covers.
  [[nodiscard]] ir::Index capacity(const ir::Axis& axis) const;
};

// Also shrinks the tile arrays. `innermost`, if not null, is the shared axis that is contiguous in them.
Tile cut_into_tiles(ir::Program& program, const ir::Kernel& kernel, std::vector<Nest> nests,
                    const Tiling& tiling, const ir::Symbol& innermost);

// The offset in a tile array with room for `sizes` of the shared axes. `own` is the part that is left of an
// offset from flatten_kernel without the point on those axes; it may still depend on them, as a diagonal
// does.
ir::Index tile_offset(const ir::Array& array, const ir::Index& own, const std::vector<ir::Axis>& sizes,
                      const ir::Symbol& innermost, bool has_halo, ir::Shape& shape);
// The point on the shared axes, counted row by row.
inline ir::Index shared_point(const ir::Kernel& kernel) {
  return ir::flat_index(indices_of(kernel.shared), extents_of(kernel.shared));
}

// Aligns rows to cache lines, and keeps them from falling into the same cache sets.
ir::Index padded_row(const ir::Index& length, ir::DType dtype);

}  // namespace tenweld::compiler
