#include <fmt/core.h>
#include <tenweld/creation.h>
#include <tenweld/files.h>
#include <tenweld/manipulation.h>

#include <algorithm>

#include "formats/file_system.h"
#include "formats/npy.h"
#include "formats/safetensors.h"

namespace tenweld {
namespace {

using formats::Entry;

void copy_elements(const Entry& entry, char* destination) {
  char* const end = std::ranges::copy(entry.bytes, destination).out;
  // Any byte but 0 is true in a file; a kernel expects 1.
  if (entry.dtype == boolean) std::for_each(destination, end, [](char& byte) { byte = byte != 0 ? 1 : 0; });
  if (!entry.big_endian) return;
  const int width = size_of(entry.dtype);
  for (char* element = destination; element != end; element += width) std::reverse(element, element + width);
}

Tensor to_tensor(const Entry& entry, Storage storage, const std::shared_ptr<const void>& file) {
  Shape shape(entry.shape.begin(), entry.shape.end());
  if (entry.column_major) std::ranges::reverse(shape);
  const bool usable_in_place = !entry.big_endian && entry.dtype != boolean;
  const Tensor stored = storage == Storage::mapped && usable_in_place
                            ? borrow(entry.bytes.data(), entry.dtype, shape, Sharing::frozen, file)
                            : from_writer(shape, entry.dtype, [&](void* data) {
                                copy_elements(entry, static_cast<char*>(data));
                              });
  return entry.column_major ? transpose(stored) : stored;
}

formats::Contents contents_of(const formats::MappedFile& file, const std::string& path) {
  try {
    return formats::read_contents(file.bytes());
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("load: {}: {}", path, error.what()));
  }
}

// The tensor is evaluated.
Entry to_entry(const std::string& name, const Tensor& tensor) {
  Entry entry{name, tensor.dtype()};
  for (const Dim& size : tensor.shape()) entry.shape.push_back(size.value());
  return entry;
}

void write_elements(formats::ReplacingFile& file, const Entry& entry, const Tensor& tensor) {
  const Memory memory = contiguous(tensor).memory();
  file.write({static_cast<const char*>(memory.data), formats::byte_count(entry)});
}

}  // namespace

Tensor TensorFile::at(const std::string& name) const {
  const auto found = tensors.find(name);
  if (found != tensors.end()) return found->second;
  const std::string example = tensors.empty() ? "" : ", such as " + formats::shown(tensors.begin()->first);
  throw FormatError(
      fmt::format("{}: no tensor is named {}; there are {}{}", path, formats::shown(name), size(), example));
}

Tensor TensorFile::only() const {
  if (size() != 1)
    throw FormatError(fmt::format("{}: it holds {} tensors, not one; choose by name", path, size()));
  return tensors.begin()->second;
}

TensorFile load(const std::string& path, std::optional<Storage> storage) {
  const auto file = std::make_shared<const formats::MappedFile>(path);
  formats::Contents contents = contents_of(*file, path);
  const Storage usual = contents.format == FileFormat::npy ? Storage::copied : Storage::mapped;
  TensorFile loaded{path, contents.format, {}, std::move(contents.metadata)};
  for (const Entry& entry : contents.entries) {
    const Tensor stored = to_tensor(entry, storage.value_or(usual), file);
    loaded.tensors[entry.name] = entry.blocks ? dequantize(Quantized(stored, *entry.blocks)) : stored;
  }
  return loaded;
}

GgufFile load_gguf(const std::string& path, Storage storage) {
  const auto file = std::make_shared<const formats::MappedFile>(path);
  formats::Contents contents = contents_of(*file, path);
  if (contents.format != FileFormat::gguf) throw FormatError(fmt::format("load: {}: it is not GGUF", path));
  GgufFile loaded{std::move(contents.typed_metadata), {}};
  for (const Entry& entry : contents.entries) {
    const Tensor stored = to_tensor(entry, storage, file);
    loaded.tensors.emplace(entry.name, entry.blocks ? GgufTensor(Quantized(stored, *entry.blocks)) : stored);
  }
  return loaded;
}

Tensor load_bytes(const std::string& path) {
  const auto file = std::make_shared<const formats::MappedFile>(path);
  return borrow(file->bytes().data(), u8, {file->bytes().size()}, Sharing::frozen, file);
}

void save(const std::string& path, const Tensor& tensor) {
  if (path.ends_with(".safetensors")) {
    throw ValueError(fmt::format("save: {}: safetensors holds named tensors; give this one a name", path));
  }
  eval(tensor);
  const Entry entry = to_entry("", tensor);
  formats::ReplacingFile file(path);
  file.write(formats::npy_header(entry));
  write_elements(file, entry, tensor);
  file.commit();
}

void save(const std::string& path, const NamedTensors& tensors, const Metadata& metadata) {
  if (path.ends_with(".npy") || path.ends_with(".npz")) {
    throw ValueError(fmt::format("save: {}: named tensors are saved as safetensors; end the path so", path));
  }
  std::vector<Tensor> values;
  for (const auto& [name, tensor] : tensors) values.push_back(tensor);
  eval(values);
  std::vector<Entry> entries;
  for (const auto& [name, tensor] : tensors) entries.push_back(to_entry(name, tensor));
  // The format allows no gaps, so the widest types go first to keep every tensor aligned.
  std::ranges::stable_sort(entries, std::greater{}, [](const Entry& entry) { return size_of(entry.dtype); });

  formats::ReplacingFile file(path);
  file.write(formats::safetensors_header(entries, metadata));
  for (const Entry& entry : entries) write_elements(file, entry, tensors.at(entry.name));
  file.commit();
}

}  // namespace tenweld
