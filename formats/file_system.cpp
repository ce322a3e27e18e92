#include "formats/file_system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tenweld/files.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>

namespace tenweld::formats {
namespace {

[[noreturn]] void fail(std::string_view op, const std::string& path, int error_number) {
  throw FileError(fmt::format("{}: {}: {}", op, path, std::generic_category().message(error_number)),
                  error_number);
}

// The status of the file that is there, if one is. Anything but a regular file is refused.
std::optional<struct stat> regular_file(std::string_view op, const std::string& path) {
  if (path.contains('\0')) throw ValueError(fmt::format("{}: the path holds a null character", op));
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  if (S_ISDIR(status.st_mode)) fail(op, path, EISDIR);
  if (!S_ISREG(status.st_mode)) throw FileError(fmt::format("{}: {}: not a regular file", op, path), EINVAL);
  return status;
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  regular_file("load", path);
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("load", path, errno);
  // Asked of the open file: a save may have replaced the one at the path.
  const auto size = static_cast<std::size_t>(lseek(descriptor, 0, SEEK_END));
  void* const data = size == 0 ? nullptr : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int error_number = errno;
  close(descriptor);
  if (data == MAP_FAILED) fail("load", path, error_number);
  bytes_ = {static_cast<const char*>(data), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

ReplacingFile::ReplacingFile(std::string path) : path_(std::move(path)) {
  const std::optional<struct stat> old = regular_file("save", path_);
  if (old && access(path_.c_str(), W_OK) != 0) fail("save", path_, errno);
  std::error_code error;
  std::filesystem::path destination = std::filesystem::weakly_canonical(path_, error);
  if (error) fail("save", path_, error.value());
  destination_ = destination;
  std::random_device random;
  draft_ = destination.replace_filename(fmt::format(".tenweld-{:08x}{:08x}.part", random(), random()));
  const mode_t mode = old ? old->st_mode & ACCESSPERMS : DEFFILEMODE;
  descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ < 0) fail("save", path_, errno);
  if (old) fchmod(descriptor_, mode);  // whatever the umask
}

ReplacingFile::~ReplacingFile() {
  close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void ReplacingFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail("save", path_, errno);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void ReplacingFile::commit() {
  if (fsync(descriptor_) != 0 || rename(draft_.c_str(), destination_.c_str()) != 0)
    fail("save", path_, errno);
  draft_.clear();
}

}  // namespace tenweld::formats
