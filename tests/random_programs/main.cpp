// Long runs of the random-program test, and replays.
#include <fmt/core.h>

#include <cstdio>
#include <string>
#include <vector>

#include "runtime/pool.h"
#include "tests/random_programs/generator.h"
#include "tests/random_programs/sweep.h"

namespace {

using namespace tenweld;
using namespace tenweld::proof;

constexpr const char* usage =
    R"(usage: random_programs FIRST_SEED COUNT   check programs, and list those that fail
       random_programs --show SEED        shrink one, and print it
       random_programs --trace SEED       the same, with the IR after each pass and the C
)";

int run_sweep(std::uint64_t first, std::uint64_t count) {
  int faults = 0;
  const Tally tally = sweep(first, first + count, [&](const Finding& finding) {
    ++faults;
    fmt::print("seed {}: {}\n", finding.seed, finding.fault.substr(0, finding.fault.find('\n')));
    std::fflush(stdout);
  });
  fmt::print(
      "{} programs, {} failed; {} kernels; {} index errors; elements: {} exact, {} within a range, {} not "
      "judged\n",
      count, faults, tally.kernels, tally.index_errors, tally.exact, tally.within_range, tally.unjudged);
  return faults == 0 ? 0 : 1;
}

int replay(std::uint64_t seed, bool traces) {
  Program program = random_program(seed);
  const Finding finding{seed, find_fault_in_child(program)};
  if (!traces) {
    fmt::print("{}", finding.fault.empty() ? to_string(program) + "No fault.\n" : describe(finding));
  } else {
    if (!finding.fault.empty()) program = shrink(finding);
    fmt::print("{}", to_string(program));
    program.settings.trace = [](std::string_view pass, std::string_view text) {
      fmt::print("== {}\n{}\n", pass, text);
      std::fflush(stdout);
    };
    const ir::Plan plan = compiler::compile(program.graph, program.settings);
    fmt::print("== C\n{}\n== plan\n{}", source(plan), explain(plan));
  }
  return finding.fault.empty() ? 0 : 1;
}

}  // namespace

int main(int count, char** values) try {
  const std::vector<std::string> arguments(values + 1, values + count);
  if (arguments.size() != 2) throw std::invalid_argument("two arguments are needed");
  runtime::set_thread_count(1);
  const std::uint64_t number = std::stoull(arguments[1]);
  if (arguments[0] == "--show" || arguments[0] == "--trace") return replay(number, arguments[0] == "--trace");
  return run_sweep(std::stoull(arguments[0]), number);
} catch (const std::invalid_argument&) {
  std::fputs(usage, stderr);
  return 2;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
