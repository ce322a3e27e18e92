// Both classes throw FileError.
#pragma once

#include <string>
#include <string_view>

namespace tenweld::formats {

class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// Writes beside the path, and takes its place at commit(). Until then, whatever happens, an old file is
// whole.
class ReplacingFile {
 public:
  explicit ReplacingFile(std::string path);
  ~ReplacingFile();
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  std::string path_;
  std::string destination_;  // the path, through any links
  std::string draft_;
  int descriptor_ = -1;
};

}  // namespace tenweld::formats
