// Tensors in NumPy's .npy files, and in .safetensors and .gguf files.
#pragma once

#include <tenweld/error.h>
#include <tenweld/tensor.h>

#include <map>
#include <string>

namespace tenweld {

// The system would not read or write a file.
class FileError : public Error {
 public:
  FileError(const std::string& message, int error_number) : Error(message), error_number_(error_number) {}
  [[nodiscard]] int error_number() const { return error_number_; }  // an errno value

 private:
  int error_number_;
};

using NamedTensors = std::map<std::string, Tensor>;
using Metadata = std::map<std::string, std::string>;

enum class FileFormat : std::uint8_t { npy, safetensors, gguf };

// What a file holds. The one tensor of an npy file has the empty name.
struct TensorFile {
  std::string path;
  FileFormat format = FileFormat::npy;
  NamedTensors tensors;
  Metadata metadata;

  // These throw FormatError if there is no such tensor, or not exactly one.
  [[nodiscard]] Tensor at(const std::string& name) const;
  [[nodiscard]] Tensor only() const;

  Tensor operator[](const std::string& name) const { return at(name); }
  // NOLINTBEGIN(google-explicit-constructor)
  operator Tensor() const { return only(); }
  operator NamedTensors() const { return tensors; }
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] bool contains(const std::string& name) const { return tensors.contains(name); }
  [[nodiscard]] std::size_t size() const { return tensors.size(); }
  [[nodiscard]] auto begin() const { return tensors.begin(); }
  [[nodiscard]] auto end() const { return tensors.end(); }
};

enum class Storage : std::uint8_t {
  mapped,  // read from the file on use, so no program may rewrite it in place meanwhile
  copied,
};

// The contents decide the format. By default npy is copied and the others are mapped, as their own libraries
// do. Quantised tensors are dequantised lazily; see gguf.h. Throws FormatError or FileError, naming the file
// and the cause.
TensorFile load(const std::string& path, std::optional<Storage> storage = {});

// The whole file as u8, mapped, for a format of your own.
Tensor load_bytes(const std::string& path);

// An existing file is replaced only once the new one is whole and on disk. Its mapped tensors stay valid.
void save(const std::string& path, const Tensor& tensor);  // npy
void save(const std::string& path, const NamedTensors& tensors,
          const Metadata& metadata = {});  // safetensors

}  // namespace tenweld
