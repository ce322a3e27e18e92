#include "compiler/schedule/blocking.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <ranges>
#include <unordered_set>

#include "compiler/measure.h"
#include "compiler/schedule/access.h"
#include "compiler/schedule/cost_model.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Stage;
using Kind = ir::ExprNode::Kind;
using Vectors = Blocking::Vectors;

constexpr int most_lanes = 64;
constexpr int most_interleaved = 520;  // instructions

// As the edge of a piece or of padding does.
bool cuts(Expr node, const ir::Symbol& axis) {
  return node->is(Kind::guard) && mentions(node->indices[0], axis);
}

int lanes_for_extent(int lanes, const ir::Index& extent) {
  const std::int64_t longest = std::clamp<std::int64_t>(extent.interval().high, 1, lanes);
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(longest)));
}

// One register of the element size that does most of the work. Wider types take up to four.
int lanes_for(const ir::Target& target, const std::vector<Expr>& nodes, const std::vector<Axis>& axes,
              const Axis& along) {
  std::array<double, 9> work{};
  int widest = 1;
  for (const Expr node : nodes) {
    if (!node->depends_on(along.symbol) || node->is(Kind::condition)) continue;
    const Expr term = node->is(Kind::reduce) ? node->operands[0] : node;
    const auto is_summed_narrow = [&](Expr sum) {
      return sum->is(Kind::reduce) && sum->operands[0] == term && narrow_total(sum->combiner, term);
    };
    if (term->is(ir::Op::cast) && std::ranges::any_of(nodes, is_summed_narrow)) continue;
    const bool compares = node->is(Kind::apply) && node->dtype == ir::DType::boolean;
    const int size = size_of(compares ? node->operands[0]->dtype : node->dtype);
    work[size] += (cost_of(node) + 0.1) * footprint(node, axes) * (node->is(Kind::load) ? 0.5 : 1);
    widest = std::max(widest, size);
  }
  int size = 1;
  for (const int wider : {2, 4, 8}) size = work[wider] >= work[size] * 0.99 && work[wider] > 0 ? wider : size;
  return lanes_for_extent(target.vector_bytes / std::max(size, widest / 4), along.extent);
}

std::optional<Blocking> as_transposing_copy(const ir::Target& target, const Stage& stage) {
  const ir::Store& store = stage.stores[0];
  if (stage.stores.size() != 1 || !store.value->is(Kind::load) || store.combiner != ir::Combiner::replace ||
      !store.place->positions.empty()) {
    return std::nullopt;
  }
  for (int lanes = std::min(16, std::max(4, target.vector_bytes / size_of(store.value->dtype))); lanes >= 4;
       lanes /= 2) {
    for (const Axis& axis : stage.axes) {
      const Axis* other = transposable_axis(store.value, axis.symbol, stage.axes);
      if (other == nullptr || estimate(axis.extent) < lanes / 2.0 || is_pinned(axis, stage.axes) ||
          lane_stride(store.place, axis.symbol, lanes) != 1 ||
          lane_stride(store.value, other->symbol, lanes) != 1 ||
          !lane_stride(store.place, other->symbol, lanes) || !lane_stride(store.value, axis.symbol, lanes)) {
        continue;
      }
      const auto is_fixed = [&](Expr access, const ir::Symbol& along) {
        const ir::Index stride = *lane_stride(access, along, lanes);
        return !mentions(stride, axis.symbol) && !mentions(stride, other->symbol);
      };
      if (!is_fixed(store.place, other->symbol) || !is_fixed(store.value, axis.symbol)) continue;
      return Blocking{.vectors = Vectors::transposing,
                      .vector_axis = axis.symbol,
                      .row_axis = other->symbol,
                      .lanes = lanes,
                      .cycles = volume(stage.axes) / lanes * 3};
    }
  }
  return std::nullopt;
}

class Search {
 public:
  Search(const Machine& machine, const Stage& stage, bool may_pack)
      : machine_(machine),
        stage_(stage),
        may_pack_(may_pack),
        nodes_(stage.nodes()),
        axes_(all_axes(stage)),
        accumulates_(std::ranges::any_of(nodes_, &ir::ExprNode::reduces)),
        contracts_(is_contraction(stage)) {
    for (const ir::Store& store : stage.stores) nodes_.push_back(store.place);
    for (const Axis& axis : stage.axes) {
      if (!axis.ordered && axis.extent != 1 && !is_pinned(axis, axes_)) free_axes_.push_back(axis);
    }
  }

