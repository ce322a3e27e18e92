#include "compiler/schedule/cost_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "compiler/measure.h"
#include "compiler/schedule/access.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using Kind = ir::ExprNode::Kind;
using Vectors = Blocking::Vectors;

// Two arithmetic instructions and two loads a cycle, and four cycles from one accumulation to the next,
// with a margin.
constexpr double instruction = 0.5;
constexpr double accumulation_latency = 4.6;
constexpr double overlapped_terms = 64;    // a shorter chain runs side by side with the next one
constexpr double from_memory = 4;          // for each vector
constexpr double from_second_cache = 1.6;  // for each cache line
constexpr double transposition = 6;        // for each vector
constexpr int most_instructions = 200;

double copies_of(std::uint64_t axes, const std::vector<int>& copies) {
  double count = 1;
  for (; axes != 0; axes &= axes - 1) count *= copies[std::countr_zero(axes)];
  return count;
}

}  // namespace

CostModel::CostModel(const Machine& machine, const ir::Stage& stage, const Blocking& blocking, bool may_pack)
    : target_(machine.target), stage_(stage), axes_(all_axes(stage)), vectors_(blocking), loops_(1) {
  std::vector<Expr> packed;
  std::vector<Expr> streamed;
  if (may_pack && blocking.vectors != Vectors::none) {
    for (const Panel& panel : find_panels(machine, stage, blocking.vector_axis, blocking.lanes)) {
      packed.push_back(panel.value);
      reads_packed_constant_ |= panel.prepared;
      if (panel.prepared && is_streamed(machine.target, stage, panel.value)) streamed.push_back(panel.value);
      if (!streamed.empty())
        streamed_width_ = std::min<double>(prepared_width(target_, stage, blocking.lanes),
                                           estimate(*blocking.vector_axis->extent));
      const bool is_transposed =
          panel.value->is(Kind::load) &&
          (!blocking.vector_axis || transposable_axis(panel.value, blocking.vector_axis, axes_) != nullptr);
      double cycles = is_transposed ? transposition : 2;
      for (const Expr node : nodes_of(panel.value)) cycles += cost_of(node) * instruction;
      repacks_constant_ |=
          !panel.prepared && machine.packs_constants && is_constant(machine.arrays, panel.value);
      if (!panel.prepared) packing_cycles_ += footprint(panel.value, axes_) / blocking.lanes * cycles;
    }
  }
  const auto is_packed = [&](Expr node) { return std::ranges::contains(packed, node); };
  const std::vector<Expr> nodes = nodes_of(stage.values(), [&](Expr node) { return !is_packed(node); });

  for (const Expr node : nodes | std::views::reverse) {
    if (!node->is(Kind::reduce) || std::ranges::contains(loops_, node->axes, &Loop::axes)) continue;
    const bool innermost = !node->operands[0]->reduces;
    Loop loop{.trips = loops_[loop_of(node)].trips * volume(node->axes),
              .latency =
                  innermost ? accumulation_latency * std::min(1.0, volume(node->axes) / overlapped_terms) : 0,
              .parent = loop_of(node),
              .has_dots = node->operands[0]->is(Kind::dot),
              .has_vectors = innermost && blocking.vectors == Vectors::along_reduction,
              .axes = node->axes};
    if (loop.has_vectors) {
      const double terms = std::max(estimate(node->axes.back().extent), 1.0);
      loop.trips *=
          (std::floor(terms / blocking.lanes) + (std::fmod(terms, blocking.lanes) > 0 ? 2 : 0)) / terms;
    }
    loops_.push_back(std::move(loop));
  }
  std::vector<Expr> left_narrow;
  for (const Expr node : nodes) {
    if (node->is(Kind::reduce) && narrow_total(node->combiner, node->operands[0]))
      left_narrow.push_back(node->operands[0]);
  }
  for (const Expr node : nodes) {
    if (std::ranges::contains(left_narrow, node)) continue;
    if (is_packed(node)) {
      group_for(node).memory +=
          std::ranges::contains(streamed, node) ? memory_cycles(node) : instruction * registers_for(node);
      group_for(node).cache += cache_cycles(node);
      ++group_for(node).instructions;
    } else {
      add(node);
      // Unless it is packed, a constant comes in several short streams, which are not prefetched.
      if (may_pack && machine.packs_constants && node->is(Kind::load) && loop_of(node) > 0 &&
          is_constant(machine.arrays, node) && is_streamed(machine.target, stage, node))
        group_for(node).memory += 1.5 * memory_cycles(node);
    }
  }
  for (const ir::Store& store : stage.stores) {
    if (may_pack && is_transposed_store(stage, store, blocking.vector_axis)) {
      group_for(store.place).memory += 1 + transposition;
    } else {
      add_access(store.place, true);
    }
  }
}

std::size_t CostModel::loop_of(Expr node) const {
  for (std::size_t loop = loops_.size(); loop-- > 1;) {
    if (std::ranges::any_of(loops_[loop].axes,
                            [&](const Axis& axis) { return node->depends_on(axis.symbol); }))
      return loop;
  }
  return 0;
}

