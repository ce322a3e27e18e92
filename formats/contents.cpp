#include "formats/contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "formats/gguf.h"
#include "formats/npy.h"
#include "formats/safetensors.h"

namespace tenweld::formats {

Contents read_contents(std::string_view file) {
  if (is_npy(file)) return read_npy(file);
  if (is_gguf(file)) return read_gguf(file);
  if (is_safetensors(file)) return read_safetensors(file);
  if (file.empty()) throw FormatError("it is empty");
  if (file.starts_with("PK\3\4")) {
    throw FormatError("it is a zip archive, such as .npz or a PyTorch checkpoint; save it as safetensors");
  }
  if (file.starts_with("version https://git-lfs")) {
    throw FormatError("it is a Git LFS pointer; fetch the real file with `git lfs pull`");
  }
  throw FormatError("it is not npy, safetensors or GGUF; it starts with " + shown(file.substr(0, 16)));
}

std::uint64_t byte_count(const Entry& entry) {
  if (std::ssize(entry.shape) > max_rank) {
    throw FormatError(fmt::format("a shape has {} axes; the most is {}", entry.shape.size(), max_rank));
  }
  // An empty tensor's other sizes are held to this too, so that its strides can't overflow.
  constexpr std::int64_t most_bytes = std::int64_t{1} << 48;
  std::int64_t bytes = size_of(entry.dtype);
  for (const std::int64_t size : entry.shape) {
    if (size < 0 || size > most_bytes / bytes) {
      throw FormatError(fmt::format("the shape [{}] is too large", fmt::join(entry.shape, ", ")));
    }
    bytes *= std::max<std::int64_t>(size, 1);
  }
  return !std::ranges::contains(entry.shape, 0) ? bytes : 0;
}

std::uint64_t take_little_endian(std::string_view& file, std::size_t width) {
  std::uint64_t value = 0;
  std::memcpy(&value, take_header(file, width).data(), width);
  return value;
}

std::string_view take_header(std::string_view& file, std::uint64_t length) {
  if (length > file.size()) {
    throw FormatError(fmt::format("its header is cut short: {} of {} bytes are there", file.size(), length));
  }
  const std::string_view header = file.substr(0, length);
  file.remove_prefix(length);
  return header;
}

std::string header_padding(std::size_t length) {
  std::string spaces(-length % 64, ' ');
  return spaces;
}

std::string little_endian(std::uint64_t value, std::size_t width) {
  return {reinterpret_cast<const char*>(&value), width};
}

std::string shown(std::string_view text) {
  constexpr std::size_t longest = 120;
  std::string result = "\"";
  for (const char c : text.substr(0, longest)) {
    const bool is_plain = c >= ' ' && c <= '~';
    result += is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return result + (text.size() > longest ? "\"..." : "\"");
}

}  // namespace tenweld::formats
