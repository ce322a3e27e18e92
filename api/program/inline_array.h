#pragma once

#include <array>
#include <memory>
#include <span>

namespace tenweld::detail {

// Uninitialised plain values, on the stack if they are few, so that a small call allocates nothing.
template <typename T>
class InlineArray : public std::span<T> {
 public:
  explicit InlineArray(std::size_t size) {
    if (size > few_.size()) many_ = std::make_unique<T[]>(size);  // NOLINT(*-avoid-c-arrays)
    std::span<T>::operator=({many_ ? many_.get() : few_.data(), size});
  }
  InlineArray(const InlineArray&) = delete;
  InlineArray& operator=(const InlineArray&) = delete;

 private:
  std::array<T, 32> few_;
  std::unique_ptr<T[]> many_;  // NOLINT(*-avoid-c-arrays)
};

}  // namespace tenweld::detail
