// A file's table of contents. Readers give one whose every entry lies inside the file, or throw FormatError.
#pragma once

#include <tenweld/gguf.h>

#include <string_view>
#include <vector>

namespace tenweld::formats {

struct Entry {
  std::string name;
  DType dtype = f32;
  std::vector<std::int64_t> shape;
  std::string_view bytes;
  bool big_endian = false;
  bool column_major = false;
  std::optional<BlockFormat> blocks;  // if so, the dtype is u8 and the last axis counts bytes
};

struct Contents {
  FileFormat format = FileFormat::npy;
  std::vector<Entry> entries;
  Metadata metadata;
  GgufMetadata typed_metadata;
};

Contents read_contents(std::string_view file);

// For the readers and writers.

// Refuses a rank or a size that no Tensor can have.
std::uint64_t byte_count(const Entry& entry);
// These take bytes off the front of the file.
std::uint64_t take_little_endian(std::string_view& file, std::size_t width);
std::string_view take_header(std::string_view& file, std::uint64_t length);
// The spaces that bring a header of this length to a multiple of 64, so that the data is aligned.
std::string header_padding(std::size_t length);
std::string little_endian(std::uint64_t value, std::size_t width);
// Text from a file, escaped and cut short for a message.
std::string shown(std::string_view text);

}  // namespace tenweld::formats
