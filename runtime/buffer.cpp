#include "runtime/buffer.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <new>

#include "ir/plan.h"
#include "runtime/error.h"
#include "runtime/heap.h"

namespace tenweld::runtime {
namespace {

// A small buffer lies behind its header, in one block from the C++ allocator's per-thread cache.
bool is_small(std::int64_t bytes) { return bytes >= 0 && bytes < (16 << 10); }

std::uint64_t new_identity() {
  static std::atomic<std::uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace

Buffer Buffer::allocate(std::int64_t bytes) {
  if (is_small(bytes)) {
    std::size_t space = bytes + ir::buffer_alignment;
    auto* header = new (::operator new(sizeof(Header) + space)) Header{nullptr, bytes, Kind::owned};
    void* data = header + 1;
    header->data = static_cast<std::byte*>(std::align(ir::buffer_alignment, bytes, data, space));
    return Buffer(header);
  }
  Buffer buffer = wrap(nullptr, 0, Kind::owned, nullptr);
  buffer.header_->data = Heap::global().allocate(bytes);
  buffer.header_->size = bytes;
  return buffer;
}

Buffer Buffer::reserve(std::int64_t bytes) {
  const std::size_t length = std::max<std::int64_t>(bytes, 1);
  void* const data =
      mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw MemoryError(fmt::format("can't reserve {} bytes of address space", bytes));
  madvise(data, length, MADV_NOHUGEPAGE);
  return wrap(data, bytes, Kind::owned, {data, [length](void* start) { munmap(start, length); }});
}

Buffer Buffer::wrap(const void* data, std::int64_t bytes, Kind kind, std::shared_ptr<const void> owner) {
  auto* start = static_cast<std::byte*>(const_cast<void*>(data));
  return Buffer(new (::operator new(sizeof(Header))) Header{start, bytes, kind, std::move(owner)});
}

void Buffer::destroy(Header* header) noexcept {
  if (header->kind == Kind::owned && !header->owner && !is_small(header->size))
    Heap::global().release(header->data, header->size);
  header->~Header();
  ::operator delete(header);
}

std::uint64_t Buffer::identity() const {
  if (kind() == Kind::borrowed) return new_identity();
  std::uint64_t unset = 0;
  header_->identity.compare_exchange_strong(unset, new_identity(), std::memory_order_relaxed);
  return header_->identity.load(std::memory_order_relaxed);
}

}  // namespace tenweld::runtime
