#include "compiler/multi_expr.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "compiler/constants.h"
#include "compiler/measure.h"
#include "compiler/producers.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Stage;
using Kind = ir::ExprNode::Kind;

constexpr int most_operations = 600;
constexpr double cheap_operand = 2;
constexpr double costly_scalar = 30;
constexpr double long_run = 256;

// In instructions for each vector. A large array goes beyond the nearer caches.
double cost_of_storing(const ir::Array& array) { return estimate(array.bytes()) > 1 << 19 ? 8 : 5; }

// A stage that keeps its array, and takes in others.
struct Root {
  Stage* stage;
  std::vector<Axis> axes;  // with those of its reductions
  int operations = 0;
  bool constant = false;
  std::set<Expr> loads;
  std::map<Expr, Expr> inlined;  // by load
};

struct Use {
  Root* root;
  Expr load;
  bool reduced;  // lies inside a reduction
};

// What evaluating an array's elements takes, if all pointwise stages before it are inlined.
struct Cone {
  double cost = 0;
  bool computed = false;  // reads an array that a stage must write
  bool guarded = false;
};

// As a scan or a scatter of one long row is.
bool is_serial(const Stage& stage) {
  std::vector<Axis> apart = stage.axes;
  return std::erase_if(apart, [](const Axis& axis) { return axis.ordered; }) > 0 &&
         volume(apart) < short_extent;
}

void expand_short_reductions(Stage& stage) {
  ir::Rewriter expand([](Expr node, ir::Rewriter&) -> Expr {
    if (!node->is(Kind::reduce) || ir::finds_position(node->combiner)) return nullptr;
    if (!is_short(product(extents_of(node->axes)))) return nullptr;
    std::vector<Expr> terms = node->operands;
    for (const Axis& axis : node->axes) {
      std::vector<Expr> expanded;
      for (const Expr term : terms) {
        for (int at = 0; at < axis.extent.constant(); ++at)
          expanded.push_back(substitute(term, {{axis.symbol, at}}));
      }
      terms = std::move(expanded);
    }
    return ir::reduce(node->combiner, {}, std::move(terms));
  });
  stage.rewrite_values(expand);
}

class Inliner {
 public:
  explicit Inliner(ir::Program& program)
      : program_(program),
        producers_(inlinable_producers(program)),
        uses_(program.arrays.size()),
        cones_(program.arrays.size()),
        constants_(find_constants(program)) {}

  void run() {
    for (ir::Kernel& kernel : program_.kernels) {
      expand_short_reductions(kernel.stages[0]);
      measure_cone(kernel.stages[0]);
    }
    std::vector<bool> absorbed(program_.arrays.size());
    // Consumers first, so that a stage knows all the places where it would be evaluated.
    for (ir::Kernel& kernel : program_.kernels | std::views::reverse) {
      Stage& stage = kernel.stages[0];
      const int array = stage.stores[0].place->array();
      const bool candidate = producers_[array] != nullptr && !uses_[array].empty() &&
                             program_.arrays[array].storage == ir::Storage::temporary;
      const std::string refusal = candidate ? reason_to_store(array) : "";
      absorbed[array] = candidate && refusal.empty();
      if (absorbed[array]) {
        absorb(array);
        continue;
      }
      if (candidate && !stage.stores[0].value->reduces) {
        kernel.notes.push_back(fmt::format("{} is not inlined: {}", stage.ops[0], refusal));
      }
      Root& root = roots_.emplace_back(
          Root{.stage = &stage, .axes = all_axes(stage), .constant = constants_[array].derived});
      add_uses(root, stage.values(), false);
    }
    for (Root& root : roots_) {
      ir::Rewriter expand([&](Expr node, ir::Rewriter& rewriter) -> Expr {
        const auto found = root.inlined.find(node);
        return found != root.inlined.end() ? rewriter(found->second) : nullptr;
      });
      root.stage->rewrite_values(expand);
    }
    std::erase_if(program_.kernels, [&](const ir::Kernel& kernel) {
      return absorbed[kernel.stages[0].stores[0].place->array()];
    });
  }

