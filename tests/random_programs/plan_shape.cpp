#include "tests/random_programs/plan_shape.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "ir/loops.h"

namespace tenweld::proof {
namespace {

using Kind = ir::Statement::Kind;

// Follows a kernel's control flow without its data: an index that is read from a tensor counts as 0.
class LoopWalker {
 public:
  LoopWalker(const Program& program, PlanShape& shape) : shape_(shape) {
    for (std::size_t at = 0; at < program.graph.symbols.size(); ++at)
      values_[program.graph.symbols[at].get()] = program.calls.front()[at];
  }

  std::int64_t value(const ir::Argument& index) {
    return evaluate(std::get<ir::Index>(index),
                    [&](const ir::Symbol& symbol) { return values_[symbol.get()]; });
  }

  void walk(const ir::Plan& plan, const ir::Step& step) {
    plan_ = &plan;
    step_ = &step;
    const ir::LoopKernel& kernel = *plan.kernels[step.kernel].loops;
    for (std::size_t at = 0; at < kernel.sizes.size(); ++at)
      values_[kernel.sizes[at].get()] = value(step.sizes[at]);
    keys_.clear();
    repeat(kernel.task, value(step.tasks), kernel.body, 0);
  }

 private:
  void repeat(const ir::Symbol& symbol, std::int64_t count, const std::vector<ir::Statement>& body,
              int depth) {
    shape_.loop_depth = std::max(shape_.loop_depth, depth);
    shape_.iterations += count;
    for (std::int64_t turn = 0; turn < count; ++turn) {
      values_[symbol.get()] = turn;
      walk(body, depth);
    }
  }

  void walk(const std::vector<ir::Statement>& statements, int depth) {
    for (const ir::Statement& statement : statements) {
      const auto& arguments = statement.arguments;
      switch (statement.kind) {
        case Kind::loop: repeat(statement.symbol, value(arguments[0]), statement.body, depth + 1); break;
        case Kind::branch:
          walk(value(arguments[0]) >= 0 ? statement.body : statement.otherwise, depth);
          break;
        case Kind::memoised:
          if (std::exchange(keys_[statement.number], value(arguments[0])) != value(arguments[0]))
            walk(statement.body, depth);
          break;
        case Kind::bind:
          values_[statement.symbol.get()] =
              std::holds_alternative<ir::Index>(arguments[0]) ? value(arguments[0]) : 0;
          break;
        case Kind::apply: shape_.lanes_computed[statement.op] += statement.result.lanes; break;
        case Kind::call:
          if (statement.text != "prefetch") count_accesses(statement);
          break;
        default: break;
      }
    }
  }

  void count_accesses(const ir::Statement& call) {
    const std::int64_t lanes =
        std::int64_t{call.form.lanes} * (call.text.starts_with("transpose") ? call.form.lanes : 1);
    for (const ir::Argument& argument : call.arguments) {
      const auto* address = std::get_if<ir::Address>(&argument);
      if (address == nullptr) continue;
      const bool in_scratch = address->array >= std::ssize(step_->arrays);
      const ir::PlanArray array = in_scratch ? ir::PlanArray{} : plan_->arrays[step_->arrays[address->array]];
      if (address->written) {
        (array.role == ir::Role::output ? shape_.stores_to_output[array.slot] : shape_.other_stores) += lanes;
      } else {
        (array.role == ir::Role::input ? shape_.loads_from_input[array.slot] : shape_.other_loads) += lanes;
      }
    }
  }

  PlanShape& shape_;
  const ir::Plan* plan_ = nullptr;
  const ir::Step* step_ = nullptr;
  std::unordered_map<const ir::AtomNode*, std::int64_t> values_;
  std::map<std::uint64_t, std::optional<std::int64_t>> keys_;
};

}  // namespace

PlanShape shape_of(const Program& program, const ir::Plan& plan) {
  PlanShape shape{.kernels = static_cast<int>(plan.steps.size())};
  LoopWalker walker(program, shape);
  shape.arena_bytes = walker.value(plan.arena_bytes);
  std::set<int> arrays;
  for (const ir::Step& step : plan.steps) {
    arrays.insert(step.arrays.begin(), step.arrays.end());
    shape.scratch_bytes = std::max(shape.scratch_bytes, walker.value(step.scratch_bytes));
    LoopWalker(program, shape).walk(plan, step);
  }
  shape.arrays = static_cast<int>(arrays.size());
  for (const int array : arrays) {
    if (plan.arrays[array].role != ir::Role::temporary) continue;
    ++shape.temporaries;
    shape.largest_temporary =
        std::max(shape.largest_temporary, walker.value(product(plan.arrays[array].shape)));
  }
  return shape;
}

}  // namespace tenweld::proof
