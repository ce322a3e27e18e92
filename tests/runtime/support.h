#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>

#include "runtime/error.h"
#include "runtime/pool.h"

namespace tenweld::runtime {

inline auto FailsWith(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_thread_count(count); }
  ~ThreadCount() { set_thread_count(0); }
};

// Runs `check` in a new process, which a hang ends.
template <typename Check>
pid_t start_child(const Check& check) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(60);
  try {
    _exit(check() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

inline bool succeeds(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace tenweld::runtime