  Blocking run() {
    best_.cycles = INFINITY;
    for (const Axis& axis : free_axes_ | std::views::reverse) {
      if (is_in_crumbs(axis)) continue;
      try_tiles({.vectors = Vectors::along_axis,
                 .vector_axis = axis.symbol,
                 .lanes = lanes_for(machine_.target, nodes_, axes_, axis)});
    }
    try_vectors_along_scan();
    int lanes = 1;
    for (const Expr node : nodes_) {
      if (node->is(Kind::reduce) && !is_in_crumbs(node->axes.back()))
        lanes = std::max(lanes, lanes_for(machine_.target, nodes_, axes_, node->axes.back()));
    }
    // A wider value is several accumulators.
    const int least =
        longest_reduction() >= 8.0 * lanes * interleaving() && vector_cost() >= 12 ? interleaving() : 1;
    for (int width = least; lanes > 1 && width <= 4 && width * lanes <= most_lanes; width *= 2) {
      if (width > 1 &&
          (longest_reduction() < 4.0 * width * lanes || width * vector_cost() > most_interleaved))
        break;
      try_tiles({.vectors = Vectors::along_reduction, .lanes = width * lanes});
    }
    try_tiles({});
    if (best_.vectors == Vectors::along_axis && !stage_.find_axis(best_.vector_axis)->ordered)
      interleave(best_);
    best_.unrolled = unrolling();
    return best_;
  }

 private:
  // As a stack of many numbers is. A vector would mask each piece, in code that takes long to compile.
  [[nodiscard]] bool is_in_crumbs(const Axis& axis) const {
    constexpr int many_pieces = 16;
    std::unordered_set<std::uint64_t> edges;
    for (const Expr node : nodes_) {
      if (cuts(node, axis.symbol)) edges.insert(node->indices[0].hash());
    }
    const auto pieces = std::ssize(edges);
    return pieces > many_pieces && estimate(axis.extent) < static_cast<double>(pieces * short_extent);
  }

  // It joins terms in another order. Where that would round differently, a rising total might dip.
  void try_vectors_along_scan() {
    const auto scan = std::ranges::find(nodes_, Kind::scan, &ir::ExprNode::kind);
    if (scan == nodes_.end()) return;
    const Expr term = (*scan)->operands[0];
    const bool is_widened = term->is(ir::Op::cast) && term->operands[0]->dtype == ir::DType::f32 &&
                            (*scan)->combiner == ir::Combiner::sum;
    if (is_float(term->dtype) && (*scan)->combiner < ir::Combiner::max && !is_widened) return;
    const Axis& axis = *std::ranges::find(stage_.axes, true, &Axis::ordered);
    if (is_in_crumbs(axis)) return;
    const Blocking blocking{
        .vectors = Vectors::along_axis,
        .vector_axis = axis.symbol,
        .lanes = lanes_for_extent(machine_.target.vector_bytes / size_of(term->dtype), axis.extent)};
    // Its one loop finds a mask for every vector.
    offer(CostModel(machine_, stage_, blocking, false), blocking,
          mod(axis.extent, blocking.lanes) == 0 ? 1 : 1.4);
  }

  [[nodiscard]] int vector_cost() const {
    const double most = footprint(
        *std::ranges::max_element(nodes_, {}, [&](Expr node) { return footprint(node, axes_); }), axes_);
    int cost = 0;
    for (const Expr node : nodes_) cost += footprint(node, axes_) * short_extent >= most ? cost_of(node) : 0;
    return cost;
  }

