// A magic word, a version and two counts; typed metadata; each tensor's name, sizes, type and offset; and
// from the next aligned byte, the tensors' bytes.
#include "formats/gguf.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace tenweld::formats {
namespace {

enum class ValueType : std::uint32_t {
  u8,
  i8,
  u16,
  i16,
  u32,
  i32,
  f32,
  boolean,
  string,
  list,
  u64,
  i64,
  f64
};
// The least that a value of each type takes.
constexpr std::array<std::size_t, 13> value_bytes{1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

struct TensorType {
  std::uint32_t number;
  std::string_view name;
  std::variant<std::monostate, DType, BlockFormat> stored_as;  // nothing if it can't be loaded
};

constexpr auto tensor_types = std::to_array<TensorType>({
    {0, "F32", f32},
    {1, "F16", f16},
    {30, "BF16", bf16},
    {28, "F64", f64},
    {24, "I8", i8},
    {25, "I16", i16},
    {26, "I32", i32},
    {27, "I64", i64},
    {8, "Q8_0", BlockFormat::q8_0},
    {2, "Q4_0", BlockFormat::q4_0},
    {3, "Q4_1", BlockFormat::q4_1},
    {6, "Q5_0", BlockFormat::q5_0},
    {7, "Q5_1", BlockFormat::q5_1},
    {12, "Q4_K", BlockFormat::q4_k},
    {13, "Q5_K", BlockFormat::q5_k},
    {14, "Q6_K", BlockFormat::q6_k},
    {9, "Q8_1"},
    {10, "Q2_K"},
    {11, "Q3_K"},
    {15, "Q8_K"},
    {16, "IQ2_XXS"},
    {17, "IQ2_XS"},
    {18, "IQ3_XXS"},
    {19, "IQ1_S"},
    {20, "IQ4_NL"},
    {21, "IQ3_S"},
    {22, "IQ2_S"},
    {23, "IQ4_XS"},
    {29, "IQ1_M"},
    {34, "TQ1_0"},
    {35, "TQ2_0"},
    {39, "MXFP4"},
});

template <typename T>
T take(std::string_view& file) {
  std::array<char, sizeof(T)> bytes{};
  take_header(file, sizeof(T)).copy(bytes.data(), sizeof(T));
  return std::bit_cast<T>(bytes);
}

std::string take_string(std::string_view& file) {
  return std::string(take_header(file, take<std::uint64_t>(file)));
}

// A count is checked against the bytes that are left, so that a false one allocates nothing.
std::uint64_t take_count(std::string_view& file, std::size_t least_bytes_each, std::string_view items) {
  const auto count = take<std::uint64_t>(file);
  if (count > file.size() / least_bytes_each)
    throw FormatError(fmt::format("it claims {} {}, but {} bytes are left", count, items, file.size()));
  return count;
}

ValueType take_value_type(std::string_view& file) {
  const auto number = take<std::uint32_t>(file);
  if (number >= value_bytes.size()) throw FormatError(fmt::format("no value has the type {}", number));
  return static_cast<ValueType>(number);
}

std::int64_t take_integer(std::string_view& file, ValueType type) {
  switch (type) {
    case ValueType::i8: return take<std::int8_t>(file);
    case ValueType::i16: return take<std::int16_t>(file);
    case ValueType::i32: return take<std::int32_t>(file);
    case ValueType::boolean: return take<std::uint8_t>(file) != 0 ? 1 : 0;
    default: return static_cast<std::int64_t>(take_little_endian(file, value_bytes[static_cast<int>(type)]));
  }
}

double take_real(std::string_view& file, ValueType type) {
  return type == ValueType::f32 ? take<float>(file) : take<double>(file);
}

GgufValue take_list(std::string_view& file) {
  const ValueType type = take_value_type(file);
  const std::uint64_t count = take_count(file, value_bytes[static_cast<int>(type)], "items");
  const auto list_of = [&](const auto& take_item) {
    std::vector<decltype(take_item())> items(count);
    std::ranges::generate(items, take_item);
    return items;
  };
  switch (type) {
    case ValueType::list: throw FormatError("a list of lists is not supported");
    case ValueType::string: return list_of([&] { return take_string(file); });
    case ValueType::f32:
    case ValueType::f64: return list_of([&] { return take_real(file, type); });
    default: return list_of([&] { return take_integer(file, type); });
  }
}

GgufValue take_value(std::string_view& file) {
  switch (const ValueType type = take_value_type(file)) {
    case ValueType::list: return take_list(file);
    case ValueType::string: return take_string(file);
    case ValueType::boolean: return take_integer(file, type) != 0;
    case ValueType::f32:
    case ValueType::f64: return take_real(file, type);
    default: return take_integer(file, type);
  }
}

GgufMetadata take_metadata(std::string_view& file, std::uint64_t count) {
  GgufMetadata metadata;
  for (; count > 0; --count) {
    const std::string key = take_string(file);
    if (metadata.contains(key)) throw FormatError("its metadata repeats " + shown(key));
    try {
      metadata.emplace(key, take_value(file));
    } catch (const FormatError& error) {
      throw FormatError(fmt::format("at the key {}, {}", shown(key), error.what()));
    }
  }
  return metadata;
}

// A quantised tensor's entry describes its bytes.
void set_type(Entry& entry, std::uint32_t number) {
  const auto* const type = std::ranges::find(tensor_types, number, &TensorType::number);
  if (type == tensor_types.end() || type->stored_as.index() == 0) {
    std::vector<std::string_view> loadable;
    for (const TensorType& other : tensor_types) {
      if (other.stored_as.index() != 0) loadable.push_back(other.name);
    }
    throw FormatError(
        fmt::format("{} has the type {}; these load: {}", shown(entry.name),
                    type == tensor_types.end() ? std::to_string(number) : std::string(type->name),
                    fmt::join(loadable, ", ")));
  }
  if (const auto* const dtype = std::get_if<DType>(&type->stored_as)) {
    entry.dtype = *dtype;
    return;
  }
  entry.dtype = u8;
  entry.blocks = std::get<BlockFormat>(type->stored_as);
  byte_count(entry);  // refuses sizes that would overflow below
  const BlockLayout layout = layout_of(*entry.blocks);
  if (entry.shape.empty() || entry.shape.back() % layout.values != 0) {
    throw FormatError(fmt::format("{} is {}[{}]; a row must be whole blocks of {}", shown(entry.name),
                                  type->name, fmt::join(entry.shape, ", "), layout.values));
  }
  entry.shape.back() = entry.shape.back() / layout.values * layout.bytes;
}

struct Record {
  Entry entry;
  std::uint64_t offset = 0;
};

Record take_record(std::string_view& file) {
  Entry entry{take_string(file)};
  const auto rank = take<std::uint32_t>(file);
  // Dequantising splits the last axis.
  constexpr std::uint32_t most_axes = 8;
  if (rank > most_axes)
    throw FormatError(fmt::format("{} has {} axes; the most is {}", shown(entry.name), rank, most_axes));
  entry.shape.resize(rank);
  std::generate(entry.shape.rbegin(), entry.shape.rend(), [&] { return take<std::int64_t>(file); });
  set_type(entry, take<std::uint32_t>(file));
  return {std::move(entry), take<std::uint64_t>(file)};
}

std::uint64_t alignment_of(const GgufMetadata& metadata) {
  const auto stated = metadata.find("general.alignment");
  if (stated == metadata.end()) return 32;
  const auto* const alignment = std::get_if<std::int64_t>(&stated->second);
  if (alignment == nullptr || *alignment <= 0)
    throw FormatError("general.alignment is not a positive integer");
  return *alignment;
}

// Numbers and strings, as text.
Metadata as_text(const GgufMetadata& metadata) {
  Metadata text;
  for (const auto& item : metadata) {
    std::visit(
        [&]<typename T>(const T& value) {
          if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>)
            text[item.first] = fmt::to_string(value);
        },
        item.second);
  }
  return text;
}

}  // namespace

