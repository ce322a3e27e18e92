#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tenweld::runtime {

// A folder of compiled kernels that any number of processes share. Nothing here fails: an entry that can't be
// trusted is a miss, and one that can't be written is left out.
class DiskCache {
 public:
  static constexpr std::int64_t default_capacity = std::int64_t{256} << 20;

  struct Usage {
    std::int64_t entries = 0;
    std::int64_t bytes = 0;
  };

  // An empty name gives a cache that holds nothing.
  explicit DiskCache(std::string folder, std::int64_t capacity = default_capacity);

  [[nodiscard]] std::optional<std::string> read(std::string_view key) const;
  void write(std::string_view key, std::string_view value) const;

  [[nodiscard]] Usage usage() const;
  // Removes the entries, and leaves any other file alone.
  void clear() const;

 private:
  std::string folder_;
  std::int64_t capacity_;
};

}  // namespace tenweld::runtime
