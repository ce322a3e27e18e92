// An entry is a checksum, the key's length, the key and the value, in a file named for the key's hash. It is
// written under another name and renamed, and its modification time says when it was last used.
#include "runtime/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/digest.h"

namespace tenweld::runtime {
namespace {

constexpr std::string_view entry_suffix = ".kernel";
// A scan of the folder would slow every first compile, so it runs about this often while the cache fills
// once.
constexpr std::int64_t scans_per_capacity = 64;

struct EntryHeader {
  std::uint64_t checksum;  // of all that follows it
  std::uint64_t key_bytes;
};

struct EntryFile {
  std::pair<std::int64_t, std::int64_t> last_use;
  std::int64_t bytes;
  std::string name;
};

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }

  // Nothing unless it is open, of this type, and writable by this user alone: entries are run as code.
  [[nodiscard]] std::optional<std::int64_t> size_if_trusted(mode_t type) const {
    struct stat status{};
    if (fstat(number_, &status) != 0 || (status.st_mode & S_IFMT) != type) return std::nullopt;
    if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return std::nullopt;
    return status.st_size;
  }

 private:
  int number_;
};

Descriptor open_folder(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void create_private_folder(const std::filesystem::path& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno != ENOENT || !path.has_parent_path()) return;
  create_private_folder(path.parent_path());
  mkdir(path.c_str(), S_IRWXU);
}

std::string entry_name(std::string_view key) { return digest(key).append(entry_suffix); }

// Also true of what a killed writer left behind.
bool is_entry_name(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == digest_digits &&
         name.substr(digest_digits).starts_with(entry_suffix);
}

std::uint64_t checksum_of(std::string_view entry) {
  entry.remove_prefix(sizeof(EntryHeader::checksum));
  return XXH3_64bits(entry.data(), entry.size());
}

std::vector<EntryFile> list_entries(const Descriptor& folder) {
  std::vector<EntryFile> entries;
  DIR* const opened = fdopendir(openat(folder.number(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened == nullptr) return entries;
  const std::shared_ptr<DIR> listing(opened, closedir);
  while (const dirent* file = readdir(opened)) {
    struct stat status{};
    if (!is_entry_name(file->d_name)) continue;
    if (fstatat(folder.number(), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, status.st_size, file->d_name});
  }
  return entries;
}

void keep_most_recent(const Descriptor& folder, std::int64_t bytes) {
  std::vector<EntryFile> entries = list_entries(folder);
  std::ranges::sort(entries, std::greater{}, &EntryFile::last_use);
  for (const EntryFile& entry : entries) {
    bytes -= entry.bytes;
    if (bytes < 0) unlinkat(folder.number(), entry.name.c_str(), 0);
  }
}

}  // namespace

DiskCache::DiskCache(std::string folder, std::int64_t capacity)
    : folder_(std::move(folder)), capacity_(capacity) {}

std::optional<std::string> DiskCache::read(std::string_view key) const {
  const Descriptor folder = open_folder(folder_);
  if (!folder.size_if_trusted(S_IFDIR)) return std::nullopt;
  const Descriptor file(
      openat(folder.number(), entry_name(key).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const std::size_t value_start = sizeof(EntryHeader) + key.size();
  const std::int64_t size = file.size_if_trusted(S_IFREG).value_or(0);
  if (std::cmp_less(size, value_start) || size > capacity_) return std::nullopt;

  std::string entry(size, '\0');
  if (::read(file.number(), entry.data(), entry.size()) != size) return std::nullopt;
  EntryHeader header{};
  std::memcpy(&header, entry.data(), sizeof header);
  if (header.checksum != checksum_of(entry) || header.key_bytes != key.size()) return std::nullopt;
  if (entry.compare(sizeof header, key.size(), key) != 0) return std::nullopt;
  futimens(file.number(), nullptr);
  return entry.substr(value_start);
}

void DiskCache::write(std::string_view key, std::string_view value) const {
  create_private_folder(folder_);
  const Descriptor folder = open_folder(folder_);
  if (!folder.size_if_trusted(S_IFDIR)) return;

  EntryHeader header{0, key.size()};
  std::string entry = std::string(sizeof header, '\0').append(key).append(value);
  std::memcpy(entry.data(), &header, sizeof header);
  header.checksum = checksum_of(entry);
  std::memcpy(entry.data(), &header, sizeof header);

  const std::string name = entry_name(key);
  const std::string draft = fmt::format("{}.{}", name, gettid());
  const Descriptor file(
      openat(folder.number(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (::write(file.number(), entry.data(), entry.size()) != std::ssize(entry) ||
      renameat(folder.number(), draft.c_str(), folder.number(), name.c_str()) != 0) {
    unlinkat(folder.number(), draft.c_str(), 0);
  }

  // The checksum serves as a random number, so processes need share no count of bytes.
  const std::uint64_t bytes_between_scans = capacity_ / scans_per_capacity + 1;
  if (header.checksum % bytes_between_scans < entry.size()) keep_most_recent(folder, capacity_ / 8 * 7);
}

DiskCache::Usage DiskCache::usage() const {
  Usage usage;
  for (const EntryFile& entry : list_entries(open_folder(folder_))) {
    ++usage.entries;
    usage.bytes += entry.bytes;
  }
  return usage;
}

void DiskCache::clear() const { keep_most_recent(open_folder(folder_), -1); }

}  // namespace tenweld::runtime
