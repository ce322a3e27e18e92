#include "runtime/fork.h"

#include <pthread.h>

#include <atomic>

namespace tenweld::runtime {
namespace {

// The count of barriers, plus `forking`. The gate shuts only when that count is 0, so a barrier's holder can
// nest another, or wait for a thread that needs one. A read-write lock won't do: the child's thread has a new
// id, and can't unlock what the parent's locked.
std::atomic<int> gate = 0;
constexpr int forking = 1 << 30;
std::mutex one_fork_at_a_time;

void shut_gate() {
  one_fork_at_a_time.lock();
  for (int seen = gate |= forking; seen != forking; seen = gate) gate.wait(seen);
}

void open_gate() {
  gate = 0;
  gate.notify_all();
  one_fork_at_a_time.unlock();
}

[[gnu::constructor]] void guard_forks() { pthread_atfork(shut_gate, open_gate, open_gate); }

}  // namespace

ForkBarrier::ForkBarrier() {
  for (int seen = gate; seen == forking || !gate.compare_exchange_weak(seen, seen + 1); seen = gate) {
    gate.wait(forking);
  }
}

ForkBarrier::~ForkBarrier() {
  if (--gate == forking) gate.notify_all();
}

}  // namespace tenweld::runtime
