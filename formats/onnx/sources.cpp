#include "formats/onnx/sources.h"

#include <algorithm>

#include "formats/contents.h"
#include "formats/file_system.h"
#include "formats/onnx/value.h"

namespace tenweld::onnx {
namespace {

namespace fs = std::filesystem;

// A smaller file is copied, and then nothing that happens to it matters.
constexpr std::size_t least_mapped_bytes = 16 << 20;

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path result = fs::canonical(path, error);
  if (error)
    throw FileError(fmt::format("{}: {}", formats::shown(path.string()), error.message()), error.value());
  return result;
}

}  // namespace

Bytes Bytes::owning(std::string contents) {
  const auto owner = std::make_shared<const std::string>(std::move(contents));
  return {*owner, owner};
}

Bytes Sources::open(const fs::path& path) {
  auto& [view, owner] = opened_[path];
  if (const auto held = owner.lock()) return {view, held};
  const auto file = std::make_shared<const formats::MappedFile>(path);
  Bytes bytes{file->bytes(), file};
  if (bytes.view.size() < least_mapped_bytes) {
    bytes = Bytes::owning(std::string(bytes.view));
  } else {
    Mapped& mapped = mapped_.emplace_back(Mapped{resolved(path), {}});
    stat(mapped.path.c_str(), &mapped.status);
  }
  view = bytes.view;
  owner = bytes.owner;
  return bytes;
}

Bytes Sources::external(const std::string& location) {
  if (model_path_.empty())
    fail("its data is in the file {}; load the model by its path", formats::shown(location));
  const fs::path relative = fs::path(location).lexically_normal();
  if (!location.empty() && !location.contains('\0') && relative.is_relative() && *relative.begin() != "..") {
    const fs::path folder = resolved(fs::absolute(model_path_).parent_path());
    const fs::path path = resolved(folder / relative);
    // In a download cache, the model and its data are both links into one other folder.
    if (is_inside(path, folder) || path.parent_path() == resolved(model_path_).parent_path())
      return open(path);
  }
  fail("its data is in {}, which is not inside the model's folder", formats::shown(location));
}

void Sources::require_unchanged() const {
  for (const auto& [path, then] : mapped_) {
    struct stat now{};
    // A file that was removed or replaced lives on in its mapping.
    if (stat(path.c_str(), &now) != 0 || now.st_dev != then.st_dev || now.st_ino != then.st_ino) continue;
    if (now.st_size == then.st_size && now.st_mtim.tv_sec == then.st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == then.st_mtim.tv_nsec) {
      continue;
    }
    throw FileError(
        fmt::format("{} has been rewritten since the model was loaded; load it again", path.string()),
        ESTALE);
  }
}

}  // namespace tenweld::onnx
