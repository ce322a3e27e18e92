#include "runtime/heap.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "ir/plan.h"
#include "runtime/error.h"
#include "runtime/fork.h"
#include "runtime/resources.h"

namespace tenweld::runtime {
namespace {

constexpr std::int64_t page_bytes = 4096;
constexpr std::int64_t huge_page_bytes = 2 << 20;
constexpr std::int64_t least_mapping_bytes = 64 << 20;

constexpr std::int64_t next_multiple(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

std::int64_t offset_in(const std::byte* address, std::int64_t unit) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % unit);
}

std::byte* align_up(std::byte* address, std::int64_t unit) {
  return address + (unit - offset_in(address, unit)) % unit;
}

// Arrays that start at one offset in a page compete for cache sets, and the CPU confuses their loads and
// stores. The stagger moves each block's successor on by about a quarter of a page.
std::int64_t block_size(std::int64_t bytes) {
  constexpr std::int64_t stagger = 17 * ir::buffer_alignment;
  const std::int64_t aligned = next_multiple(std::max<std::int64_t>(bytes, 1), ir::buffer_alignment);
  return aligned % page_bytes == 0 ? aligned + stagger : aligned;
}

[[noreturn]] void refuse_allocation(std::int64_t bytes, std::string_view cause) {
  throw MemoryError(fmt::format("can't allocate {} bytes ({:.1f} GiB): {}", bytes,
                                static_cast<double>(bytes) / (1 << 30), cause));
}

// Null if the system refuses.
std::byte* map_huge_pages(std::int64_t bytes) {
  void* mapping =
      mmap(nullptr, bytes + huge_page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* const unaligned = static_cast<std::byte*>(mapping);
  std::byte* const start = align_up(unaligned, huge_page_bytes);
  if (start != unaligned) munmap(unaligned, start - unaligned);
  munmap(start + bytes, huge_page_bytes - (start - unaligned));
  madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

}  // namespace

Heap& Heap::global() {
  // Never destroyed: a static Tensor may outlive any static here.
  static Heap& heap = *[] {
    const std::int64_t memory = usable_memory();
    return new Heap(memory, std::min(memory / 16, std::int64_t{1} << 30));
  }();
  return heap;
}

Heap::Heap(std::int64_t limit, std::int64_t cache_capacity)
    : limit_(limit), cache_capacity_(cache_capacity) {}

Heap::~Heap() {
  unmap(fresh_, fresh_end_);
  shrink_cache(0);
}

std::byte* Heap::allocate(std::int64_t bytes) {
  const ForkSafeLock lock(mutex_);
  if (bytes < 0 || bytes > limit_ - usage_.live) {
    refuse_allocation(bytes,
                      fmt::format("this process may use {} bytes, and tensors hold {}", limit_, usage_.live));
  }
  const std::int64_t size = block_size(bytes);
  std::byte* block = take_cached(size);
  if (block == nullptr) {
    shrink_cache(limit_ - usage_.live - size);
    block = take_fresh(size);
  }
  if (block == nullptr) refuse_allocation(bytes, "the system has no more memory to give");
  usage_.live += size;
  usage_.peak = std::max(usage_.peak, usage_.live);
  return block;
}

void Heap::release(std::byte* block, std::int64_t bytes) {
  const ForkSafeLock lock(mutex_);
  const std::int64_t size = block_size(bytes);
  usage_.live -= size;
  insert_run(block, size);
  shrink_cache(cache_capacity_);
}

Heap::Usage Heap::usage() {
  const ForkSafeLock lock(mutex_);
  return usage_;
}

void Heap::trim() {
  const ForkSafeLock lock(mutex_);
  shrink_cache(0);
  usage_.peak = usage_.live;
}

// Best fit, lowest address first: a loop gets the same blocks at each turn, still in cache.
std::byte* Heap::take_cached(std::int64_t bytes) {
  const auto fit = by_size_.lower_bound({bytes, nullptr});
  if (fit == by_size_.end()) return nullptr;
  const auto [size, start] = *fit;
  erase_run(start, size);
  insert_run(start + bytes, size - bytes);
  return start;
}

std::byte* Heap::take_fresh(std::int64_t bytes) {
  // Grow the last run, so that a buffer that is a little larger at each call reuses its pages.
  if (const auto after = by_address_.lower_bound(fresh_); after != by_address_.begin()) {
    const auto [start, size] = *std::prev(after);
    if (start + size == fresh_ && fresh_end_ - start >= bytes) {
      erase_run(start, size);
      fresh_ = start;
    }
  }
  if (fresh_end_ - fresh_ < bytes) {
    const std::int64_t stagger = offset_in(fresh_, page_bytes);
    const std::int64_t size = next_multiple(std::max(stagger + bytes, least_mapping_bytes), huge_page_bytes);
    std::byte* const mapping = map_huge_pages(size);
    if (mapping == nullptr) return nullptr;
    unmap(fresh_, fresh_end_);
    fresh_ = mapping + stagger;
    staggered_starts_.insert(fresh_);
    fresh_end_ = mapping + size;
  }
  return std::exchange(fresh_, fresh_ + bytes);
}

void Heap::insert_run(std::byte* start, std::int64_t bytes) {
  if (bytes == 0) return;
  if (const auto next = by_address_.find(start + bytes); next != by_address_.end()) {
    bytes += next->second;
    erase_run(next->first, next->second);
  }
  if (const auto after = by_address_.lower_bound(start); after != by_address_.begin()) {
    const auto [previous, previous_bytes] = *std::prev(after);
    if (previous + previous_bytes == start) {
      erase_run(previous, previous_bytes);
      start = previous;
      bytes += previous_bytes;
    }
  }
  by_address_.emplace(start, bytes);
  by_size_.emplace(bytes, start);
  usage_.cached += bytes;
}

void Heap::erase_run(std::byte* start, std::int64_t bytes) {
  by_address_.erase(start);
  by_size_.erase({bytes, start});
  usage_.cached -= bytes;
}

// Gives back the whole pages. The ends share pages with live blocks, and wait to be joined by them.
void Heap::unmap(std::byte* start, std::byte* end) {
  std::byte* const page = start - offset_in(start, page_bytes);
  if (end - page >= page_bytes && staggered_starts_.erase(start) != 0) start = page;
  std::byte* const first_page = std::min(align_up(start, page_bytes), end);
  std::byte* const last_page_end = std::max(end - offset_in(end, page_bytes), first_page);
  if (first_page != last_page_end) munmap(first_page, last_page_end - first_page);
  insert_run(start, first_page - start);
  insert_run(last_page_end, end - last_page_end);
}

void Heap::shrink_cache(std::int64_t capacity) {
  while (usage_.cached > capacity && !by_size_.empty()) {
    const auto [size, start] = *by_size_.rbegin();
    const std::int64_t cached_before = usage_.cached;
    const std::int64_t cut = std::min(size, cached_before - capacity + huge_page_bytes);
    erase_run(start, size);
    insert_run(start, size - cut);
    unmap(start + (size - cut), start + size);
    if (usage_.cached == cached_before) return;  // only parts of pages are left
  }
}

}  // namespace tenweld::runtime
