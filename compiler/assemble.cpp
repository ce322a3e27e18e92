#include "compiler/assemble.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "compiler/axes.h"
#include "compiler/codegen/emit_c.h"
#include "compiler/codegen/nests.h"
#include "compiler/kernel_key.h"
#include "compiler/measure.h"
#include "compiler/producers.h"
#include "ir/invariant.h"

namespace tenweld::compiler {
namespace {

using ir::Expr;
using ir::Index;
using ir::Storage;
using Kind = ir::ExprNode::Kind;

// Arithmetic on floats, each operation counted once for every point of the loops that it depends on.
Index flops_of(const ir::Stage& stage) {
  const std::vector<ir::Axis> axes = all_axes(stage);
  Index flops;
  for (const Expr node : stage.nodes()) {
    const bool computes =
        node->is(Kind::apply) ? node->op >= ir::Op::negate : node->is(Kind::reduce) || node->is(Kind::scan);
    if (!computes || !is_float(node->operands[0]->dtype)) continue;
    Index count = node->is(ir::Op::fma) ? 2 : 1;
    for (const ir::Axis& axis : axes) {
      const bool runs = node->depends_on(axis.symbol) || std::ranges::contains(node->axes, axis);
      if (runs) count = count * *axis.symbol->extent;
    }
    flops = flops + count;
  }
  return flops;
}

// Each array once, or as much of it as the kernel can reach.
Index bytes_moved_by(const ir::Program& program, const ir::Kernel& kernel) {
  std::map<int, Index> reached;
  for (const ir::Stage& stage : kernel.stages) {
    const std::vector<ir::Axis> axes = all_axes(stage);
    for (const Expr access : stage.accesses()) {
      Index bytes = size_of(access->dtype);
      for (const ir::Axis& axis : axes)
        bytes = bytes * (access->depends_on(axis.symbol) ? *axis.symbol->extent : 1);
      Index& most = reached[access->array()];
      if (estimate(bytes) > estimate(most)) most = bytes;
    }
  }
  Index total;
  for (const auto& [number, bytes] : reached) {
    const ir::Array& array = program.arrays[number];
    if (array.storage != Storage::tile)
      total = total + (estimate(bytes) < estimate(array.bytes()) ? bytes : array.bytes());
  }
  return total;
}

ir::Step describe(const ir::Program& program, const ir::Kernel& kernel) {
  ir::Step step{.elementwise = true, .bytes_moved = bytes_moved_by(program, kernel)};
  for (const ir::Stage& stage : kernel.stages) {
    merge_op_names(step.ops, stage.ops);
    step.work = step.work + work_of(stage);
    step.flops = step.flops + flops_of(stage);
    step.elementwise &= !stage.sorts() && std::ranges::none_of(stage.values(), &ir::ExprNode::reduces);
  }
  return step;
}

std::vector<ir::Symbol> sizes_used(const std::vector<ir::Symbol>& offered, const ir::LoopKernel& kernel) {
  std::vector<ir::Symbol> sizes;
  const auto note = [&](const Index& index) {
    for_each_atom(index, [&](const ir::Atom& atom) {
      if (std::ranges::contains(offered, atom) && !std::ranges::contains(sizes, atom)) sizes.push_back(atom);
    });
  };
  for (const ir::Array& array : kernel.arrays) note(array.storage == Storage::tile ? array.offset : 0);
  for_each_statement(kernel, [&](const ir::Statement& statement, int) {
    for (const ir::Argument& argument : statement.arguments) {
      if (const auto* index = std::get_if<Index>(&argument)) note(*index);
      if (const auto* address = std::get_if<ir::Address>(&argument)) note(address->offset);
    }
  });
  return sizes;
}

class Assembler {
 public:
  Assembler(ir::Program& program, const ir::Target& target, ScheduleOptions options,
            const std::function<void(std::string_view)>& trace)
      : program_(program), target_(target), options_(options), trace_(trace) {}

  ir::Plan run() && {
    plan_.symbols = program_.symbols;
    plan_.arena_bytes = program_.arena_bytes;
    plan_.in_place = program_.in_place;
    for (ir::Kernel& kernel : program_.kernels) {
      KernelKey key = key_of(program_, kernel);
      const auto [entry, is_new] = recipes_.try_emplace(std::move(key.text));
      Recipe& recipe = entry->second;
      if (is_new) {
        recipe = {key.arrays, key.parameters};
        flatten_kernel(program_, kernel);
        generate(kernel, recipe);
      }
      add_steps(recipe, key);
      std::vector<std::string>& notes = (kernel.setup ? plan_.setup : plan_.steps).back().notes;
      notes.append_range(kernel.notes);
    }
    return std::move(plan_);
  }

 private:
  // The steps that one kernel became, with the program's numbers for their arrays.
  struct Recipe {
    std::vector<int> arrays, parameters;           // as in its key
    std::vector<std::pair<ir::Step, bool>> steps;  // each with whether it is set-up
  };

