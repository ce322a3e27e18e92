// The format is described in the documentation of numpy.lib.format: a magic string, a version, the header's
// length, a Python dict literal, and the elements.
#include "formats/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

namespace tenweld::formats {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
// In DType's order.
constexpr std::array<std::string_view, 13> type_codes{"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                                      "u4", "u8", "f2", "",   "f4", "f8"};

// As much of Python's literals as a header of plain numbers uses.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Entry parse() {
    std::set<std::string_view> keys;
    parse_items("{", "}", [&] {
      const std::string_view key = parse_string();
      if (!keys.insert(key).second) throw FormatError("its header repeats the key " + shown(key));
      expect(":");
      parse_value(key);
    });
    skip_space();
    if (!rest_.empty()) fail("nothing more");
    if (keys.size() != 3) throw FormatError("its header lacks one of descr, fortran_order and shape");
    return entry_;
  }

 private:
  void parse_value(std::string_view key) {
    if (key == "descr") {
      if (accept("[")) throw FormatError("it holds a structured array; save each field as a plain array");
      set_type(parse_string());
    } else if (key == "fortran_order") {
      entry_.column_major = accept("True");
      if (!entry_.column_major) expect("False");
    } else if (key == "shape") {
      parse_items("(", ")", [&] { entry_.shape.push_back(parse_size()); });
    } else {
      throw FormatError("its header has the unknown key " + shown(key));
    }
  }

  void set_type(std::string_view description) {
    const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* const found = std::ranges::find(type_codes, code);
    if (code.empty() || found == type_codes.end()) {
      throw FormatError(fmt::format("its dtype is {}; only bool, integers, float16, float32 and float64 load",
                                    shown(description)));
    }
    entry_.dtype = static_cast<DType>(found - type_codes.begin());
    entry_.big_endian = description.starts_with('>');
  }

  template <typename ParseItem>
  void parse_items(std::string_view open, std::string_view close, const ParseItem& parse_item) {
    expect(open);
    while (!accept(close)) {
      parse_item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view parse_string() {
    const bool is_single = accept("'");
    if (!is_single && !accept("\"")) fail("a string");
    const std::size_t length = rest_.find(is_single ? '\'' : '"');
    if (length == std::string_view::npos) fail("a closing quote");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  std::int64_t parse_size() {
    if (std::ssize(entry_.shape) == max_rank)
      throw FormatError(fmt::format("its shape has more than {} axes", max_rank));
    std::int64_t size = -1;
    const char* const end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size).ptr;
    if (size < 0) fail("a size");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // as Python 2 wrote it
    return size;
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(shown(token));
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw FormatError(fmt::format("its header should have {} at {}", expected, shown(rest_.substr(0, 24))));
  }

  std::string_view rest_;
  Entry entry_;
};

}  // namespace

bool is_npy(std::string_view file) { return file.starts_with(magic); }

Contents read_npy(std::string_view file) {
  file.remove_prefix(magic.size());
  const std::uint64_t major = take_little_endian(file, 1);
  const std::uint64_t minor = take_little_endian(file, 1);
  if (major < 1 || major > 3 || minor != 0) {
    throw FormatError(fmt::format("its npy version is {}.{}; 1.0, 2.0 and 3.0 load", major, minor));
  }
  const std::uint64_t header_bytes = take_little_endian(file, major == 1 ? 2 : 4);
  Entry entry = HeaderParser(take_header(file, header_bytes)).parse();
  const std::uint64_t bytes = byte_count(entry);
  // Saving twice to one open file puts a second array after the first, which is the one that NumPy loads.
  if (bytes != file.size() && (bytes > file.size() || !is_npy(file.substr(bytes)))) {
    throw FormatError(fmt::format("{}[{}] takes {} bytes, but {} follow the header", name(entry.dtype),
                                  fmt::join(entry.shape, ", "), bytes, file.size()));
  }
  entry.bytes = file.substr(0, bytes);
  return {FileFormat::npy, {entry}};
}

std::string npy_header(const Entry& entry) {
  const std::string_view code = type_codes[static_cast<int>(entry.dtype)];
  if (code.empty()) {
    throw TypeError(
        fmt::format("save: npy has no {}; cast the tensor, or save it as safetensors", name(entry.dtype)));
  }
  const std::string start = std::string(magic) + little_endian(1, 2);
  const std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                       size_of(entry.dtype) == 1 ? '|' : '<', code,
                                       fmt::join(entry.shape, ", "), entry.shape.size() == 1 ? "," : "");
  const std::string header = text + header_padding(start.size() + 2 + text.size() + 1) + "\n";
  return start + little_endian(header.size(), 2) + header;
}

}  // namespace tenweld::formats
