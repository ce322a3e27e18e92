#include "tests/random_programs/sweep.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <memory>

#include "ir/invariant.h"
#include "tests/random_programs/generator.h"

namespace tenweld::proof {
namespace {

// What a child leaves for its parent, however it ends.
struct Progress {
  std::uint64_t seed = 0;
  Tally tally;
  std::array<char, 1000> fault{};
};

std::shared_ptr<Progress> shared_progress() {
  void* const memory =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ir::invariant(memory != MAP_FAILED, "no memory to share with a child");
  return {new (memory) Progress, [](Progress* progress) { munmap(progress, sizeof(Progress)); }};
}

// Counts processor time, so that a busy machine causes no finding.
std::string find_fault_in_time(const Program& program, Tally& tally) {
  const itimerval limit{.it_value = {.tv_sec = 30}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  return find_fault(program, tally);
}

std::string in_child(Progress& progress, const std::function<std::string()>& find) {
  progress.fault.fill(0);
  const pid_t child = fork();
  ir::invariant(child >= 0, "can't start a child process");
  if (child == 0) {
    find().copy(progress.fault.data(), progress.fault.size() - 1);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return progress.fault.data();
  if (!WIFSIGNALED(status)) return fmt::format("crash: exit status {}", WEXITSTATUS(status));
  return WTERMSIG(status) == SIGPROF ? "hang: over 30 seconds"
                                     : fmt::format("crash: signal {}", WTERMSIG(status));
}

std::string kind_of(const std::string& fault) {
  // Exceptions are told apart by their first words.
  return fault.substr(0, fault.starts_with("exception") ? 40 : fault.find(':'));
}

}  // namespace

Tally sweep(std::uint64_t first, std::uint64_t end, const std::function<void(const Finding&)>& report) {
  const auto progress = shared_progress();
  for (progress->seed = first; progress->seed < end; ++progress->seed) {
    const std::string fault = in_child(*progress, [&] {
      for (; progress->seed < end; ++progress->seed) {
        std::string found = find_fault_in_time(random_program(progress->seed), progress->tally);
        if (!found.empty()) return found;
      }
      return std::string();
    });
    if (!fault.empty()) report({progress->seed, fault});
  }
  return progress->tally;
}

std::string find_fault_in_child(const Program& program) {
  const auto progress = shared_progress();
  return in_child(*progress, [&] { return find_fault_in_time(program, progress->tally); });
}

Program shrink(const Finding& finding) {
  if (finding.fault.starts_with("hang")) return random_program(finding.seed);
  return shrink(random_program(finding.seed), [&](const Program& smaller) {
    return kind_of(find_fault_in_child(smaller)) == kind_of(finding.fault);
  });
}

std::string describe(const Finding& finding) {
  const Program smallest = shrink(finding);
  const std::string fault = finding.fault.starts_with("hang") ? finding.fault : find_fault_in_child(smallest);
  return fmt::format("{}\n{}Replay: random_programs --show {}\n", fault.empty() ? finding.fault : fault,
                     to_string(smallest), finding.seed);
}

}  // namespace tenweld::proof
