// These few files are read directly. hwloc takes longer to load its plugins than a kernel takes to compile,
// and it doesn't know the quota.
#include "runtime/resources.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <set>
#include <vector>

namespace tenweld::runtime {
namespace {

// The positive numbers that a file starts with. No limit is written as "max" or -1, and gives none.
std::vector<double> numbers_in(const std::string& path) {
  std::vector<double> numbers;
  std::ifstream file(path);
  for (std::int64_t number = 0; file >> number && number > 0;) numbers.push_back(static_cast<double>(number));
  return numbers;
}

// This process's cgroup and its ancestors, in version 1 or 2: a limit on any of them binds. A container
// mounts its own group as the top, where the longer paths don't exist.
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool unified = controllers.empty();
    if (!unified && !fmt::format(",{},", controllers).contains(fmt::format(",{},", controller))) {
      continue;
    }
    const std::string mount = fmt::format("{}/sys/fs/cgroup/{}", root, unified ? "" : controller);
    for (; path.size() > 1 && path.starts_with('/'); path.erase(path.rfind('/')))
      folders.push_back(mount + path);
    folders.push_back(mount);
  }
  return folders;
}

void tighten(std::optional<double>& limit, double bound) { limit = std::min(limit.value_or(bound), bound); }

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, 8> mask{};  // room for the 8192 CPUs that Linux allows
  sched_getaffinity(0, sizeof mask, mask.data());
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < mask.size() * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

int physical_cores(std::span<const int> cpus, const std::string& root) {
  std::set<int> first_siblings;
  for (const int cpu : cpus) {
    std::ifstream siblings(
        fmt::format("{}/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", root, cpu));
    int first = 0;
    first_siblings.insert(siblings >> first ? first : cpu);
  }
  return static_cast<int>(first_siblings.size());
}

}  // namespace

std::optional<double> cgroup_cpu_quota(const std::string& root) {
  std::optional<double> cores;
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    if (const auto both = numbers_in(folder + "/cpu.max"); both.size() == 2)
      tighten(cores, both[0] / both[1]);
    const auto quota = numbers_in(folder + "/cpu.cfs_quota_us");
    const auto period = numbers_in(folder + "/cpu.cfs_period_us");
    if (!quota.empty() && !period.empty()) tighten(cores, quota[0] / period[0]);
  }
  return cores;
}

std::optional<double> cgroup_memory_limit(const std::string& root) {
  std::optional<double> limit;
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      for (const double bytes : numbers_in(folder + file)) tighten(limit, bytes);
    }
  }
  return limit;
}

int usable_cores() { return usable_cores(allowed_cpus(), ""); }

int usable_cores(std::span<const int> cpus, const std::string& root) {
  std::optional<double> cores = cgroup_cpu_quota(root);
  tighten(cores, physical_cores(cpus, root));
  // Down: spinning on a fraction of a core would get the whole group throttled.
  return std::max(1, static_cast<int>(std::floor(cores.value_or(1))));
}

std::int64_t usable_memory() {
  struct sysinfo machine{};
  sysinfo(&machine);
  std::optional<double> memory = cgroup_memory_limit("");
  tighten(memory, static_cast<double>(machine.totalram * machine.mem_unit));
  return static_cast<std::int64_t>(memory.value_or(0)) +
         static_cast<std::int64_t>(machine.totalswap * machine.mem_unit);
}

}  // namespace tenweld::runtime
