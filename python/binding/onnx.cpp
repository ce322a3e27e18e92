// ONNX models, under the classes of tenweld.onnx.
#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>
#include <tenweld/onnx.h>

#include <algorithm>

#include "bind.h"
#include "convert.h"
#include "foreign.h"

namespace tenweld::python {
namespace {

// A run is over before Python goes on, so it reads other libraries' arrays where they lie. Python's own
// numbers have no dtype, and take the input's, unless that would drop a fraction.
Tensor to_input(const onnx::Model& model, const std::string& name, nb::handle object) {
  if (as_array(object) != nullptr) return to_tensor(object);
  if (ForeignArray foreign; foreign.read(object)) return foreign.borrow();
  Tensor given = to_tensor(object);
  const auto port = std::ranges::find(model.inputs(), name, &onnx::Port::name);
  if (port == model.inputs().end() ||
      (is_float(given.dtype()) && !is_float(port->dtype) && given.size() != 0))
    return given;
  return to_tensor(object, port->dtype);
}

NamedTensors to_inputs(const onnx::Model& model, const nb::dict& given) {
  NamedTensors inputs;
  for (const auto [key, object] : given) {
    if (!nb::isinstance<nb::str>(key)) throw TypeError("an input's name must be a str");
    const auto name = nb::cast<std::string>(key);
    inputs[name] = to_input(model, name, object);
  }
  return inputs;
}

}  // namespace

void bind_onnx(nb::module_& m) {
  const nb::exception<onnx::UnsupportedError> unsupported(
      m, "UnsupportedError", nb::make_tuple(m.attr("FormatError"), nb::handle(PyExc_NotImplementedError)));
  nb::class_<onnx::Port>(m, "_OnnxPort")
      .def_ro("name", &onnx::Port::name)
      .def_ro("dtype", &onnx::Port::dtype)
      .def_ro("shape", &onnx::Port::shape);
  nb::class_<onnx::Model>(m, "_OnnxModel")
      .def_prop_ro("inputs", &onnx::Model::inputs, nb::rv_policy::copy)
      .def_prop_ro("outputs", &onnx::Model::outputs, nb::rv_policy::copy)
      .def_prop_ro("metadata", &onnx::Model::metadata)
      .def("run",
           [](const onnx::Model& self, const nb::dict& given) {
             return unlocked([&, inputs = to_inputs(self, given)] { return self.run(inputs); });
           })
      .def("program", [](const onnx::Model& self) { return self.program(); })
      .def("program", [](const onnx::Model& self, const nb::dict& given) {
        return unlocked([&, inputs = to_inputs(self, given)] { return self.program(inputs); });
      });
  m.def("_load_onnx", [](const nb::bytes& source, bool is_path, const onnx::NamedSizes& fixed,
                         const onnx::NamedSizes& typical, const Options& options) {
    std::string bytes(source.c_str(), source.size());
    return unlocked([&] {
      const onnx::LoadOptions chosen{fixed, typical, options};
      return is_path ? onnx::load(bytes, chosen) : onnx::parse(std::move(bytes), chosen);
    });
  });
  m.def("_onnx_operators", onnx::operator_names);
}

}  // namespace tenweld::python
