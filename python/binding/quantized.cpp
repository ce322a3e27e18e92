// Block-quantised tensors. A format goes by its name.
#include <tenweld/quantized.h>

#include "bind.h"
#include "convert.h"

namespace tenweld::python {

void bind_quantized(nb::module_& module) {
  nb::class_<Quantized>(module, "Quantized", "Floats that stay compressed, in one of GGUF's block formats.")
      .def(
          "__init__",
          [](Quantized* self, const Tensor& bytes, std::string_view format) {
            new (self) Quantized(bytes, block_format_named(format));
          },
          "bytes"_a, "format"_a)
      .def_prop_ro("shape", &Quantized::shape)
      .def_prop_ro("bytes", [](const Quantized& x) { return x.bytes(); })
      .def_prop_ro("format", [](const Quantized& x) { return layout_of(x.format()).name; });
  nb::class_<Int8Blocks>(module, "Int8Blocks", "Activations rounded to 8 bits, for nn.linear.")
      .def_prop_ro("codes", [](const Int8Blocks& x) { return x.codes; })
      .def_prop_ro("scales", [](const Int8Blocks& x) { return x.scales; });
  def(
      module, "quantize",
      [](const Tensor& x, std::string_view format) { return quantize(x, block_format_named(format)); }, "x"_a,
      "format"_a);
  def(module, "dequantize", dequantize, "x"_a);
  def(module, "quantize_activations", quantize_activations, "x"_a);
}

}  // namespace tenweld::python
