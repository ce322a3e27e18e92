// What the readers of model files share.
#pragma once

#include <fmt/core.h>
#include <tenweld/files.h>

#include <filesystem>

namespace llm {

namespace tw = tenweld;
using Path = std::filesystem::path;

// A fault in a file whose path the message still lacks.
class Refusal : public tw::FormatError {
 public:
  using FormatError::FormatError;
};

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw Refusal(fmt::format(cause, std::forward<Arguments>(arguments)...));
}

// Calls `read`, and names the file if it refuses.
template <typename Read>
auto reading(const Path& path, const Read& read) {
  try {
    return read();
  } catch (const Refusal& refusal) {
    throw tw::FormatError(fmt::format("{}: {}", path.string(), refusal.what()));
  }
}

struct MappedBytes {
  explicit MappedBytes(const Path& path) {
    const tw::Tensor whole = tw::load_bytes(path);
    const tw::Memory memory = whole.memory();
    bytes = {static_cast<const char*>(memory.data), static_cast<std::size_t>(whole.size().value())};
    owner = memory.owner;
  }

  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

}  // namespace llm
