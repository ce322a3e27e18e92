#include "api/export/planned.h"

#include <algorithm>

#include "api/core/settings.h"
#include "api/program/compiled_program.h"
#include "compiler/codegen/emit_c.h"
#include "ir/invariant.h"
#include "ir/printable.h"
#include "runtime/cpu.h"
#include "runtime/float_mode.h"

namespace tenweld::detail {
namespace {

ir::Target target_named(const std::string& name) {
  if (name == runtime::native_target_name) return runtime::native_target();
  std::string choices(runtime::native_target_name);
  for (const ir::Target& target : ir::named_targets()) {
    if (target.name == name) return target;
    choices += ", " + target.name;
  }
  fail<ValueError>("export_c", "there is no target \"{}\"; the choices are {}", ir::printable(name), choices);
}

// A captured Tensor may be strided, and then spans other bytes than its shape says.
PlannedFunction::FixedArray captured_array(const ir::Node& input, const void* address) {
  const Sizes shape = to_sizes(from_ir(input.shape));
  const Sizes strides = to_sizes(from_ir(input.attributes));
  const std::span<const std::byte> bytes = footprint({address, from_ir(input.dtype), shape, strides});
  return {bytes, bytes.empty() ? 0 : static_cast<const std::byte*>(address) - bytes.data()};
}

// `address` gives where one of the plan's arrays lies.
void note_fixed_arrays(PlannedFunction& planned, const ir::Graph& graph,
                       const std::function<const void*(int)>& address) {
  std::map<int, const ir::Node*> constants;
  for (const ir::Node& node : graph.nodes()) {
    if (node.op == Op::input && graph.inputs[node.bits].constant)
      constants[static_cast<int>(node.bits)] = &node;
  }
  for (const ir::Step& step : planned.plan->steps) {
    for (const int number : step.arrays) {
      const ir::PlanArray& array = planned.plan->arrays[number];
      if (array.role == ir::Role::prepared) {
        planned.fixed[number] = {{static_cast<const std::byte*>(address(number)),
                                  static_cast<std::size_t>(array.bytes.constant())}};
      } else if (array.role == ir::Role::input && constants.contains(array.slot)) {
        planned.fixed[number] = captured_array(*constants[array.slot], address(number));
      }
    }
  }
}

// Loop nests don't depend on an instruction set, so this CPU can pack weights for any other.
runtime::FixedArrays run_setup_here(ir::Plan plan, std::span<const runtime::Constant> constants,
                                    runtime::Settings settings) {
  if (!runtime::can_run(settings.target)) {
    settings.target = runtime::native_target();
    for (const ir::Step& step : plan.setup) {
      std::vector<std::string> array_names;
      ir::KernelCode& kernel = plan.kernels[step.kernel];
      kernel = compiler::emit_c(kernel.loops, settings.target, "setup", array_names);
    }
  }
  return runtime::run_setup(plan, constants, settings);
}

// `inputs` has the captured Tensors, by slot.
PlannedFunction plan_anew(std::shared_ptr<const TracedFunction> traced, const std::vector<Tensor>& inputs,
                          const Options& options, const ir::Target& target) try {
  PlannedFunction planned{std::move(traced), runtime_settings(options)};
  compiler::Settings settings = compiler_settings(options);
  settings.target = planned.settings.target = target;
  const ir::Graph graph = planned.traced->capture.to_graph();
  std::vector<runtime::Constant> constants;
  for (int slot = 0; slot < std::ssize(inputs); ++slot) {
    if (!graph.inputs[slot].constant) continue;
    const Storage& storage = node_of(inputs[slot]).storage;
    constants.push_back({slot, storage.buffer, storage.data - storage.buffer.data()});
  }
  const runtime::DefaultFloatMode mode;
  planned.plan = std::make_shared<const ir::Plan>(compiler::compile(graph, settings));
  const runtime::FixedArrays fixed = run_setup_here(*planned.plan, constants, planned.settings);
  planned.owners = fixed.owners;
  note_fixed_arrays(planned, graph, [&](int array) { return fixed.addresses[array]; });
  return planned;
} catch (...) {
  rethrow_as_error();
}

}  // namespace

PlannedFunction plan_for(const Program& function, const std::string& target) {
  const CompiledProgram& program = compiled_of(function);
  const std::shared_ptr<const TracedFunction> traced(Access::state(function), &program.function());
  PlannedFunction planned{traced, runtime_settings(program.options())};
  if (!target.empty() && target_named(target) != planned.settings.target) {
    const std::optional<std::vector<Tensor>> inputs = program.captured_inputs();
    if (inputs) return plan_anew(traced, *inputs, program.options(), target_named(target));
    fail<ValueError>(
        "export_c",
        "the function has its weights only as they were packed for the target \"{}\"; to export it "
        "for \"{}\", hold on to the Tensors that it captured, or export the callable itself",
        program.options().target, target);
  }
  const CompiledProgram::Variant& variant = program.row_major();
  // The same plan again, since one from the disk cache lacks its loop nests.
  const runtime::DefaultFloatMode mode;
  planned.plan = std::make_shared<const ir::Plan>(
      compiler::compile(variant.code->graph(traced->capture), compiler_settings(program.options())));
  ir::invariant(ir::source(*planned.plan) == ir::source(program.plan()), "one graph gave two plans");
  planned.extra_symbols = variant.pattern_symbols;
  const std::map<int, Tensor> passed(variant.passed_constants.begin(), variant.passed_constants.end());
  note_fixed_arrays(planned, traced->capture.to_graph(), [&](int number) -> const void* {
    const ir::PlanArray& array = planned.plan->arrays[number];
    if (array.role == ir::Role::input && passed.contains(array.slot))
      return node_of(passed.at(array.slot)).storage.data;
    return variant.code->executable->fixed_address(number);
  });
  return planned;
}

PlannedFunction plan_for(const TensorFunction& function, const std::vector<Spec>& specs,
                         const std::string& target) {
  const Options options;
  const ir::Target chosen = target_named(target.empty() ? options.target : target);
  const auto traced = std::make_shared<const TracedFunction>(trace_function(function, specs));
  std::vector<Tensor> inputs;
  for (const Capture::Input& input : traced->capture.inputs) inputs.push_back(input.tensor);
  return plan_anew(traced, inputs, options, chosen);
}

}  // namespace tenweld::detail
