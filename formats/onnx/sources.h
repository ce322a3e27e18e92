// The bytes that a model's tensors lie in: its own file, and external data beside it.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tenweld::onnx {

struct Bytes {
  static Bytes owning(std::string contents);

  std::string_view view;
  std::shared_ptr<const void> owner;
};

class Sources {
 public:
  // For a model that has no file, and so no folder.
  Sources() = default;
  explicit Sources(const std::string& model_path) : model_path_(model_path) {}

  Bytes model() { return open(model_path_); }
  // Throws FormatError unless the file is inside the model's folder.
  Bytes external(const std::string& location);

  // Throws FileError if a mapped file has been rewritten in place, and so no longer holds the weights.
  void require_unchanged() const;

 private:
  struct Mapped {
    std::filesystem::path path;
    struct stat status;
  };

  Bytes open(const std::filesystem::path& path);

  std::filesystem::path model_path_;
  std::map<std::filesystem::path, std::pair<std::string_view, std::weak_ptr<const void>>> opened_;
  std::vector<Mapped> mapped_;
};

}  // namespace tenweld::onnx