  // A trip of bare multiplies is so short that its counters and branch show, above all on a shared core.
  [[nodiscard]] int unrolling() const {
    const double work_that_repays_the_code = 32 * static_cast<double>(machine_.target.l1_bytes);
    // With more than one instruction for each total, two trips at once would run out of registers.
    const auto is_shared = [&](Expr factor) {
      return !factor->depends_on(best_.row_axis) || !factor->depends_on(best_.vector_axis);
    };
    const auto is_bare = [&](Expr sum) {
      const Expr term = sum->operands[0];
      return !term->reduces && sum->combiner == ir::Combiner::sum && term->is(ir::Op::multiply) &&
             is_float(term->dtype) && std::ranges::all_of(term->operands, is_shared);
    };
    // A trip that fills 32 registers is twice as long already.
    const bool is_tiled = machine_.target.vector_registers <= 16 && contracts_ && best_.row_axis &&
                          best_.copies_along(best_.vector_axis) > 1;
    return is_tiled && volume(axes_) >= work_that_repays_the_code &&
                   std::ranges::all_of(reductions_of(stage_), is_bare)
               ? 2
               : 1;
  }

  // How many vectors are worth having in flight at once, for the code that they take.
  [[nodiscard]] int interleaving() const {
    constexpr double least_work = 1 << 14;
    const int cost = vector_cost();
    if (volume(axes_) * cost < least_work * 8) return 1;
    return cost * 2 > most_interleaved ? 1 : cost * 8 > most_interleaved || cost < 12 ? 2 : 4;
  }

  void interleave(Blocking& blocking) const {
    const ir::Symbol& axis = blocking.vector_axis;
    if (blocking.row_axis || (accumulates_ && vector_cost() < 12)) return;
    const auto has_guard = [](Expr node) { return node->is(Kind::guard); };
    // A tile at an edge takes the slow path for all its vectors.
    const int tiles_in_a_row = std::ranges::any_of(nodes_, has_guard) ? 32 : 6;
    const ir::Index& extent = stage_.find_axis(axis)->extent;
    int others = 1;
    for (const auto& [symbol, count] : blocking.copies) others *= symbol == axis ? 1 : count;
    if (accumulates_ && others > 1) return;
    for (int width = interleaving() / (others > 2 ? 2 : 1); width > 1; width /= 2) {
      const int lanes = width * blocking.lanes;
      const auto stays_simple = [&](Expr node) {
        if (std::ranges::any_of(node->indices,
                                [&](const ir::Index& index) { return !periods_along(index, axis).empty(); }))
          return false;
        const auto stride = node->is(Kind::load) ? lane_stride(node, axis, lanes) : 0;
        return stride && (*stride == 0 || *stride == 1 || is_shuffled(*stride) ||
                          (may_pack_ && transposable_axis(node, axis, axes_) != nullptr));
      };
      const bool fills =
          estimate(extent) >= tiles_in_a_row * lanes || (tiles_in_a_row < 32 && mod(extent, lanes) == 0);
      if (lanes > most_lanes || !fills || !std::ranges::all_of(nodes_, stays_simple)) continue;
      blocking.interleaved = width;
      int& copies = std::ranges::find(blocking.copies, axis, &std::pair<ir::Symbol, int>::first)->second;
      copies = copies % width == 0 ? copies : width;
      return;
    }
  }

  // Enough vectors that a remainder along the axis is a constant in each.
  [[nodiscard]] int vectors_in_a_period(const Blocking& blocking) const {
    constexpr std::int64_t most = 4;
    std::int64_t period = blocking.lanes;
    for (const Expr node : nodes_) {
      for (const ir::Index& index : node->indices) {
        for (const ir::Index& each : periods_along(index, blocking.vector_axis)) {
          if (each.is_constant() && most * blocking.lanes % each.constant() == 0)
            period = std::max(period, each.constant());
        }
      }
    }
    return static_cast<int>(period / blocking.lanes);
  }

  // Written out whole, a short row of pieces or padding has constant masks.
  [[nodiscard]] int vectors_in_a_guarded_row(const Blocking& blocking) const {
    constexpr std::int64_t most = 6;
    const ir::Index vectors = ceil_div(stage_.find_axis(blocking.vector_axis)->extent, blocking.lanes);
    const auto cuts_row = [&](Expr node) { return cuts(node, blocking.vector_axis); };
    const bool is_small =
        vectors.is_constant() && vectors.constant() <= most && vectors.constant() * vector_cost() <= 200;
    return is_small && std::ranges::any_of(nodes_, cuts_row) ? static_cast<int>(vectors.constant()) : 1;
  }

