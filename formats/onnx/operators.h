// The table of operators. Each family is a file in ops/.
#pragma once

#include "formats/onnx/call.h"

namespace tenweld::onnx {

inline constexpr std::int64_t newest_opset = 29;

struct Operator {
  std::string_view name;
  Results (*apply)(const Call& op);
  // All that it understands, with spaces between. A node with any other is refused, never half obeyed.
  std::string_view attributes;
  int since = 1;  // before this opset, it meant something else
};
using Operators = std::vector<Operator>;

Operators control_operators();
Operators convolution_operators();
Operators elementwise_operators();
Operators indexing_operators();
Operators layer_operators();
Operators quantized_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators sampling_operators();
Operators shape_operators();
Operators signal_operators();

// Null if there is none.
const Operator* find_operator(const OperatorId& id);
// The version of ONNX's own operators that a function uses.
std::int64_t opset_of(const Function& function, const Definition& definition);
// Throws one UnsupportedError that lists all that the model needs and Tenweld lacks.
void require_supported(const Definition& definition);
// For a message: quoted and escaped only if it needs to be.
std::string plain_name(const std::string& name);

}  // namespace tenweld::onnx
