#pragma once

#include <cstdint>
#include <vector>

#include "compiler/schedule/nest.h"
#include "compiler/schedule/panels.h"

namespace tenweld::compiler {

// Estimates a stage's cycles, for one choice of vectors and any register tile. It knows nothing of matmul: a
// value that doesn't depend on an unrolled axis is computed once for all the copies, and that is all that a
// register tile gains.
class CostModel {
 public:
  // `blocking` says where the vectors run, and how wide they are.
  CostModel(const Machine& machine, const ir::Stage& stage, const Blocking& blocking, bool may_pack);

  // Infinite if the tile doesn't fit in the registers, or makes too much code.
  [[nodiscard]] double cycles(const Blocking& blocking) const;

  [[nodiscard]] bool reads_packed_constant() const { return reads_packed_constant_; }

 private:
  // Instructions that depend on the same axes of the stage, a bit for each.
  struct Group {
    std::uint64_t axes = 0;
    double arithmetic = 0;  // cycles
    double memory = 0;
    double cache = 0;
    int instructions = 0;
    int accumulators = 0;  // registers
  };
  struct Loop {
    double trips = 1;  // in all, for one register tile
    double latency = 0;
    std::size_t parent = 0;
    bool has_dots = false;

    bool has_vectors = false;  // along its own last axis
    std::vector<ir::Axis> axes;
    std::vector<Group> groups;
  };

  void add(ir::Expr node);
  void add_access(ir::Expr access, bool is_store);
  Group& group_for(ir::Expr node);
  [[nodiscard]] std::size_t loop_of(ir::Expr node) const;
  [[nodiscard]] ir::Symbol vector_axis_of(ir::Expr node) const;
  [[nodiscard]] bool is_interleaved(ir::Expr place, const ir::Index& stride) const;
  [[nodiscard]] int registers_for(ir::Expr node) const;
  [[nodiscard]] double memory_cycles(ir::Expr operand) const;
  [[nodiscard]] double cache_cycles(ir::Expr operand) const;
  [[nodiscard]] double tile_cycles(const std::vector<int>& copies) const;
  [[nodiscard]] bool fits(const Blocking& blocking, const std::vector<int>& copies) const;

  const ir::Target& target_;
  const ir::Stage& stage_;
  std::vector<ir::Axis> axes_;
  Blocking vectors_;
  std::vector<Loop> loops_;  // the first is the register tile itself; a loop comes after those around it
  double packing_cycles_ = 0;
  double streamed_width_ = 0;  // of the strips of a packed constant that is read just once
  bool reads_packed_constant_ = false;
  bool repacks_constant_ = false;
};

}  // namespace tenweld::compiler
