#include "cli/progress.h"

#include <fmt/core.h>
#include <tenweld/options.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace tenweld::cli {
namespace {

void report(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any wakeup;
  bool has_printed = false;
  while (!wakeup.wait_for(lock, stop, has_printed ? 100ms : 400ms, [&] { return stop.stop_requested(); })) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    fmt::print(stderr, "\r\033[Kworking: {} kernels compiled, {:.1f} s", statistics().kernels_compiled,
               elapsed.count());
    has_printed = true;
  }
  if (has_printed) fmt::print(stderr, "\r\033[K");
}

}  // namespace

Progress::Progress() {
  // Debug output goes to the same place.
  if (isatty(STDERR_FILENO) != 0 && default_options().debug == 0) reporter_ = std::jthread(report);
}

}  // namespace tenweld::cli
