#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace tenweld::runtime {

// A shared handle to bytes, one pointer wide. A default-made one is null, and has no other use.
class Buffer {
 public:
  enum class Kind : std::uint8_t {
    owned,
    borrowed,  // someone else's, and may change at any time
    frozen,    // someone else's, and never changes, as a mapped file
  };

  // Uninitialised and 64-byte aligned. Throws MemoryError, with the figure, if it can't fit.
  static Buffer allocate(std::int64_t bytes);
  // Zeros, on small pages that take memory only once they are written.
  static Buffer reserve(std::int64_t bytes);
  // `kind` is borrowed or frozen. `owner`, which may be null, is dropped with the last handle.
  static Buffer wrap(const void* data, std::int64_t bytes, Kind kind, std::shared_ptr<const void> owner);

  Buffer() = default;
  Buffer(const Buffer& other) noexcept : header_(other.header_) {
    if (header_ != nullptr) header_->handles.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Buffer() {
    if (header_ == nullptr) return;
    if (is_only_handle() || header_->handles.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy(header_);
  }

  explicit operator bool() const { return header_ != nullptr; }
  bool operator==(const Buffer&) const = default;

  [[nodiscard]] std::byte* data() const { return header_->data; }
  [[nodiscard]] std::int64_t size() const { return header_->size; }
  [[nodiscard]] Kind kind() const { return header_->kind; }

  // Ask before overwriting a filled buffer. True if it is owned and this is its only handle; it then gets a
  // new identity, so that nothing derived from the old bytes is taken for the new.
  [[nodiscard]] bool claim_for_writing() const {
    if (kind() != Kind::owned || !is_only_handle()) return false;
    header_->identity.store(0, std::memory_order_relaxed);
    return true;
  }

  // Equal identities mean equal bytes. Never reused; a borrowed buffer gives a new one each time.
  [[nodiscard]] std::uint64_t identity() const;

 private:
  struct Header {
    std::byte* data;
    std::int64_t size;
    Kind kind;
    std::shared_ptr<const void> owner;
    std::atomic<std::int64_t> handles = 1;
    std::atomic<std::uint64_t> identity = 0;  // 0 until asked for
  };

  explicit Buffer(Header* header) : header_(header) {}
  [[nodiscard]] bool is_only_handle() const { return header_->handles.load(std::memory_order_acquire) == 1; }
  static void destroy(Header* header) noexcept;

  Header* header_ = nullptr;
};

}  // namespace tenweld::runtime
