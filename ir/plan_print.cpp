// A plan as C source and as a report.
#include <fmt/core.h>

#include <array>
#include <span>
#include <unordered_set>

#include "ir/plan.h"
#include "ir/printable.h"

namespace tenweld::ir {
namespace {

void append_definition(std::string& text, std::string_view definition) {
  text += definition;
  if (!definition.ends_with('\n')) text += '\n';
}

std::string source_of(std::span<const KernelCode> kernels) {
  std::string text;
  std::unordered_set<std::string_view> defined;
  for (const KernelCode& kernel : kernels) {
    for (const std::string& helper : kernel.helpers) {
      if (defined.insert(helper).second) append_definition(text, helper);
    }
  }
  for (const KernelCode& kernel : kernels) {
    text += '\n';
    append_definition(text, kernel.function);
  }
  return text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view role_text(Role role) {
  constexpr std::array<std::string_view, 4> names{"INPUT", "OUTPUT", "TMP", "PREPARED"};
  return names[static_cast<int>(role)];
}

std::string explain_step(const Plan& plan, const Step& step, std::string_view title) {
  std::string text = fmt::format("\n{}: {}\n", title, plan.kernels[step.kernel].name);
  const auto add_line = [&](std::string_view heading, std::string_view content) {
    text += fmt::format("  {:<13}{}\n", heading, printable(content));
  };
  std::string ops;
  for (const std::string& op : step.ops) ops += (ops.empty() ? "" : ", ") + op;
  add_line("ops:", ops.empty() ? "copy" : ops);
  for (std::size_t position = 0; position < step.arrays.size(); ++position) {
    const PlanArray& array = plan.arrays[step.arrays[position]];
    add_line(step.writes[position] ? "writes:" : "reads:",
             fmt::format("{} {}{} {}", step.array_names[position], name(array.dtype), to_string(array.shape),
                         role_text(array.role)));
  }
  add_line("bytes moved:", to_string(step.bytes_moved));
  add_line("flops:", to_string(step.flops));
  add_line("tasks:", fmt::format("{:.0f}{}", estimate(step.tasks),
                                 step.tasks.is_constant() ? "" : " at typical sizes"));
  for (const std::string& note : step.notes) add_line("note:", note);
  return text;
}

}  // namespace

std::string source(const KernelCode& kernel) { return source_of({&kernel, 1}); }
std::string source(const Plan& plan) { return source_of(plan.kernels); }

std::string explain(const Plan& plan) {
  std::string text = counted(plan.steps.size(), "kernel") + " a call";
  if (!plan.setup.empty()) text += fmt::format(", {} run once", plan.setup.size());
  text += fmt::format("; {} bytes of temporaries\n", printable(to_string(plan.arena_bytes)));
  for (std::size_t at = 0; at < plan.setup.size(); ++at) {
    text += explain_step(plan, plan.setup[at], fmt::format("set-up {}", at));
  }
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    text += explain_step(plan, plan.steps[at], fmt::format("kernel {}", at));
  }
  return text;
}

}  // namespace tenweld::ir
