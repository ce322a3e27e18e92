// A graph with all that is needed to compile it, run it and judge its results.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/pipeline.h"
#include "ir/graph.h"

namespace tenweld::proof {

// How an input's values are drawn.
struct Filling {
  enum class Kind : std::uint8_t {
    small,     // whole numbers near 0, whose sums and products are exact in any order
    ordinary,  // floats in (-2, 2) with all their digits; integers with any bits
    special,   // small ones mixed with NaN, infinities, -0, subnormals and the ends of the dtype
    range,     // integers in [low, end), or `low` if there are none
  };
  Kind kind = Kind::small;
  ir::Index low, end;
};

struct Program {
  ir::Graph graph;
  std::vector<Filling> fillings;  // by input slot
  std::vector<std::uint64_t> parameters;
  std::vector<std::vector<std::int64_t>> calls{{}};  // the symbols' values at each
  compiler::Settings settings;
  int threads = 1;
  bool optimise_c = true;  // without it Clang is several times faster
  std::uint64_t seed = 0;  // of the data, and of the order in which tasks run
};

std::string to_string(const Program& program);

// The portable targets' schedules on instructions that this CPU has, narrowest first. The widest has
// AVX-512's vectors and registers on any CPU with AVX2.
const std::vector<ir::Target>& runnable_targets();
// Caches so small that small tensors are cut into blocks.
ir::Target with_tiny_caches(ir::Target target);

// How strictly the elements of results were judged.
struct Tally {
  std::int64_t kernels = 0;
  std::int64_t exact = 0;
  std::int64_t within_range = 0;
  std::int64_t unjudged = 0;
  std::int64_t index_errors = 0;
};

// Compiles and runs the program, and compares each call with the reference interpreter. Gives "" if all is
// well, else "kind: details". A stray access hits a guard page, and ends the process.
std::string find_fault(const Program& program, Tally& tally);

}  // namespace tenweld::proof
