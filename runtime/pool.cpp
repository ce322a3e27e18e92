// A launch writes each thread's share into that thread's cache line. The owner claims grains from the front
// and thieves from the back, by compare-and-swap on one word. The job ends when every grain is reported done,
// so nobody waits for a worker that has claimed nothing, and a worker reads the job only while it holds a
// claim.
#include "runtime/pool.h"

#include <fmt/core.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/resources.h"

namespace tenweld::runtime {
namespace {

// Long enough to bridge the serial code between a program's calls; waking a sleeper costs tens of
// microseconds.
constexpr std::chrono::microseconds spin_time{1000};
constexpr int pauses_per_idle_yield = 256;
constexpr int pauses_per_join_yield = 1024;

struct Share {
  std::uint64_t front : 8;  // grains [front, back) are unclaimed
  std::uint64_t back : 8;
  std::uint64_t threads : 11;
  std::uint64_t launch : 37;
};

struct Job {
  Partition partition;
  RangeFunction function = nullptr;
  const void* context = nullptr;
};

// Two cache lines, since prefetchers fetch pairs.
struct alignas(128) Seat {
  std::atomic<Share> share{};
  std::atomic<int> grains_done = 0;  // by this seat's thread, from any share
  std::atomic<int> asleep = 0;
  Job job;
};

void futex(std::atomic<int>& word, int operation) { syscall(SYS_futex, &word, operation, 1, nullptr); }

class Pool {
 public:
  // False if the pool is taken.
  bool try_run(const Job& job) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    const int threads = job.partition.threads;
    if (seated_ < threads) start_workers(threads);
    const Share whole{0, static_cast<std::uint8_t>(job.partition.grains), static_cast<std::uint16_t>(threads),
                      ++launches_};
    launch(job, whole);
    work(0, whole);
    join(job.partition);
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    taken_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  void start_workers(int threads) {
    for (; seated_ < threads; ++seated_) {
      try {
        std::thread([this, self = seated_] { serve(self); }).detach();
      } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the others steal this share
      }
    }
  }

  void launch(const Job& job, Share whole) {
    for (int thread = 0; thread < whole.threads; ++thread) {
      Seat& seat = seats_[thread];
      seat.job = job;
      seat.grains_done.store(0, std::memory_order_relaxed);
      seat.share.store(whole, std::memory_order_release);
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);  // a worker sees its share, or is seen asleep
    for (int thread = 1; thread < whole.threads; ++thread) {
      std::atomic<int>& asleep = seats_[thread].asleep;
      if (asleep.load(std::memory_order_relaxed) == 0) continue;
      asleep.store(0);
      futex(asleep, FUTEX_WAKE_PRIVATE);
    }
  }

  void join(const Partition& partition) const {
    for (int pauses = 1;; ++pauses) {
      int done = 0;
      for (int thread = 0; thread < partition.threads; ++thread) {
        done += seats_[thread].grains_done.load(std::memory_order_acquire);
      }
      if (done == partition.threads * partition.grains) return;
      __builtin_ia32_pause();
      if (pauses < pauses_per_join_yield) continue;
      std::this_thread::yield();
      pauses = 0;
    }
  }

  [[noreturn]] void serve(int self) {
    pthread_setname_np(pthread_self(), "tenweld");
    for (Share share{};;) {
      share = await_launch(seats_[self], share.launch);
      work(self, share);
    }
  }

  static Share await_launch(Seat& seat, std::uint64_t last_launch) {
    std::chrono::steady_clock::time_point deadline;
    for (int round = 0;; ++round) {
      for (int pauses = 0; pauses < pauses_per_idle_yield; ++pauses) {
        const Share share = seat.share.load(std::memory_order_acquire);
        if (share.launch != last_launch) return share;
        __builtin_ia32_pause();
      }
      const auto now = std::chrono::steady_clock::now();
      if (round == 0) deadline = now + spin_time;
      if (now < deadline) {
        std::this_thread::yield();
        continue;
      }
      seat.asleep.store(1);
      if (seat.share.load().launch == last_launch) futex(seat.asleep, FUTEX_WAIT_PRIVATE);
      seat.asleep.store(0);
    }
  }

  // Its own share first, then the others', half of what is left at a time.
  void work(int self, Share launched) {
    Seat& own = seats_[self];
    const int threads = launched.threads;
    bool first = true;
    int done = 0;
    for (int distance = 0; distance < threads; ++distance) {
      const int owner = self + distance - (self + distance < threads ? 0 : threads);
      std::atomic<Share>& share = seats_[owner].share;
      Share seen = share.load(std::memory_order_relaxed);
      while (seen.launch == launched.launch && seen.front < seen.back) {
        const int grains = (seen.back - seen.front + 1) / 2;
        Share rest = seen;
        if (owner == self) {
          rest.front += grains;
        } else {
          rest.back -= grains;
        }
        if (!share.compare_exchange_weak(seen, rest, std::memory_order_acquire)) continue;
        const int first_grain = owner == self ? seen.front : rest.back;
        const Range range = own.job.partition.range(owner, first_grain, first_grain + grains);
        if (range.begin < range.end) run_range(own.job, range, self, std::exchange(first, false));
        done += grains;
        own.grains_done.store(done, std::memory_order_release);
        seen = rest;
      }
    }
  }

  // The lowest range's exception wins, so that the message doesn't depend on timing.
  void run_range(const Job& job, Range range, int self, bool first) {
    try {
      job.function(job.context, range, self, first);
    } catch (...) {
      const std::lock_guard lock(failure_mutex_);
      if (failure_ && failed_task_ < range.begin) return;
      failure_ = std::current_exception();
      failed_task_ = range.begin;
    }
  }

  std::array<Seat, max_threads> seats_;  // the first is the caller's
  std::atomic<bool> taken_ = false;
  int seated_ = 1;
  std::uint64_t launches_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::int64_t failed_task_ = 0;
};

std::atomic<int> chosen_thread_count = 0;
// Never destroyed, so that exit doesn't race with workers.
std::atomic<Pool*> current_pool = nullptr;

[[gnu::constructor]] void forget_pool_in_children() {
  pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });
}

Pool& process_pool() {
  Pool* pool = current_pool.load(std::memory_order_acquire);
  if (pool != nullptr) return *pool;
  auto* fresh = new Pool;
  if (current_pool.compare_exchange_strong(pool, fresh)) return *fresh;
  delete fresh;
  return *pool;
}

}  // namespace

int thread_count() {
  if (const int chosen = chosen_thread_count.load(std::memory_order_relaxed)) return chosen;
  static const int by_default = default_thread_count(environment(), usable_cores());
  return by_default;
}

void set_thread_count(int count) {
  if (count < 0 || count > max_threads) {
    throw Error(fmt::format("the thread count must be from 1 to {}, or 0 for the default; got {}",
                            max_threads, count));
  }
  chosen_thread_count.store(count, std::memory_order_relaxed);
}

void run_parallel(const Partition& partition, RangeFunction function, const void* context) {
  if (partition.threads > 1 && process_pool().try_run({partition, function, context})) return;
  if (partition.tasks > 0) function(context, {0, partition.tasks}, 0, true);
}

}  // namespace tenweld::runtime
