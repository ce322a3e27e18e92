#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/stages.h"

namespace tenweld::compiler {

// How a stage uses the registers.
struct Blocking {
  enum class Vectors : std::uint8_t { none, along_axis, along_reduction, transposing };

  Vectors vectors = Vectors::none;
  ir::Symbol vector_axis;  // for a transposing copy, the axis that is contiguous in the destination
  ir::Symbol row_axis;     // the other side of the register tile; for a transposing copy, the source's axis
  int lanes = 1;
  std::vector<std::pair<ir::Symbol, int>>
      copies;  // of the body, along an axis; vectors, along the vector axis
  // Whole tiles join this many of the vectors into one wide value. The C compiler splits it again, which
  // interleaves their instructions, so that a long chain of them doesn't wait on itself.
  int interleaved = 1;
  int unrolled = 1;   // trips of the innermost reduction loop for each branch
  double cycles = 0;  // for the whole stage; an estimate

  [[nodiscard]] int copies_along(const ir::Symbol& axis) const {
    for (const auto& [symbol, count] : copies) {
      if (symbol == axis) return count;
    }
    return 1;
  }
  // The elements that one register tile covers.
  [[nodiscard]] int step_along(const ir::Symbol& axis) const {
    const bool in_vectors = axis == vector_axis || (vectors == Vectors::transposing && axis == row_axis);
    return copies_along(axis) * (in_vectors ? lanes : 1);
  }
};

// A packed constant is first read from memory and then several times from cache. So that the two overlap,
// each register tile fetches its share of a block that comes later. One that is read just once has no turns,
// and each load fetches a little way ahead.
struct Prefetch {
  int array = 0;
  std::int64_t width = 0, terms = 0;  // of a block
  ir::Index turn;                     // counts the register tiles that read one block
  std::int64_t turns = 0;             // how many of them share the fetching
  ir::Index blocks_ahead = 1;
};

// A stage on one tile, its axes in loop order.
struct Nest {
  ir::Stage stage;
  Blocking blocking;
  bool contracts = false;
  bool rereads_memory = false;   // each tile reads all of an operand that the cache does not hold
  std::vector<ir::Expr> panels;  // the operands to pack, as the whole stage's sizes decided
  std::vector<int> prepared;     // the constants that were packed for it
  std::vector<Prefetch> prefetches;
  bool spares_divider = false;  // it divides by a scalar through its reciprocal, with the same bits

  std::int64_t strip = 0;        // if not 0, its reductions are to go this many terms at a time
  std::vector<ir::Axis> rounds;  // loops around this nest and its neighbours that have the same ones
  // If set, the nest fills a panel that a thread keeps for as long as this stays the same.
  std::optional<ir::Index> key;
};

// An extent that is found once a task. It is a multiple of `usual`, or else what is left of `whole` after
// some.
struct TileExtent {
  ir::Symbol symbol;
  ir::Index usual, whole;
};

struct ScheduledKernel {
  ir::Symbol task;
  ir::Index tasks = 1;
  ir::Bindings per_call;  // sizes that the kernel is passed, besides the program's own
  ir::Bindings per_task;  // each may use those before it
  std::vector<TileExtent> tile_extents;
  std::vector<Nest> nests;
  std::vector<std::string> notes;
};

}  // namespace tenweld::compiler
