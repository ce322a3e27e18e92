// GGUF files, with their quantised tensors and typed metadata as they are stored.
#pragma once

#include <tenweld/files.h>
#include <tenweld/quantized.h>

#include <variant>

namespace tenweld {

// Numbers of every width are widened. A list of bools is a list of integers.
using GgufValue = std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                               std::vector<double>, std::vector<std::string>>;
using GgufMetadata = std::map<std::string, GgufValue>;
// Shapes are row-major, so a matrix is [out, in]: the reverse of the order in the file.
using GgufTensor = std::variant<Tensor, Quantized>;

struct GgufFile {
  GgufMetadata metadata;
  std::map<std::string, GgufTensor> tensors;
};

// Throws FormatError or FileError, naming the file and the cause.
GgufFile load_gguf(const std::string& path, Storage storage = Storage::mapped);

}  // namespace tenweld
