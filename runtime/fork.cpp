#include "runtime/fork.h"

#include <pthread.h>

namespace tenweld::runtime {
namespace {

// Not std::shared_mutex: POSIX lets one thread hold several read locks.
pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_INITIALIZER;

[[gnu::constructor]] void guard_forks() {
  // The child's thread has a new id, and so can't unlock what the parent's locked.
  pthread_atfork([] { pthread_rwlock_wrlock(&fork_gate); }, [] { pthread_rwlock_unlock(&fork_gate); },
                 [] { pthread_rwlock_init(&fork_gate, nullptr); });
}

}  // namespace

ForkBarrier::ForkBarrier() { pthread_rwlock_rdlock(&fork_gate); }
ForkBarrier::~ForkBarrier() { pthread_rwlock_unlock(&fork_gate); }

}  // namespace tenweld::runtime
