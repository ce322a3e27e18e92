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

void hold_gate() {
  for (int seen = gate; seen == forking || !gate.compare_exchange_weak(seen, seen + 1); seen = gate) {
    gate.wait(forking);
  }
}

void release_gate() {
  if (--gate == forking) gate.notify_all();
}

}  // namespace

ForkBarrier::ForkBarrier() { hold_gate(); }
ForkBarrier::~ForkBarrier() { release_gate(); }

// A child would wait for ever on a static that another thread was initialising. The linker sends the
// library's guards for statics here, so each initialisation is a barrier.
#pragma GCC visibility push(hidden)
extern "C" {

[[gnu::visibility("default")]] int __real___cxa_guard_acquire(void* guard);
[[gnu::visibility("default")]] void __real___cxa_guard_release(void* guard);
[[gnu::visibility("default")]] void __real___cxa_guard_abort(void* guard);

int __wrap___cxa_guard_acquire(void* guard) {
  hold_gate();
  const int must_initialise = __real___cxa_guard_acquire(guard);
  if (must_initialise == 0) release_gate();
  return must_initialise;
}

void __wrap___cxa_guard_release(void* guard) {
  __real___cxa_guard_release(guard);
  release_gate();
}

void __wrap___cxa_guard_abort(void* guard) {
  __real___cxa_guard_abort(guard);
  release_gate();
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace tenweld::runtime
