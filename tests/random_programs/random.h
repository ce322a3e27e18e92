#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <vector>

namespace tenweld::proof {

// SplitMix64. The standard distributions differ between libraries, and a seed must replay anywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) { state_ = bits(); }

  std::uint64_t bits() {
    std::uint64_t value = state_ += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
  }

  // 0 if the bound is not positive.
  std::int64_t below(std::int64_t bound) { return bound > 0 ? static_cast<std::int64_t>(bits() % bound) : 0; }
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  bool one_in(int count) { return below(count) == 0; }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  template <typename T>
  const T& pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  // 0 to count - 1 in any order.
  std::vector<std::int64_t> permutation(std::int64_t count) {
    std::vector<std::int64_t> order;
    for (std::int64_t next = 0; next < count; ++next) order.insert(order.begin() + below(next + 1), next);
    return order;
  }

 private:
  std::uint64_t state_;
};

}  // namespace tenweld::proof
