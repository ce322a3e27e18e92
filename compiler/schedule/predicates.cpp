#include "compiler/schedule/predicates.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "compiler/measure.h"
#include "ir/fold.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using ir::Literal;
using ir::Op;
using Kind = ir::ExprNode::Kind;

// A tile array with one axis of its own.
struct Row {
  Axis axis;
  Expr place;
  std::optional<Literal> beyond;  // what it holds past the limit
  bool needed_beyond = false;
};

class Analysis {
 public:
  Analysis(const ir::Program& program, const ir::Kernel& kernel, Index limit, Index extent)
      : program_(program), kernel_(kernel), cutoff_{std::move(limit)}, extent_(std::move(extent)) {}

  Cutoff run(const std::vector<Nest>& nests) && {
    for (const Nest& nest : nests) note_rows(nest.stage);
    for (const Nest& nest : nests | std::views::reverse) find_short_loops(nest.stage);
    // A loop variable that two nests have in common can't be cut in only one.
    if (any_conflict_) cutoff_.axes.clear();
    return std::move(cutoff_);
  }

 private:
  [[nodiscard]] const Row* row_read_along(Expr load, const ir::Symbol& axis) const {
    const auto found = rows_.find(load->array());
    if (found == rows_.end()) return nullptr;
    const Row& row = found->second;
    return substitute(row.place, {{row.axis.symbol, Index(axis)}}) == load ? &row : nullptr;
  }

  // The node's value where the axis is past the limit, if the predicate decides it. Terms that the predicate
  // masks may be skipped, so a zero or a minus infinity that comes from it absorbs whatever it meets.
  std::optional<Literal> value_beyond(Expr node, const ir::Symbol& axis,
                                      std::map<Expr, std::optional<Literal>>& known) const {
    if (!node->depends_on(axis)) return std::nullopt;
    if (const auto found = known.find(node); found != known.end()) return found->second;
    std::optional<Literal> result;
    if (node->is(Kind::condition) && node->indices[0] == cutoff_.limit - 1 - Index(axis))
      result = Literal{node->dtype, 0};
    if (node->is(Kind::condition) && node->indices[0] == Index(axis) - cutoff_.limit)
      result = Literal{node->dtype, 1};
    if (const Row* row = node->is(Kind::load) ? row_read_along(node, axis) : nullptr) result = row->beyond;
    if (node->is(Kind::apply)) {
      std::vector<std::optional<Literal>> operands;
      for (const Expr operand : node->operands) operands.push_back(value_beyond(operand, axis, known));
      result = apply_beyond(node, operands);
    }
    return known[node] = result;
  }

  static std::optional<Literal> apply_beyond(Expr node, const std::vector<std::optional<Literal>>& operands) {
    const auto holds = [&](std::size_t at, double value) {
      return at < operands.size() && operands[at] && operands[at]->as_double() == value;
    };
    const Literal zero{node->dtype, 0};
    switch (node->op) {
      case Op::select: {
        if (!operands[0]) return std::nullopt;
        const std::size_t chosen = operands[0]->bits != 0 ? 1 : 2;
        return node->operands[chosen]->is(Kind::literal) ? node->operands[chosen]->literal()
                                                         : operands[chosen];
      }
      case Op::cast: return operands[0] ? std::optional(operands[0]->cast(node->dtype)) : std::nullopt;
      case Op::bit_and:
      case Op::multiply: return holds(0, 0) || holds(1, 0) ? std::optional(zero) : std::nullopt;
      case Op::divide: return holds(0, 0) ? std::optional(zero) : std::nullopt;
      case Op::exp: return holds(0, -INFINITY) ? std::optional(zero) : std::nullopt;
      case Op::add:
        if (holds(1, -INFINITY)) return operands[1];
        [[fallthrough]];
      case Op::subtract: return holds(0, -INFINITY) ? operands[0] : std::nullopt;
      default: return std::nullopt;
    }
  }

