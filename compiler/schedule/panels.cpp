#include "compiler/schedule/panels.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "compiler/measure.h"
#include "compiler/schedule/access.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using Kind = ir::ExprNode::Kind;

// Uses of each element that repay storing it.
constexpr double reuse_to_evaluate = 12;
constexpr double reuse_to_copy = 40;
// A transposed operand with no reuse must not take more scratch than this for each row.
constexpr double longest_staged_row = 1 << 16;

class PanelFinder {
 public:
  PanelFinder(const Machine& machine, const ir::Stage& stage, const ir::Symbol& vector_axis, int lanes)
      : machine_(machine),
        stage_(stage),
        axes_(all_axes(stage)),
        reduced_(axes_.begin() + std::ssize(stage.axes), axes_.end()),
        vector_axis_(vector_axis),
        lanes_(lanes) {}

  std::vector<Panel> find() && {
    for (const Expr value : stage_.values()) visit(value, false);
    return std::move(panels_);
  }

 private:
  void visit(Expr node, bool only_constants) {
    if (!node->reads || !seen_.insert(node).second) return;
    if (is_worth_preparing(node)) {
      panels_.push_back({node, true});
      return;
    }
    const bool packs = !only_constants && !node->reduces && is_worth_packing(node);
    if (packs) panels_.push_back({node});
    // What a guard holds may be out of range.
    if (node->is(Kind::guard)) return;
    for (const Expr part : parts(node)) visit(part, only_constants || packs);
  }

  [[nodiscard]] bool in_vectors(Expr node) const { return vector_axis_ && node->depends_on(vector_axis_); }

  [[nodiscard]] bool is_reduced(Expr node) const {
    return std::ranges::any_of(reduced_, [&](const Axis& axis) { return node->depends_on(axis.symbol); });
  }

  [[nodiscard]] bool is_worth_preparing(Expr node) const {
    if (!machine_.packs_constants || node->reduces || !in_vectors(node) || !is_reduced(node) ||
        !is_constant(machine_.arrays, node))
      return false;
    std::size_t known_axes = 0;
    for (const Axis& axis : axes_)
      known_axes += node->depends_on(axis.symbol) && axis.extent.is_constant() ? 1 : 0;
    double stored_bytes = 0;
    for (const Expr load : nodes_of(node)) {
      if (!load->is(Kind::load)) continue;
      stored_bytes +=
          std::min(footprint(load, axes_), estimate(product(machine_.arrays[load->array()].shape))) *
          size_of(load->dtype);
    }
    if (known_axes != node->free.size() || footprint(node, axes_) * size_of(node->dtype) > stored_bytes)
      return false;
    return !node->is(Kind::load) || lane_stride(node, vector_axis_, lanes_) != 1 ||
           stage_.find_axis(vector_axis_)->extent.constant() >
               prepared_width(machine_.target, stage_, lanes_);
  }

  // A few instructions hide behind the multiplies. With a run-time number of rows there may be just one, and
  // a panel would then only slow the constant's stream.
  [[nodiscard]] bool is_better_decoded_in_registers(Expr node) const {
    const auto may_be_few = [&](const Axis& axis) {
      return !node->depends_on(axis.symbol) && !axis.extent.is_constant();
    };
    if (!in_vectors(node) || !is_constant(machine_.arrays, node)) return false;
    int cost = 0;
    for (const Expr part : ir::nodes_of({&node, 1}, [&](Expr each) { return !is_worth_preparing(each); })) {
      if (!in_vectors(part) || is_worth_preparing(part)) continue;
      cost += !part->is(Kind::load)                          ? cost_of(part)
              : lane_stride(part, vector_axis_, lanes_) == 1 ? 0
                                                             : lanes_;
    }
    return cost <= (std::ranges::any_of(stage_.axes, may_be_few) ? 10 : 4);
  }

