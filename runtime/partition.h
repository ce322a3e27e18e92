#pragma once

#include <cstdint>

namespace tenweld::runtime {

struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  bool operator==(const Range&) const = default;
};

// How tasks are dealt to threads. Each thread has a contiguous share, the same at every launch, cut into
// grains: the unit in which work is claimed and stolen.
struct Partition {
  static constexpr int max_grains = 64;

  std::int64_t tasks = 0;
  int threads = 1;
  int grains = 1;  // in each share; one may be empty

  // As many threads and grains as the work justifies; one thread if it is below `parallel_min`.
  static Partition of(std::int64_t tasks, std::int64_t work, std::int64_t parallel_min,
                      int available_threads);
  // Each task is worth a thread.
  static Partition of_long_tasks(std::int64_t tasks, int available_threads);

  // The tasks in grains [first, end) of a thread's share.
  [[nodiscard]] Range range(int thread, int first_grain, int end_grain) const;
};

}  // namespace tenweld::runtime