ir::Symbol CostModel::vector_axis_of(Expr node) const {
  const Loop& loop = loops_[loop_of(node)];
  const ir::Symbol axis = loop.has_vectors ? loop.axes.back().symbol : vectors_.vector_axis;
  return axis && node->depends_on(axis) ? axis : nullptr;
}

CostModel::Group& CostModel::group_for(Expr node) {
  std::uint64_t axes = 0;
  for (std::size_t axis = 0; axis < stage_.axes.size(); ++axis) {
    axes |= static_cast<std::uint64_t>(node->depends_on(stage_.axes[axis].symbol)) << axis;
  }
  std::vector<Group>& groups = loops_[loop_of(node)].groups;
  const auto found = std::ranges::find(groups, axes, &Group::axes);
  return found != groups.end() ? *found : groups.emplace_back(Group{.axes = axes});
}

int CostModel::registers_for(Expr node) const {
  return vector_axis_of(node) ? std::max(1, vectors_.lanes * size_of(node->dtype) / target_.vector_bytes) : 1;
}

double CostModel::memory_cycles(Expr operand) const {
  return from_memory *
         std::max(vectors_.lanes * size_of(operand->dtype) / static_cast<double>(target_.vector_bytes), 0.5);
}

// A large operand's vectors miss the nearest cache, however often they are reused. Its scalars share lines.
double CostModel::cache_cycles(Expr operand) const {
  const bool misses =
      loop_of(operand) > 0 && vector_axis_of(operand) &&
      footprint(operand, stage_.axes) < volume(stage_.axes) &&
      footprint(operand, axes_) * size_of(operand->dtype) > static_cast<double>(target_.l1_bytes) * 2;
  return misses ? from_second_cache * vectors_.lanes * size_of(operand->dtype) / 64 : 0;
}

// Whether an unrolled axis fills the gaps between the lanes of a store.
bool CostModel::is_interleaved(Expr place, const ir::Index& stride) const {
  const Axis* gaps = contiguous_axis(place->indices[0], stage_.axes);
  return gaps != nullptr && gaps->extent == stride && !gaps->ordered;
}

void CostModel::add_access(Expr access, bool is_store) {
  Group& group = group_for(access);
  const int registers = registers_for(access);
  group.instructions += registers;
  const ir::Symbol axis = vector_axis_of(access);
  const auto stride = axis ? lane_stride(access, axis, vectors_.lanes) : ir::Index(0);
  const double each = is_store ? 1 : instruction;
  if (!is_store) group.cache += cache_cycles(access);
  if (stride == 0 || stride == 1) {
    group.memory += each * registers;
  } else if (is_store && stride && is_short(*stride) && is_interleaved(access, *stride)) {
    group.memory += each * registers;
    group.arithmetic += registers * estimate(*stride) / 2;
  } else if (stride && is_shuffled(*stride) && !is_store) {
    group.memory += each * registers * std::abs(estimate(*stride));
    group.arithmetic += registers * std::abs(estimate(*stride));
  } else {
    group.memory += each * vectors_.lanes;
    group.arithmetic += (stride ? 0.8 : 1.2) * vectors_.lanes;
    // A gathered column takes a cache line for each lane, and its neighbours are wanted much later.
    if (stride && !access->positions.empty() && std::abs(estimate(*stride)) * size_of(access->dtype) >= 256)
      group.cache += from_second_cache * vectors_.lanes;
  }
}

void CostModel::add(Expr node) {
  if (node->is(Kind::load)) return add_access(node, false);
  Group& group = group_for(node);
  if (node->is(Kind::scan)) {
    loops_[0].latency = accumulation_latency;
    if (node->indices[0].as_atom() == vectors_.vector_axis) group.arithmetic += 1 + std::log2(vectors_.lanes);
  }
  if (!node->is(Kind::reduce)) {
    // What unpacks a dot's operands runs on other ports.
    const double share = loops_[loop_of(node)].has_dots && !node->is(Kind::dot) ? 0.2 : 1;
    group.arithmetic += cost_of(node) * instruction * registers_for(node) * share;
    const bool is_one_instruction = node->is(ir::Op::divide) || node->is(ir::Op::sqrt);
    group.instructions += (is_one_instruction ? 1 : cost_of(node)) * registers_for(node);
    return;
  }
  const int size = size_of(narrow_total(node->combiner, node->operands[0]).value_or(node->dtype));
  const int registers = std::max(1, vectors_.lanes * size / target_.vector_bytes);
  group.arithmetic += (static_cast<double>(size_of(node->dtype)) / size - 1) * registers;
  Loop& loop = *std::ranges::find(loops_, node->axes, &Loop::axes);
  const int results = ir::finds_position(node->combiner) ? 2 : 1;
  if (loop.has_vectors)
    group.arithmetic +=
        results * results * (1.5 * std::log2(vectors_.lanes / registers) + registers * instruction);
  const Expr term = node->operands[0];
  const bool fused = node->combiner == ir::Combiner::sum && term->is(ir::Op::multiply) &&
                     is_float(node->dtype) && target_.has_fma;
  int instructions = fused ? 0 : results * results * (node->combiner >= ir::Combiner::max ? 2 : 1);
  if (term->is(Kind::dot)) instructions = is_float(term->dtype) || target_.has_int8_dot ? 0 : 1;
  loop.groups.push_back({.axes = group.axes,
                         .arithmetic = instructions * instruction * registers,
                         .instructions = instructions * registers,
                         .accumulators = results * registers});
}