  // Whether consecutive terms lie so far apart that they crowd a few cache sets, or defeat the prefetcher.
  [[nodiscard]] bool is_scattered(Expr load) const {
    if (std::ranges::count_if(reduced_, [&](const Axis& axis) { return load->depends_on(axis.symbol); }) != 1)
      return false;
    const Axis& axis =
        *std::ranges::find_if(reduced_, [&](const Axis& each) { return load->depends_on(each.symbol); });
    const double bytes =
        std::abs(estimate(stride_along(load->indices[0], axis.symbol).value_or(0))) * size_of(load->dtype);
    const double span = bytes * estimate(axis.extent);
    // Scalars take one line for each term, which the second cache supplies in time.
    const bool is_near = !in_vectors(load) && std::fmod(bytes, 512) != 0 &&
                         span < static_cast<double>(machine_.target.l2_bytes) / 2;
    return !is_near && bytes >= (in_vectors(load) ? 512 : 64) &&
           span > static_cast<double>(machine_.target.l1_bytes);
  }

  [[nodiscard]] bool is_worth_packing(Expr node) const {
    const bool is_load = node->is(Kind::load);
    if (is_load && in_vectors(node) && footprint(node, reduced_) <= longest_staged_row &&
        transposable_axis(node, vector_axis_, axes_) != nullptr) {
      return true;
    }
    if (!is_reduced(node)) return false;
    double reuse = volume(stage_.axes) / footprint(node, stage_.axes);
    if (!is_load)
      return !is_better_decoded_in_registers(node) &&
             reuse >= reuse_to_evaluate * (vector_axis_ && !in_vectors(node) ? lanes_ / 2.0 : 1);
    if (in_vectors(node) && lane_stride(node, vector_axis_, lanes_) != 1) return reuse >= short_extent;
    if (!vector_axis_) return reuse >= short_extent && lane_stride(node, reduced_.back().symbol, lanes_) != 1;
    return reuse >= reuse_to_copy && is_scattered(node);
  }

  const Machine& machine_;
  const ir::Stage& stage_;
  std::vector<Axis> axes_, reduced_;
  ir::Symbol vector_axis_;
  int lanes_;
  std::unordered_set<Expr> seen_;
  std::vector<Panel> panels_;
};

}  // namespace

std::vector<Panel> find_panels(const Machine& machine, const ir::Stage& stage, const ir::Symbol& vector_axis,
                               int lanes) {
  return PanelFinder(machine, stage, vector_axis, lanes).find();
}

bool is_streamed(const ir::Target& target, const ir::Stage& stage, Expr operand) {
  return footprint(operand, stage.axes) == volume(stage.axes) &&
         footprint(operand, all_axes(stage)) * size_of(operand->dtype) > static_cast<double>(target.l1_bytes);
}

bool is_transposed_store(const ir::Stage& stage, const ir::Store& store, const ir::Symbol& vector_axis) {
  return vector_axis && store.combiner == ir::Combiner::replace &&
         transposable_axis(store.place, vector_axis, stage.axes) != nullptr;
}

int prepared_width(const ir::Target& target, const ir::Stage& stage, int lanes) {
  const bool nests =
      std::ranges::any_of(reductions_of(stage), [](Expr sum) { return sum->operands[0]->reduces; });
  return lanes * std::max(2, target.vector_registers / (nests ? 16 : 8));
}

Index strip_offset(const std::vector<Axis>& axes, const ir::Symbol& across, const Index& width,
                   ir::Shape& shape) {
  std::vector<Index> at;
  shape.clear();
  for (const Axis& axis : axes) {
    const bool is_cut = axis.symbol == across;
    at.push_back(is_cut ? floor_div(Index(across), width) : Index(axis.symbol));
    shape.push_back(is_cut ? ceil_div(axis.extent, width) : axis.extent);
  }
  at.push_back(mod(Index(across), width));
  shape.push_back(width);
  return ir::flat_index(at, shape);
}

}  // namespace tenweld::compiler