  void unroll_short_axes(Blocking& blocking) const {
    constexpr std::int64_t most_nodes = 1000;
    // The few chunks of a scatter are its only tasks.
    if (stage_.kind == Stage::Kind::update && free_axes_.size() == 1) return;
    std::int64_t nodes = std::ssize(nodes_);
    for (auto axis = free_axes_.rbegin(); axis != free_axes_.rend(); ++axis) {
      if (axis->symbol == blocking.vector_axis || !is_short(axis->extent)) continue;
      const bool shares = std::ranges::any_of(nodes_, [&](Expr node) {
        return !node->depends_on(axis->symbol) && cost_of(node) > 0 && !node->is(Kind::load) &&
               node->reads == reads() && footprint(node, axes_) > short_extent;
      });
      const bool innermost = axis == free_axes_.rbegin();
      // Unrolled, a stack's axis takes its branches out of the inner loop.
      const bool picks_piece =
          std::ranges::any_of(nodes_, [&](Expr node) { return cuts(node, axis->symbol); });
      if ((!shares && !innermost) || nodes * axis->extent.constant() > most_nodes ||
          (blocking.copies.size() >= 2 && !picks_piece))
        continue;
      nodes *= axis->extent.constant();
      blocking.copies.emplace_back(axis->symbol, axis->extent.constant());
    }
  }

  [[nodiscard]] bool reads() const { return stage_.stores[0].value->reads; }

  void try_tiles(const Blocking& plain) {
    const CostModel model(machine_, stage_, plain, may_pack_);
    Blocking unrolled = plain;
    unroll_short_axes(unrolled);
    try_tiles(model, unrolled);
    // Their copies may take the registers of a better tile.
    if (contracts_ && !unrolled.copies.empty()) try_tiles(model, plain);
  }

  void try_tiles(const CostModel& model, Blocking base) {
    if (!accumulates_) {
      if (base.vector_axis)
        base.copies.emplace_back(base.vector_axis,
                                 std::max(vectors_in_a_period(base), vectors_in_a_guarded_row(base)));
      return offer(model, base, 1);
    }
    for (const int vectors : {1, 2, 4, 8, 3}) {
      Blocking wide = base;
      if (base.vectors == Vectors::along_axis) {
        if (!may_fill(base.vector_axis, vectors, base.lanes)) continue;
        wide.copies.emplace_back(base.vector_axis, vectors);
      } else if (vectors > 1) {
        return;
      }
      // Three vectors straddle the strips of a packed constant.
      double handicap = vectors != 3 ? 1 : model.reads_packed_constant() ? 1.2 : 1.03;
      // Short reductions need few accumulators, and many would push their tile out of the nearest cache.
      if (!contracts_ && longest_reduction() <= 64) handicap *= 1 + 0.04 * vectors;
      offer(model, wide, handicap);
      for (const Axis& axis : free_axes_ | std::views::reverse) {
        if (axis.symbol == base.vector_axis || base.copies_along(axis.symbol) > 1) continue;
        for (const int rows : {2, 3, 4, 5, 6, 7, 8, 12}) {
          if (!may_fill(axis.symbol, rows, 1)) break;
          if (!contracts_ && !std::has_single_bit(static_cast<unsigned>(rows)) && !is_short(axis.extent))
            continue;
          Blocking tile = wide;
          tile.row_axis = axis.symbol;
          tile.copies.emplace_back(axis.symbol, rows);
          // Before AVX-512, each scalar takes an instruction to broadcast, which a lone vector doesn't repay.
          const bool broadcasts_apart = vectors == 1 && machine_.target.vector_registers <= 16;
          const double crowding =
              base.vector_axis && rows > 6 && (broadcasts_apart || lie_pages_apart(axis)) ? 1.15 : 1;
          // Rows that share nothing only hide latency, and they make tiles coarse.
          offer(model, std::move(tile), handicap * (contracts_ ? crowding : 1 + 0.015 * rows));
        }
      }
    }
  }