double CostModel::tile_cycles(const std::vector<int>& copies) const {
  double total = 0;
  for (const Loop& loop : loops_) {
    double arithmetic = 0;
    double memory = 0;
    double cache = 0;
    for (const Group& group : loop.groups) {
      if (group.axes == 0 && loop.axes.empty()) continue;
      arithmetic += group.arithmetic * copies_of(group.axes, copies);
      memory += group.memory * copies_of(group.axes, copies);
      cache += group.cache * copies_of(group.axes, copies);
    }

    // The ports never overlap perfectly, and each trip has its branch.
    total += loop.trips * (std::max({arithmetic, memory, cache, loop.latency}) +
                           0.2 * std::min(arithmetic, memory) + 0.25);
  }
  return total;
}

bool CostModel::fits(const Blocking& blocking, const std::vector<int>& copies) const {
  double instructions = 0;
  double single = 0;
  for (const Loop& loop : loops_) {
    double registers = 0;

    for (const Group& group : loop.groups) {
      registers += group.accumulators * copies_of(group.axes, copies);
      instructions += group.instructions * copies_of(group.axes, copies);
      single += group.instructions;
    }
    // With few registers, the totals of whole blocks of dots are better kept in memory, and pass through one.
    if (loop.has_dots && loop.parent > 0 && target_.vector_registers <= 16) {
      ++registers;
    } else {
      for (const Group& group : loops_[loop.parent].groups)
        registers += group.accumulators * copies_of(group.axes, copies);
    }
    if (loop.parent > 0) registers += 2;  // what the outer term needs
    // A row of vector operands stays in registers, with a broadcast operand and a temporary; LLVM spills
    // without it.
    const bool has_rows = std::ranges::any_of(blocking.copies, [&](const auto& each) {
      return each.first != blocking.vector_axis && each.second > 1;
    });
    double row = has_rows && blocking.vector_axis ? blocking.copies_along(blocking.vector_axis) : 1;
    const auto rows = std::ranges::find(stage_.axes, blocking.row_axis, &Axis::symbol) - stage_.axes.begin();
    for (const Group& group : loop.groups) {
      if (blocking.row_axis && group.memory > 0 && (group.axes >> rows & 1) == 0)
        row = std::max(row, copies_of(group.axes, copies));
    }
    if (registers > 0 && registers + row + 2 > target_.vector_registers) return false;
  }
  return instructions <= std::max<double>(most_instructions, single);
}

double CostModel::cycles(const Blocking& blocking) const {
  std::vector<int> copies;
  for (const Axis& axis : stage_.axes) copies.push_back(blocking.copies_along(axis.symbol));
  const bool chosen = blocking.row_axis || blocking.copies_along(blocking.vector_axis) > 1;
  const auto is_idle = [&](const Axis& axis) {
    return axis.symbol == blocking.row_axis && estimate(axis.extent) < 2;
  };
  if (std::ranges::any_of(stage_.axes, is_idle)) return INFINITY;
  if (chosen && (loops_.size() > 1 || loops_[0].latency > 0) && !fits(blocking, copies)) return INFINITY;

  // Whole tiles, and what is left at the end of each axis.
  const std::function<double(std::size_t)> from_axis = [&](std::size_t position) -> double {
    if (position == copies.size()) return tile_cycles(copies);
    const Axis& axis = stage_.axes[position];
    const int step = blocking.step_along(axis.symbol);
    const double extent = std::max(estimate(axis.extent), 1.0);
    // A run-time size leaves any remainder, unless it is known to be small.
    const double rest = axis.extent.is_constant() || extent < 2 * step ? std::fmod(extent, step) : 0;
    double total = extent > rest ? (extent - rest) / step * from_axis(position + 1) : 0;
    if (rest == 0) return total;
    const int whole = copies[position];
    const int lanes = step / whole;
    copies[position] = static_cast<int>(std::ceil(rest / lanes));
    const double masking = std::fmod(rest, lanes) > 0 ? 1.06 : 1;
    total += from_axis(position + 1) * masking;
    copies[position] = whole;
    return total;
  };
  // A task that takes part of each of a strip's rows leaves gaps in its stream.
  const double gaps = blocking.step_along(blocking.vector_axis) < streamed_width_ ? 1.25 : 1;
  // Each tile would decode it again, where another choice of vectors reads a copy that was packed once.
  return (packing_cycles_ + from_axis(0)) * gaps * (repacks_constant_ ? 1.25 : 1);
}

}  // namespace tenweld::compiler
