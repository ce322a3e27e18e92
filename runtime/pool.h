#pragma once

#include <cstdint>

#include "runtime/partition.h"

namespace tenweld::runtime {

inline constexpr int max_threads = 1024;

// The threads that share parallel work, the caller's included.
int thread_count();
// 0 restores the default. Throws Error outside [0, max_threads].
void set_thread_count(int count);

// `thread` is below the partition's count. `first` is true for the first range that it runs in this job.
using RangeFunction = void (*)(const void* context, Range range, int thread, bool first);

// Covers the partition's tasks with disjoint ranges, and returns when all have run. The lowest range's
// exception is rethrown. While the pool is taken, as in a nested or concurrent call, the caller runs
// everything itself.
void run_parallel(const Partition& partition, RangeFunction function, const void* context);

// Calls body(begin, end) on disjoint ranges that cover [0, count).
template <typename Body>
void parallel_for(std::int64_t count, const Body& body) {
  const RangeFunction call_body = [](const void* context, Range range, int /*thread*/, bool /*first*/) {
    (*static_cast<const Body*>(context))(range.begin, range.end);
  };
  run_parallel(Partition::of_long_tasks(count, thread_count()), call_body, &body);
}

}  // namespace tenweld::runtime
