// The header's length in 8 bytes, a JSON header, and the tensors' bytes, which must cover the rest exactly.
#include "formats/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

namespace tenweld::formats {
namespace {

using Json = nlohmann::json;

constexpr std::size_t length_bytes = 8;
constexpr std::uint64_t longest_header = 100'000'000;  // the format's own limit
constexpr std::string_view metadata_key = "__metadata__";
// In DType's order.
constexpr std::array<std::string_view, 13> type_names{"BOOL", "I8",  "I16", "I32",  "I64", "U8", "U16",
                                                      "U32",  "U64", "F16", "BF16", "F32", "F64"};

struct TensorRecord {
  Entry entry;
  std::vector<std::int64_t> offsets;
};

// Takes the header as a stream of events: a tree would hide repeated keys, and let a hostile header take many
// times its size in memory.
class HeaderReader final : public nlohmann::json_sax<Json> {
 public:
  std::vector<TensorRecord> records;
  Metadata metadata;

  bool key(std::string& text) override {
    if (depth_ > 2) return true;
    if (!(depth_ == 1 ? names_ : fields_).insert(text).second)
      throw FormatError("its header repeats " + shown(text));
    (depth_ == 1 ? name_ : field_) = text;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_ > 1) return enter_other();
    fields_.clear();
    if (depth_++ == 1 && !in_metadata()) records.push_back({{name_}});
    return true;
  }

  bool end_object() override {
    if (--depth_ != 1 || in_metadata()) return true;
    for (const char* field : {"dtype", "shape", "data_offsets"}) {
      if (!fields_.contains(field)) throw FormatError(fmt::format("{} has no {}", shown(name_), field));
    }
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (depth_ != 2 || !in_list()) return enter_other();
    ++depth_;
    return true;
  }

  bool end_array() override { return --depth_ > 0; }

  bool number_unsigned(std::uint64_t value) override {
    if (depth_ != 3 || !in_list() || value > INT64_MAX) return other();
    std::vector<std::int64_t>& list = field_ == "shape" ? records.back().entry.shape : records.back().offsets;
    if (std::ssize(list) == max_rank) fail(fmt::format("has more than {} items", max_rank));
    list.push_back(static_cast<std::int64_t>(value));
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ == 2 && in_metadata()) {
      metadata[field_] = text;
      return true;
    }
    if (depth_ != 2 || field_ != "dtype") return other();
    const auto* const found = std::ranges::find(type_names, text);
    if (found == type_names.end())
      fail(fmt::format("is {}; these load: {}", shown(text), fmt::join(type_names, ", ")));
    records.back().entry.dtype = static_cast<DType>(found - type_names.begin());
    return true;
  }

  bool null() override { return (depth_ == 1 && in_metadata()) || other(); }
  bool boolean(bool /*value*/) override { return other(); }
  bool number_integer(std::int64_t /*value*/) override { return other(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return other(); }
  bool binary(Json::binary_t& /*value*/) override { return other(); }

  bool parse_error(std::size_t position, const std::string& token,
                   const Json::exception& /*error*/) override {
    throw FormatError(fmt::format("its header is not JSON: at byte {}, {}", position, shown(token)));
  }

 private:
  [[nodiscard]] bool in_metadata() const { return name_ == metadata_key; }
  [[nodiscard]] bool in_list() const {
    return !in_metadata() && (field_ == "shape" || field_ == "data_offsets");
  }

  // A value that is of no use. Only a tensor's unknown fields may hold one.
  [[nodiscard]] bool other() const {
    if (depth_ < 2) throw FormatError(fmt::format("its header's {} is not an object", shown(name_)));
    if (in_metadata() || field_ == "dtype") fail("is not a string");
    if (in_list()) fail("is not a list of sizes");
    return true;
  }

  bool enter_other() { return other() && ++depth_ > 0; }

  [[noreturn]] void fail(std::string_view fault) const {
    throw FormatError(fmt::format("the {} of {} {}", shown(field_), shown(name_), fault));
  }

  int depth_ = 0;
  std::string name_, field_;
  std::set<std::string> names_, fields_;
};

}  // namespace

bool is_safetensors(std::string_view file) { return file.size() > length_bytes && file[length_bytes] == '{'; }

Contents read_safetensors(std::string_view file) {
  const std::uint64_t header_bytes = take_little_endian(file, length_bytes);
  if (header_bytes > longest_header) {
    throw FormatError(
        fmt::format("its header claims {} bytes; the most is {}", header_bytes, longest_header));
  }
  HeaderReader header;
  Json::sax_parse(take_header(file, header_bytes), &header);
  std::ranges::sort(header.records, {}, &TensorRecord::offsets);

  Contents contents{FileFormat::safetensors, {}, std::move(header.metadata)};
  std::uint64_t covered = 0;
  for (auto& [entry, offsets] : header.records) {
    const std::uint64_t bytes = byte_count(entry);
    if (offsets.size() != 2 || std::cmp_not_equal(offsets[0], covered) ||
        std::cmp_not_equal(offsets[1], covered + bytes)) {
      throw FormatError(
          fmt::format("{} lies at [{}]; as {}[{}] after the tensors before it, it belongs at [{}, {}]",
                      shown(entry.name), fmt::join(offsets, ", "), name(entry.dtype),
                      fmt::join(entry.shape, ", "), covered, covered + bytes));
    }
    if (covered + bytes > file.size()) {
      throw FormatError(fmt::format("it is cut short: {} ends at byte {} of the data, and there are {}",
                                    shown(entry.name), covered + bytes, file.size()));
    }
    entry.bytes = file.substr(covered, bytes);
    covered += bytes;
    contents.entries.push_back(std::move(entry));
  }
  if (covered != file.size())
    throw FormatError(fmt::format("its last {} bytes belong to no tensor", file.size() - covered));
  return contents;
}

std::string safetensors_header(std::span<const Entry> entries, const Metadata& metadata) {
  Json header = Json::object();
  if (!metadata.empty()) header[std::string(metadata_key)] = metadata;
  std::uint64_t offset = 0;
  for (const Entry& entry : entries) {
    if (entry.name == metadata_key)
      throw ValueError(fmt::format("save: no tensor may be named {}", metadata_key));
    const std::uint64_t begin = std::exchange(offset, offset + byte_count(entry));
    header[entry.name] = {{"dtype", type_names[static_cast<int>(entry.dtype)]},
                          {"shape", entry.shape},
                          {"data_offsets", {begin, offset}}};
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error&) {
    throw ValueError("save: names and metadata must be UTF-8");
  }
  text += header_padding(length_bytes + text.size());
  if (text.size() > longest_header) {
    throw ValueError(
        fmt::format("save: names and metadata take {} bytes; the most is {}", text.size(), longest_header));
  }
  return little_endian(text.size(), length_bytes) + text;
}

}  // namespace tenweld::formats