  [[nodiscard]] std::optional<Literal> value_beyond(Expr node, const ir::Symbol& axis) const {
    std::map<Expr, std::optional<Literal>> known;
    return value_beyond(node, axis, known);
  }

  void note_rows(const ir::Stage& stage) {
    const std::vector<Axis> own = private_axes(kernel_, stage);
    if (own.size() != 1 || own[0].extent != extent_ || stage.kind != ir::Stage::Kind::map) return;
    for (const ir::Store& store : stage.stores) {
      if (program_.arrays[store.place->array()].storage != ir::Storage::tile) continue;
      rows_.emplace(store.place->array(), Row{own[0], store.place, value_beyond(store.value, own[0].symbol)});
    }
  }

  void decide(const ir::Symbol& axis, bool cut, std::vector<ir::Symbol>& cut_here) {
    const bool was_cut = std::ranges::contains(cutoff_.axes, axis);
    any_conflict_ |= cut ? uncut_.contains(axis) : was_cut;
    if (!cut) uncut_.insert(axis);
    if (cut) cut_here.push_back(axis);
    if (cut && !was_cut) cutoff_.axes.push_back(axis);
  }

  void find_short_loops(const ir::Stage& stage) {
    std::vector<ir::Symbol> cut_here;
    const auto is_unneeded = [&](const ir::Store& store) {
      const auto row = rows_.find(store.place->array());
      return row != rows_.end() && !row->second.needed_beyond;
    };
    for (const Axis& axis : private_axes(kernel_, stage))
      decide(axis.symbol, std::ranges::all_of(stage.stores, is_unneeded), cut_here);
    for (const Expr node : stage.nodes()) {
      for (const Axis& axis : node->axes) {
        const auto term =
            axis.extent == extent_ ? value_beyond(node->operands[0], axis.symbol) : std::nullopt;
        decide(axis.symbol, term && *term == identity(node->combiner, term->dtype), cut_here);
      }
    }
    for (const Expr load : stage.loads()) {
      const auto row = rows_.find(load->array());
      if (row == rows_.end()) continue;
      row->second.needed_beyond |= std::ranges::none_of(
          cut_here, [&](const ir::Symbol& axis) { return row_read_along(load, axis) != nullptr; });
    }
  }

  const ir::Program& program_;
  const ir::Kernel& kernel_;
  Cutoff cutoff_;
  Index extent_;
  std::map<int, Row> rows_;
  std::set<ir::Symbol> uncut_;
  bool any_conflict_ = false;
};

// Whether the limit grows steadily along each shared axis, and depends on no other loop.
bool is_known_per_tile(const Index& limit, const ir::Kernel& kernel, const std::vector<Axis>& axes) {
  return std::ranges::all_of(axes, [&](const Axis& axis) {
    const auto stride = stride_along(limit, axis.symbol);
    const bool shared = std::ranges::contains(kernel.shared, axis.symbol, &Axis::symbol);
    return stride && stride->is_constant() && (shared ? stride->constant() >= 0 : *stride == 0);
  });
}

}  // namespace

std::optional<Cutoff> find_cutoff(const ir::Program& program, const ir::Kernel& kernel,
                                  const std::vector<Nest>& nests) {
  for (const Nest& nest : nests) {
    const std::vector<Axis> axes = all_axes(nest.stage);
    for (const Expr node : nest.stage.nodes()) {
      if (!node->is(Kind::condition)) continue;
      for (const Axis& axis : axes) {
        const auto stride = stride_along(node->indices[0], axis.symbol);
        if ((stride != 1 && stride != -1) || axis.extent != axis.symbol->extent) continue;
        const Index limit =
            stride == -1 ? node->indices[0] + Index(axis.symbol) + 1 : Index(axis.symbol) - node->indices[0];
        if (!is_known_per_tile(limit, kernel, axes)) continue;
        Cutoff cutoff = Analysis(program, kernel, limit, axis.extent).run(nests);
        if (!cutoff.axes.empty()) return cutoff;
      }
    }
  }
  return std::nullopt;
}

}  // namespace tenweld::compiler
