#include "tests/random_programs/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "ir/serialize.h"
#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/jit.h"
#include "runtime/pool.h"
#include "tests/random_programs/memory.h"
#include "tests/random_programs/strict_run.h"
#include "tests/reference/interpreter.h"

namespace tenweld::proof {
namespace {

template <typename Run>
bool meets_bad_index(const Run& run) {
  try {
    run();
    return false;
  } catch (const runtime::IndexError&) {
    return true;
  }
}

std::string position_text(const reference::Sizes& shape, std::int64_t offset) {
  reference::Sizes position = reference::row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    position[axis] = offset / position[axis] % shape[axis];
  return fmt::format("[{}]", fmt::join(position, ", "));
}

std::string compare(const reference::Array& expected, const void* actual, Tally& tally) {
  std::string text;
  std::int64_t wrong = 0;
  for (std::int64_t at = 0; at < std::ssize(expected.elements); ++at) {
    const reference::Element& element = expected.elements[at];
    ++(element.is_exact() ? tally.exact : element.known ? tally.within_range : tally.unjudged);
    const ir::Literal value = reference::load(expected.dtype, actual, at);
    if (element.permits(value) || ++wrong > 3) continue;
    text += fmt::format("; {} is {}, not {}", position_text(expected.shape, at), to_string(value),
                        to_string(element, expected.dtype));
  }
  return wrong == 0 ? "" : fmt::format("{} of {} elements{}", wrong, expected.elements.size(), text);
}

bool same_bytes(const GuardedBuffer& a, const GuardedBuffer& b) {
  return std::ranges::equal(a.bytes(), b.bytes());
}

std::string find_stray_write(const ir::Plan& plan, const CallMemory& before, const CallMemory& after) {
  for (int slot = 0; slot < std::ssize(after.inputs); ++slot) {
    const bool kept =
        std::ranges::count(plan.in_place, slot) > 0 || same_bytes(before.inputs[slot], after.inputs[slot]);
    if (!kept || !after.inputs[slot].margins_are_intact()) return fmt::format("stray write: input {}", slot);
  }
  return std::ranges::all_of(after.outputs, &GuardedBuffer::margins_are_intact)
             ? ""
             : "stray write: beside an output";
}

std::string judge_refusal(const reference::Result& expected, Tally& tally) {
  ++tally.index_errors;
  return expected.index_error == reference::IndexError::forbidden ? "index error: all are in range" : "";
}

std::string find_fault_in_call(const Program& program, const runtime::Executable& executable,
                               const std::vector<std::int64_t>& symbols, Tally& tally) {
  const ir::Plan& plan = executable.plan();
  // Each run has other junk, so an element that is never written differs between them.
  const CallMemory strict(program, symbols, plan.in_place, 0xff);
  const CallMemory pooled(program, symbols, plan.in_place, 0x7b);
  const reference::Result expected =
      reference::interpret(program.graph, symbols, program.parameters, strict.first_elements);

  const bool refused = meets_bad_index([&] { run_strictly(program, plan, strict.arguments()); });
  if (std::string fault = find_stray_write(plan, pooled, strict); !fault.empty()) return fault;
  runtime::set_thread_count(program.threads);
  if (refused != meets_bad_index([&] { executable.run(pooled.arguments()); }))
    return "unstable: an index check";
  if (refused) return judge_refusal(expected, tally);
  if (expected.index_error == reference::IndexError::required) return "no index error: one is out of range";
  for (std::size_t slot = 0; slot < expected.outputs.size(); ++slot) {
    const std::string wrong = compare(expected.outputs[slot], strict.output_addresses[slot], tally);
    if (!wrong.empty()) return fmt::format("wrong value: output {}, {}", slot, wrong);
    if (!same_bytes(strict.outputs[slot], pooled.outputs[slot]))
      return fmt::format("unstable: output {} differs between two splits of the tasks", slot);
  }
  return "";
}

ir::Plan plan_for(const Program& program) {
  ir::Plan plan = compiler::compile(program.graph, program.settings);
  if (program.optimise_c) return plan;
  for (ir::KernelCode& kernel : plan.kernels)
    kernel.helpers.insert(kernel.helpers.begin(), "#pragma clang optimize off");
  return plan;
}

std::string run_calls(const Program& program, Tally& tally) {
  const CallMemory frozen(program, program.calls.front(), {}, 0);
  std::vector<runtime::Constant> constants;
  for (int slot = 0; slot < std::ssize(program.graph.inputs); ++slot) {
    if (!program.graph.inputs[slot].constant || frozen.first_elements[slot] == nullptr) continue;
    const auto bytes = frozen.inputs[slot].bytes();
    constants.push_back(
        {slot, runtime::Buffer::wrap(bytes.data(), std::ssize(bytes), runtime::Buffer::Kind::frozen, nullptr),
         static_cast<const std::byte*>(frozen.first_elements[slot]) - bytes.data()});
  }
  std::optional<runtime::Executable> executable;
  const runtime::Settings settings{.target = program.settings.target, .parallel_min = 0};
  // As it would come from the disk cache.
  ir::Plan plan = ir::deserialize_plan(ir::serialize(plan_for(program)), program.graph.symbols);
  // A bad index among the constants is met before the first call.
  if (meets_bad_index([&] { executable.emplace(std::move(plan), constants, settings); })) {
    return judge_refusal(
        reference::interpret(program.graph, frozen.symbols, program.parameters, frozen.first_elements),
        tally);
  }
  tally.kernels += std::ssize(executable->plan().kernels);
  for (const auto& symbols : program.calls) {
    const std::string fault = find_fault_in_call(program, *executable, symbols, tally);
    if (!fault.empty())
      return symbols.empty() ? fault : fmt::format("{}; symbols {}", fault, fmt::join(symbols, ", "));
  }
  return "";
}

}  // namespace

std::string find_fault(const Program& program, Tally& tally) {
  try {
    ir::verify(program.graph);
  } catch (const std::exception& error) {
    return std::string("bad graph: ") + error.what();
  }
  const int threads = runtime::thread_count();
  std::string fault;
  try {
    fault = run_calls(program, tally);
  } catch (const std::exception& error) {
    fault = std::string("exception: ") + error.what();
  }
  runtime::set_thread_count(threads);
  return fault;
}

const std::vector<ir::Target>& runnable_targets() {
  static const std::vector<ir::Target> targets = [] {
    std::vector<ir::Target> runnable;
    for (ir::Target target : ir::portable_targets()) {
      if (!runtime::can_run(target)) {
        target.name = runnable.back().name;
        target.instructions = runnable.back().instructions;
        target.has_fma = runnable.back().has_fma;
      }
      runnable.push_back(target);
    }
    runnable.back().has_bf16_dot = runtime::native_target().has_bf16_dot;
    runnable.back().has_int8_dot = runtime::native_target().has_int8_dot;
    runnable.back().has_slow_divider = true;
    runnable.back().has_fast_gather = runnable.back().instructions == ir::InstructionSet::avx512;
    return runnable;
  }();
  return targets;
}

ir::Target with_tiny_caches(ir::Target target) {
  target.l1_bytes = 1 << 10;
  target.l2_bytes = 8 << 10;
  return target;
}

std::string to_string(const Program& program) {
  const ir::Target& target = program.settings.target;
  std::string text = to_string(program.graph);
  text += fmt::format("{}, {}-byte vectors, L1 {}; {} thread(s); C {}; off: {}\n", target.name,
                      target.vector_bytes, target.l1_bytes, program.threads,
                      program.optimise_c ? "optimised" : "not optimised",
                      fmt::join(program.settings.disabled, ","));
  for (std::size_t at = 0; at < program.graph.symbols.size(); ++at) {
    text += program.graph.symbols[at]->name + " =";
    for (const auto& call : program.calls) text += fmt::format(" {}", call[at]);
    text += at + 1 < program.graph.symbols.size() ? "; " : "\n";
  }
  return text;
}

}  // namespace tenweld::proof
