#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace tenweld::runtime {

// Physical cores within the affinity mask and the cgroup quota.
int usable_cores();
// Memory within the cgroup limit, and swap.
std::int64_t usable_memory();

// The parts of those. `root` is the folder that holds proc and sys.
int usable_cores(std::span<const int> cpus, const std::string& root);
std::optional<double> cgroup_cpu_quota(const std::string& root);
std::optional<double> cgroup_memory_limit(const std::string& root);

}  // namespace tenweld::runtime
