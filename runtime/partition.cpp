#include "runtime/partition.h"

#include <algorithm>

namespace tenweld::runtime {
namespace {

// Where part `index` starts when `total` is cut into `parts` that differ by at most 1, the longer ones first.
std::int64_t part_start(std::int64_t total, int parts, int index) {
  return total / parts * index + std::min<std::int64_t>(index, total % parts);
}

}  // namespace

Partition Partition::of(std::int64_t tasks, std::int64_t work, std::int64_t parallel_min,
                        int available_threads) {
  if (work < parallel_min) return {tasks};
  // A thread is worth half of the least work that is worth two; so is a grain.
  const std::int64_t worthwhile_parts = parallel_min < 2 ? tasks : work / (parallel_min / 2);
  Partition partition = of_long_tasks(std::min(tasks, worthwhile_parts), available_threads);
  partition.tasks = tasks;
  return partition;
}

Partition Partition::of_long_tasks(std::int64_t tasks, int available_threads) {
  if (tasks < 2 || available_threads < 2) return {tasks};
  const auto threads = static_cast<int>(std::min<std::int64_t>(tasks, available_threads));
  return {tasks, threads, static_cast<int>(std::min<std::int64_t>((tasks - 1) / threads + 1, max_grains))};
}

Range Partition::range(int thread, int first_grain, int end_grain) const {
  const std::int64_t begin = part_start(tasks, threads, thread);
  const std::int64_t share = part_start(tasks, threads, thread + 1) - begin;
  return {begin + part_start(share, grains, first_grain), begin + part_start(share, grains, end_grain)};
}

}  // namespace tenweld::runtime
