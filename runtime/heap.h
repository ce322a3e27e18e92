#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace tenweld::runtime {

// Memory for all but small buffers. Blocks are packed on huge pages, and freed ones stay mapped up to a cap,
// so a warm program takes no page fault.
class Heap {
 public:
  struct Usage {
    std::int64_t live = 0;
    std::int64_t peak = 0;    // of `live`
    std::int64_t cached = 0;  // freed, and still mapped
  };

  // The one behind Buffer.
  static Heap& global();

  // Live blocks never total more than `limit` bytes.
  Heap(std::int64_t limit, std::int64_t cache_capacity);
  ~Heap();

  // 64-byte aligned. Throws MemoryError, with the figure, if it can't fit.
  std::byte* allocate(std::int64_t bytes);
  void release(std::byte* block, std::int64_t bytes);

  Usage usage();
  // Unmaps the cached blocks, and starts a new peak.
  void trim();

 private:
  std::byte* take_cached(std::int64_t bytes);
  std::byte* take_fresh(std::int64_t bytes);
  void insert_run(std::byte* start, std::int64_t bytes);
  void erase_run(std::byte* start, std::int64_t bytes);
  void unmap(std::byte* start, std::byte* end);
  void shrink_cache(std::int64_t capacity);

  std::mutex mutex_;
  std::int64_t limit_;
  std::int64_t cache_capacity_;
  Usage usage_;
  // Free runs. No two touch.
  std::map<std::byte*, std::int64_t> by_address_;
  std::set<std::pair<std::int64_t, std::byte*>> by_size_;
  // Where each mapping's first block starts. The bytes before it in its page are never handed out.
  std::set<std::byte*> staggered_starts_;
  // The untouched end of the newest mapping.
  std::byte* fresh_ = nullptr;
  std::byte* fresh_end_ = nullptr;
};

}  // namespace tenweld::runtime
