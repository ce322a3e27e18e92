// The parts of the extension module.
#pragma once

#include "array.h"

namespace tenweld::python {

// The array API's functions, and those that are methods too.
void bind_functions(nb::module_& module, nb::class_<Array>& array);
void bind_random(nb::module_ module);
void bind_export(nb::module_& module);
void bind_quantized(nb::module_& module);
void bind_nn(nb::module_ module);
void bind_modules(nb::module_ module);
void bind_onnx(nb::module_& module);
void bind_transforms(nb::module_& module, nb::class_<Array>& array);

}  // namespace tenweld::python