bool is_gguf(std::string_view file) { return file.starts_with("GGUF"); }

Contents read_gguf(std::string_view file) {
  const std::size_t file_bytes = file.size();
  take_header(file, 4);
  const auto version = take<std::uint32_t>(file);
  if (version != 0 && version % (1 << 24) == 0)
    throw FormatError("it is big-endian GGUF, which is not supported");
  if (version != 2 && version != 3)
    throw FormatError(fmt::format("it is GGUF version {}; versions 2 and 3 load", version));
  const std::uint64_t tensor_count = take_count(file, 24, "tensors");
  const std::uint64_t key_count = take_count(file, 13, "metadata keys");

  Contents contents{.format = FileFormat::gguf, .typed_metadata = take_metadata(file, key_count)};
  contents.metadata = as_text(contents.typed_metadata);
  std::vector<Record> records;
  std::set<std::string> names;
  while (records.size() < tensor_count) {
    const std::string& name = records.emplace_back(take_record(file)).entry.name;
    if (!names.insert(name).second) throw FormatError("two tensors are named " + shown(name));
  }

  const std::uint64_t alignment = alignment_of(contents.typed_metadata);
  const std::uint64_t padding = (alignment - (file_bytes - file.size()) % alignment) % alignment;
  file.remove_prefix(std::min<std::uint64_t>(padding, file.size()));
  std::ranges::stable_sort(records, {}, &Record::offset);
  std::uint64_t covered = 0;
  for (auto& [entry, offset] : records) {
    const std::uint64_t bytes = byte_count(entry);
    if (offset > file.size() || bytes > file.size() - offset) {
      throw FormatError(
          fmt::format("it is cut short: {} takes {} bytes from byte {} of the data, and there are {}",
                      shown(entry.name), bytes, offset, file.size()));
    }
    if (offset % alignment != 0) {
      throw FormatError(fmt::format("{} starts at byte {} of the data, which is not a multiple of {}",
                                    shown(entry.name), offset, alignment));
    }
    if (bytes != 0 && std::exchange(covered, offset + bytes) > offset)
      throw FormatError(fmt::format("{} overlaps the tensor before it", shown(entry.name)));
    entry.bytes = file.substr(offset, bytes);
    contents.entries.push_back(std::move(entry));
  }
  return contents;
}

}  // namespace tenweld::formats
