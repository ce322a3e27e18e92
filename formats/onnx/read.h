// ONNX's protobuf messages. These throw FormatError. Tensors share the bytes that they are read from.
#pragma once

#include "formats/onnx/graph.h"
#include "formats/onnx/sources.h"

namespace tenweld::onnx {

Definition read_model(const Bytes& file, Sources& sources);
Tensor read_tensor(const Bytes& message);

// A number from TensorProto.DataType. Throws UnsupportedError if it has no DType.
DType dtype_from_onnx(std::int64_t number);

}  // namespace tenweld::onnx
