#include "runtime/cpu.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/error.h"

namespace tenweld::runtime {
namespace {

ir::InstructionSet widest_instructions() {
  if (__builtin_cpu_supports("x86-64-v4")) return ir::InstructionSet::avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return ir::InstructionSet::avx2;
  return ir::InstructionSet::sse2;
}

ir::Target detect_target() {
  __builtin_cpu_init();
  ir::Target target = portable_target(widest_instructions());
  target.name = native_target_name;
  if (target.instructions == ir::InstructionSet::avx512) {
    // On Intel's cores it is slower than widening and two fma.
    target.has_bf16_dot = __builtin_cpu_supports("avx512bf16") && !__builtin_cpu_is("intel");
    // AMD's are microcode, and a security fix slowed those of Intel's cores that lack bf16.
    target.has_fast_gather = __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512bf16");
    target.has_slow_divider = __builtin_cpu_is("intel");
    target.has_int8_dot = __builtin_cpu_supports("avx512vnni");
  }
  if (const long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.l1_bytes = bytes;
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
  return target;
}

bool runs_on(const ir::Target& target, const ir::Target& cpu) {
  return target.instructions <= cpu.instructions && (cpu.has_bf16_dot || !target.has_bf16_dot) &&
         (cpu.has_int8_dot || !target.has_int8_dot);
}

}  // namespace

const ir::Target& portable_target(ir::InstructionSet instructions) {
  return *std::ranges::find(ir::portable_targets(), instructions, &ir::Target::instructions);
}

const ir::Target& native_target() {
  static const ir::Target& target = *new ir::Target(detect_target());
  return target;
}

bool can_run(const ir::Target& target) { return runs_on(target, native_target()); }

ir::Target find_target(std::string_view name, const ir::Target& cpu) {
  if (name == native_target_name) return cpu;
  std::string choices(native_target_name);
  for (const ir::Target& target : ir::portable_targets()) {
    if (!runs_on(target, cpu)) continue;
    if (target.name == name) return target;
    choices += ", " + target.name;
  }
  const auto targets = ir::portable_targets();
  const bool known = std::ranges::contains(targets, name, &ir::Target::name);
  throw Error(fmt::format("{} \"{}\"; the choices are {}",
                          known ? "this CPU can't run the target" : "there is no target", name, choices));
}

}  // namespace tenweld::runtime
