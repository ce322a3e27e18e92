#include "api/export/machine.h"

#include <fmt/format.h>

#include <vector>

namespace tenweld::detail {
namespace {

constexpr std::string_view x86 =
#include "api/export/templates/x86.inc"
    ;
constexpr std::string_view aarch64 =
#include "api/export/templates/aarch64.inc"
    ;

// As compilers name it, and where CPUID reports it.
struct Feature {
  std::string_view name;
  unsigned leaf, subleaf;
  std::string_view word;
  int bit;
};

std::vector<Feature> features_of(const ir::Target& target) {
  std::vector<Feature> features{{"sse2", 1, 0, "EDX", 26}};
  if (target.instructions >= ir::InstructionSet::avx2) {
    features.insert(features.end(), {{"avx", 1, 0, "ECX", 28},
                                     {"fma", 1, 0, "ECX", 12},
                                     {"f16c", 1, 0, "ECX", 29},
                                     {"popcnt", 1, 0, "ECX", 23},
                                     {"avx2", 7, 0, "EBX", 5},
                                     {"bmi", 7, 0, "EBX", 3},
                                     {"bmi2", 7, 0, "EBX", 8}});
  }
  if (target.instructions == ir::InstructionSet::avx512) {
    features.insert(features.end(), {{"avx512f", 7, 0, "EBX", 16},
                                     {"avx512dq", 7, 0, "EBX", 17},
                                     {"avx512cd", 7, 0, "EBX", 28},
                                     {"avx512bw", 7, 0, "EBX", 30},
                                     {"avx512vl", 7, 0, "EBX", 31}});
  }
  if (target.has_int8_dot) features.push_back({"avx512vnni", 7, 0, "ECX", 11});
  if (target.has_bf16_dot) features.push_back({"avx512bf16", 7, 1, "EAX", 5});
  return features;
}

// The bits of XCR0 that say that the system saves the vector registers.
unsigned saved_registers(ir::InstructionSet instructions) {
  if (instructions == ir::InstructionSet::avx512) return 0xe6;
  return instructions == ir::InstructionSet::avx2 ? 0x6 : 0;
}

}  // namespace

Fields machine_fields(const ir::Target& target) {
  if (target.instructions == ir::InstructionSet::neon) {
    return {{"cpu", "AArch64"}, {"features", ""}, {"machine", std::string(aarch64)}};
  }
  std::vector<std::string_view> names;
  std::string tests;
  for (const auto& [name, leaf, subleaf, word, bit] : features_of(target)) {
    names.push_back(name);
    tests += fmt::format(" &&\n         tw_has({}, {}, TW_{}, {}) /* {} */", leaf, subleaf, word, bit, name);
  }
  return {{"cpu", fmt::format("x86-64 with {}", fmt::join(names, ", "))},
          {"features", fmt::format("{}", fmt::join(names, ","))},
          {"machine",
           fill(x86, {{"feature_tests", tests},
                      {"saved_registers", fmt::format("{:#x}", saved_registers(target.instructions))}})}};
}

}  // namespace tenweld::detail