 private:
  void measure_cone(const Stage& stage) {
    const int array = stage.stores[0].place->array();
    if (producers_[array] == nullptr || stage.stores[0].value->reduces ||
        program_.arrays[array].storage == ir::Storage::output) {
      cones_[array] = {.computed = true};
      return;
    }
    Cone cone{.cost = -1};  // it would be loaded anyway
    // Long rows are mostly interior, where guards cost nothing.
    const bool has_long_rows = !stage.axes.empty() && estimate(stage.axes.back().extent) >= 256;
    for (const Expr node : stage.nodes()) {
      cone.guarded |= node->is(Kind::guard);
      // What is broadcast is mostly hoisted, or stored in its turn.
      const bool is_broadcast = footprint(node, stage.axes) * 4 * short_extent <= volume(stage.axes);
      if (node->is(Kind::guard) && has_long_rows) {
        cone.cost += 0.25;
      } else {
        cone.cost += is_broadcast ? std::min(cost_of(node), 1) / 4.0 : cost_of(node);
      }
      if (!node->is(Kind::load)) continue;
      const Cone& inner = cones_[node->array()];
      cone = {std::min(cone.cost + (is_broadcast ? 0 : inner.cost), 1e6), cone.computed || inner.computed,
              cone.guarded || inner.guarded};
    }
    cone.cost = std::max(cone.cost, 0.0);
    cones_[array] = cone;
  }

  void add_uses(Root& root, std::span<const Expr> values, bool reduced) {
    for (const Expr node : nodes_of(values, [](Expr part) { return !part->is(Kind::reduce); })) {
      if (node->is(Kind::reduce)) add_uses(root, node->operands, true);
      if (!node->is(Kind::load)) {
        root.operations += cost_of(node) > 0 ? 1 : 0;
      } else if (root.loads.insert(node).second) {
        uses_[node->array()].push_back({&root, node, reduced});
      }
    }
  }

  // A piece of a concatenation is evaluated only along its own part of the axis.
  [[nodiscard]] double steps_along(Expr load, const Axis& axis) const {
    double steps = estimate(axis.extent);
    for (std::size_t at = 0; at < load->indices.size(); ++at) {
      if ((load->indices[at] - ir::Index(axis.symbol)).is_constant())
        steps = std::min(steps, estimate(program_.arrays[load->array()].shape[at]));
    }
    return steps;
  }

  // Copies of an unrolled loop share what doesn't depend on it.
  [[nodiscard]] double evaluations(const Use& use) const {
    double count = 1;
    bool holds_the_load = false;  // it is hoisted out of the inner reductions that it doesn't depend on
    for (const Axis& axis : use.root->axes | std::views::reverse) {
      const bool in_reduction = use.root->stage->find_axis(axis.symbol) == nullptr;
      const bool varies = use.load->depends_on(axis.symbol);
      holds_the_load |= varies;
      const bool repeats = !is_short(axis.extent) && ((use.reduced && holds_the_load) || !in_reduction);
      if (repeats || varies) count *= std::max(steps_along(use.load, axis), 1.0);
    }
    return count;
  }

  // Whether a division makes nearby points read the same element. Unrolled over its period, they share it.
  static bool repeats_within_a_tile(const Use& use) {
    const auto is_short_period = [](const ir::Index& period) {
      return period.is_constant() && period.constant() <= 32;
    };
    return !use.reduced && std::ranges::any_of(use.load->indices, [&](const ir::Index& index) {
      return std::ranges::any_of(use.root->axes, [&](const Axis& axis) {
        return std::ranges::any_of(periods_along(index, axis.symbol), is_short_period);
      });
    });
  }

