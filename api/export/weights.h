#pragma once

#include "api/export/files.h"
#include "api/export/interface.h"
#include "api/export/planned.h"

namespace tenweld::detail {

// The weights file: a header of 64 bytes, the first state, and then the fixed arrays, each at a multiple
// of 64. It is little-endian, as every target is.
class WeightsFile {
 public:
  static constexpr std::uint64_t version = 1;
  static constexpr std::int64_t header_bytes = 64;

  WeightsFile(const PlannedFunction& planned, const Interface& interface);

  [[nodiscard]] std::int64_t size() const { return size_; }
  // Of one of the plan's fixed arrays.
  [[nodiscard]] std::int64_t offset(int array) const { return offsets_.at(array); }

  // A digest of the contents and of the code that reads them.
  [[nodiscard]] std::string identity(std::string_view code) const;
  void move_to(ExportedFiles& files, const std::string& identity) &&;

 private:
  std::int64_t append(std::string_view bytes);
  template <typename Bytes>
  std::string_view keep(Bytes bytes);

  std::vector<std::string_view> pieces_;
  std::vector<std::shared_ptr<const void>> owners_;
  std::map<int, std::int64_t> offsets_;
  std::int64_t size_ = header_bytes;
};

}  // namespace tenweld::detail