  // The recipe's steps, on the arrays and parameters of `key`.
  void add_steps(const Recipe& recipe, const KernelKey& key) {
    std::map<int, int> arrays;
    for (std::size_t at = 0; at < key.arrays.size(); ++at) arrays[recipe.arrays[at]] = key.arrays[at];
    for (auto [step, is_setup] : recipe.steps) {
      for (int& array : step.arrays) {
        // One that the scheduler added is a packed constant.
        if (!arrays.contains(array)) arrays[array] = program_.add_array(program_.arrays[array]);
        array = plan_array(arrays[array]);
      }
      for (int& parameter : step.parameters)
        parameter =
            key.parameters[std::ranges::find(recipe.parameters, parameter) - recipe.parameters.begin()];
      (is_setup ? plan_.setup : plan_.steps).push_back(std::move(step));
    }
  }

  void generate(const ir::Kernel& kernel, Recipe& recipe) {
    ir::Step step = describe(program_, kernel);
    std::vector<ir::Kernel> packing;
    const ScheduledKernel scheduled = schedule(program_, kernel, target_, options_, packing);
    for (const ir::Kernel& each : packing) generate(each, recipe);
    if (trace_) {
      ir::Kernel shown{.setup = kernel.setup};
      for (const Nest& nest : scheduled.nests) shown.stages.push_back(nest.stage);
      trace_(to_string(shown));
    }

    Builder builder;
    auto loops = std::make_shared<ir::LoopKernel>();
    loops->task = scheduled.task;
    loops->body = build_task(program_, scheduled, builder);
    for (const int number : builder.arrays) {
      ir::Array& array = loops->arrays.emplace_back(program_.arrays[number]);
      if (array.storage != Storage::tile) continue;
      array.offset = step.scratch_bytes;
      step.scratch_bytes = step.scratch_bytes + round_up(array.bytes(), ir::buffer_alignment);
    }
    std::vector<ir::Symbol> offered = program_.symbols;
    for (const auto& [symbol, value] : scheduled.per_call) offered.push_back(symbol);
    loops->sizes = sizes_used(offered, *loops);
    ir::Rewriter in_call_sizes(scheduled.per_call);
    for (const ir::Symbol& size : loops->sizes) step.sizes.push_back(in_call_sizes(Index(size)));
    step.scratch_bytes = in_call_sizes(step.scratch_bytes);

    std::vector<std::string> names;
    const ir::Stage& heaviest = *std::ranges::max_element(
        kernel.stages, {}, [](const ir::Stage& stage) { return estimate(work_of(stage)); });
    step.kernel = kernel_number(emit_c(loops, target_, heaviest.ops[0], names));
    for (std::size_t at = 0; at < builder.arrays.size(); ++at) {
      if (loops->arrays[at].storage == Storage::tile) continue;
      const int shared = loops->arrays[at].shares;
      step.arrays.push_back(shared >= 0 ? shared : builder.arrays[at]);
      step.writes.push_back(builder.writes[at]);
      step.array_names.push_back(names[at]);
    }
    step.parameters = builder.parameters;
    step.checks = builder.checks;
    step.tasks = in_call_sizes(scheduled.tasks);
    step.notes = scheduled.notes;
    recipe.steps.emplace_back(std::move(step), kernel.setup);
  }

  int kernel_number(ir::KernelCode code) {
    const auto [entry, is_new] = kernel_numbers_.emplace(code.name, plan_.kernels.size());
    if (is_new) {
      plan_.kernels.push_back(std::move(code));
    } else {
      ir::invariant(plan_.kernels[entry->second].function == code.function, "two kernels have one name");
    }
    return entry->second;
  }

  int plan_array(int number) {
    const auto [entry, is_new] = array_numbers_.emplace(number, plan_.arrays.size());
    if (!is_new) return entry->second;
    const ir::Array& array = program_.arrays[number];
    constexpr std::array roles{ir::Role::input, ir::Role::output, ir::Role::temporary, ir::Role::prepared};
    plan_.arrays.push_back({roles[static_cast<int>(array.storage)], array.dtype, array.shape, array.slot,
                            array.bytes(), array.offset});
    return entry->second;
  }

  ir::Program& program_;
  const ir::Target& target_;
  ScheduleOptions options_;
  const std::function<void(std::string_view)>& trace_;
  ir::Plan plan_;
  std::map<std::string, int> kernel_numbers_;
  std::map<int, int> array_numbers_;
  std::unordered_map<std::string, Recipe> recipes_;
};

}  // namespace

ir::Plan assemble(ir::Program& program, const ir::Target& target, ScheduleOptions options,
                  const std::function<void(std::string_view)>& trace) {
  return Assembler(program, target, options, trace).run();
}

}  // namespace tenweld::compiler
