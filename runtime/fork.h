#pragma once

#include <mutex>

namespace tenweld::runtime {

// While one lives, fork() in another thread waits, so a child never inherits a held lock or half a compile.
// They nest.
class ForkBarrier {
 public:
  ForkBarrier();
  ~ForkBarrier();
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;
};

// Holds a mutex that a forked child may need.
class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  ForkBarrier barrier_;
  std::lock_guard<std::mutex> lock_;
};

}  // namespace tenweld::runtime