  // Empty if the array should be inlined.
  std::string reason_to_store(int array) {
    const Stage& stage = *producers_[array];
    const Expr value = stage.stores[0].value;
    const std::vector<Use>& uses = uses_[array];
    const Cone& cone = cones_[array];
    const int size = static_cast<int>(nodes_of(value).size());

    double evaluated = 0;
    for (const Use& use : uses) {
      evaluated += evaluations(use);
      const auto copies = std::ranges::count(uses | std::views::take(most_operations), use.root, &Use::root);
      if (cone.guarded && use.reduced && evaluations(use) > 2 * volume(stage.axes))
        return "a reduction would test its edges for each term";
      if (use.root->operations + size * copies > most_operations) return "its consumer is large already";
      if (has_tangled_indices(use.load)) return "its consumer's indices are too complex";
      if (constants_[array].worth_storing && !use.root->constant && (cone.cost > 0 || cone.computed))
        return "it is a constant, computed once";
      if (cone.cost > cost_of_storing(program_.arrays[array]) && volume(stage.axes) >= long_run &&
          is_serial(*use.root->stage))
        return "its consumer takes one element at a time";
      if (use.root->stage->kind == Stage::Kind::update && reads_old_value(array, *use.root->stage)) {
        return "it reads the array that its consumer overwrites";
      }
    }
    const double repeats = evaluated / volume(stage.axes) - 1;
    if (value->reduces) {
      // The inner sum of a block-quantised product stays in registers.
      const bool nests =
          repeats < 0.01 && uses.size() == 1 && uses[0].reduced && ir::is_integer(value->dtype) &&
          std::ranges::any_of(
              reductions_of(stage), [](Expr sum) { return sum->operands[0]->is(ir::Op::multiply); });
      return nests ? "" : "it is a reduction";
    }
    const auto is_elsewhere = [&](const Use& use) { return use.root != uses[0].root; };
    if (stage.axes.empty() && cone.cost > costly_scalar && std::ranges::any_of(uses, is_elsewhere))
      return "several kernels use it";
    // What depends on no axis leaves the loops.
    if (repeats < 0.01 || stage.axes.empty() ||
        cone.cost * repeats <= cost_of_storing(program_.arrays[array]))
      return "";
    if (uses.size() == 1 && repeats < short_extent && repeats_within_a_tile(uses[0])) return "";
    // A reduction evaluates a reused operand into a panel, once for many uses.
    const bool packs = uses.size() == 1 && uses[0].reduced && !cone.computed && !cone.guarded &&
                       (cone.cost <= cheap_operand || constants_[array].derived);
    return packs ? "" : fmt::format("each element would be computed {:.3g} times", repeats + 1);
  }

  // Looks through what might still be inlined, up to a limit, so that the update can happen in place.
  bool reads_old_value(int array, const Stage& update) const {
    const int old = program_.arrays[update.stores[0].place->array()].updates;
    std::vector<int> reached{array};
    for (std::size_t next = 0; next < reached.size(); ++next) {
      if (reached.size() > most_operations) return true;
      const Stage* producer = producers_[reached[next]];
      if (producer == nullptr || producer->stores[0].value->reduces) continue;
      for (const Expr load : producer->loads()) {
        if (load->array() == old) return true;
        if (!std::ranges::contains(reached, load->array())) reached.push_back(load->array());
      }
    }
    return false;
  }

  void absorb(int array) {
    const Stage& stage = *producers_[array];
    for (const Use& use : uses_[array]) {
      const Expr value = value_at(stage, use.load);
      use.root->inlined.emplace(use.load, value);
      for (const Expr node : nodes_of(stage.stores[0].value)) {
        use.root->axes.insert(use.root->axes.end(), node->axes.begin(), node->axes.end());
      }
      add_uses(*use.root, {&value, 1}, use.reduced);
      merge_op_names(use.root->stage->ops, stage.ops);
    }
  }

  ir::Program& program_;
  std::vector<Stage*> producers_;
  std::vector<std::vector<Use>> uses_;
  std::vector<Cone> cones_;
  std::vector<Constancy> constants_;
  std::deque<Root> roots_;
};

}  // namespace

void multi_expr(ir::Program& program) { Inliner(program).run(); }

}  // namespace tenweld::compiler