  // Such rows of an operand compete for one set of the nearest cache.
  [[nodiscard]] bool lie_pages_apart(const Axis& rows) const {
    return std::ranges::any_of(stage_.loads(), [&](Expr load) {
      const auto stride = stride_along(load->indices[0], rows.symbol);
      return stride && *stride != 0 && footprint(load, stage_.axes) < volume(stage_.axes) &&
             mod(*stride * size_of(load->dtype), 4096) == 0;
    });
  }

  // False if the last of the copies would always be idle.
  [[nodiscard]] bool may_fill(const ir::Symbol& axis, int copies, int lanes) const {
    return stage_.find_axis(axis)->extent.interval().high > (copies - 1) * lanes;
  }

  [[nodiscard]] double longest_reduction() const {
    double longest = 0;
    for (const Expr node : nodes_)
      longest = std::max(longest, node->axes.empty() ? 0 : estimate(node->axes.back().extent));
    return longest;
  }

  // A register tile is the least that a task can be, so a large one may leave threads idle.
  [[nodiscard]] double coarseness(const Blocking& blocking) const {
    constexpr double tasks_for_any_machine = 64;
    constexpr double work_of_a_task = 4096;
    if (machine_.shared.empty()) return 1;
    double tasks = 1;
    for (const Axis& axis : machine_.shared)
      tasks *= std::ceil(std::max(estimate(axis.extent), 1.0) / blocking.step_along(axis.symbol));
    const double wanted = std::min(tasks_for_any_machine, volume(axes_) / work_of_a_task);
    return 1 + 0.04 * std::max(std::log2(wanted / tasks), 0.0);
  }

  void offer(const CostModel& model, Blocking blocking, double handicap) {
    blocking.cycles = model.cycles(blocking) * handicap * coarseness(blocking);
    // More code must earn its compile time.
    if (blocking.cycles < best_.cycles * (contracts_ ? 0.994 : 0.985)) best_ = std::move(blocking);
  }

  const Machine& machine_;
  const Stage& stage_;
  bool may_pack_;
  std::vector<Expr> nodes_;
  std::vector<Axis> axes_, free_axes_;
  bool accumulates_, contracts_;
  Blocking best_;
};

}  // namespace

Blocking choose_blocking(const Machine& machine, const Stage& stage, bool may_pack) {
  if (stage.sorts()) return {};
  if (const auto copy = as_transposing_copy(machine.target, stage)) return *copy;
  return Search(machine, stage, may_pack).run();
}

bool should_spare_divider(const ir::Target& target, const Nest& nest) {
  constexpr int instructions_beside_a_division = 14;
  const Blocking& blocking = nest.blocking;
  if (!target.has_slow_divider || !target.has_fma || blocking.vectors != Vectors::along_axis ||
      !reductions_of(nest.stage).empty() || estimate(*blocking.vector_axis->extent) < 6 * blocking.lanes)
    return false;
  int divisions = 0;
  int others = 0;
  for (const Expr node : nest.stage.nodes()) {
    if (!node->depends_on(blocking.vector_axis) || node->is(Kind::load)) continue;
    if (node->is(ir::Op::divide) || node->is(ir::Op::sqrt)) {
      ++divisions;
    } else {
      others += cost_of(node);
    }
  }
  // Each one keeps three values in registers.
  return divisions <= short_extent && others < divisions * instructions_beside_a_division;
}

std::string describe(const Nest& nest) {
  const Blocking& blocking = nest.blocking;
  std::string text = nest.stage.ops[0] + ": ";
  switch (blocking.vectors) {
    case Vectors::transposing:
      return text + fmt::format("transposes {0} x {0} blocks in registers", blocking.lanes);
    case Vectors::none: text += "scalar"; break;
    case Vectors::along_reduction: text += fmt::format("{} lanes along the reduction", blocking.lanes); break;
    case Vectors::along_axis:
      text += fmt::format("{} x {} lanes along an output axis", blocking.copies_along(blocking.vector_axis),
                          blocking.lanes);
      break;
  }
  if (blocking.row_axis) text += fmt::format(", {} rows at a time", blocking.copies_along(blocking.row_axis));
  return text;
}

}  // namespace tenweld::compiler
