// Shape arithmetic. An exporter computes shapes with tensor operators; here those fold to Dims.
#pragma once

#include <functional>

#include "formats/onnx/call.h"

namespace tenweld::onnx {

// Gives the results their elements, where these follow from the inputs'. `apply` runs the operator again on
// other inputs.
void follow_sizes(const Call& op, Results& results, const std::function<Results(std::vector<Value*>)>& apply);

}  // namespace tenweld::onnx
