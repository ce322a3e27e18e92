// The extension module, with its errors, settings and files.
#include <nanobind/stl/map.h>
#include <tenweld/error.h>
#include <tenweld/files.h>
#include <tenweld/options.h>

#include "bind.h"
#include "convert.h"

namespace tenweld::python {
namespace {

void translate_to_builtin(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const ValueError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const MemoryError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const FileError& error) {
    // OSError picks its subclass by the number.
    const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.error_number(), message).ptr());
  }
}

void bind_errors(nb::module_& m) {
  nb::register_exception_translator(translate_to_builtin);
  const nb::exception<FormatError> format_error(m, "FormatError", PyExc_ValueError);
  const nb::exception<ShapeError> shape_error(m, "ShapeError", PyExc_ValueError);
  const nb::exception<AxisError> axis_error(m, "AxisError",
                                            nb::make_tuple(shape_error, nb::handle(PyExc_IndexError)));
}

void bind_settings(nb::module_& m) {
  nb::class_<Options>(m, "_Options")
      .def(nb::init<>())
      .def_rw("target", &Options::target)
      .def_rw("disabled_passes", &Options::disabled_passes)
      .def_rw("debug", &Options::debug)
      .def_rw("parallel_min", &Options::parallel_min)
      .def_rw("parallel_elementwise", &Options::parallel_elementwise)
      .def_rw("bf16_matmul", &Options::bf16_matmul)
      .def_rw("cache_dir", &Options::cache_dir);
  m.def("_set_default_options", set_default_options);
  def(m, "set_threads", set_threads, "count"_a, "0 restores the default.");
  m.def("threads", threads);

  nb::class_<Statistics>(m, "Statistics", "Counts for this process.")
      .def_ro("programs_compiled", &Statistics::programs_compiled)
      .def_ro("kernels_compiled", &Statistics::kernels_compiled)
      .def_ro("kernels_from_disk", &Statistics::kernels_from_disk)
      .def_ro("kernels_loaded", &Statistics::kernels_loaded)
      .def_ro("live_bytes", &Statistics::live_bytes)
      .def_ro("peak_bytes", &Statistics::peak_bytes);
  m.def("statistics", statistics);
  def(m, "clear_caches", clear_caches, "Drops the programs of lazy evaluation, and returns freed memory.");
}

std::string to_path(const nb::bytes& path) { return {path.c_str(), path.size()}; }

void bind_files(nb::module_& m) {
  m.def(
      "_load",
      [](const nb::bytes& path, std::optional<bool> mapped) {
        std::optional<Storage> storage;
        if (mapped) storage = *mapped ? Storage::mapped : Storage::copied;
        const TensorFile file = unlocked([&, name = to_path(path)] { return tenweld::load(name, storage); });
        return nb::typed<nb::object, nb::any>(file.format == FileFormat::npy ? nb::cast(file.only())
                                                                             : nb::cast(file.tensors));
      },
      nb::arg(), nb::arg().none());
  m.def("_save_npy", [](const nb::bytes& path, const Tensor& x) {
    unlocked([&, name = to_path(path)] { save(name, x); });
  });
  m.def("_save_safetensors",
        [](const nb::bytes& path, const NamedTensors& tensors, const Metadata& metadata) {
          unlocked([&, name = to_path(path)] { save(name, tensors, metadata); });
        });
}

}  // namespace
}  // namespace tenweld::python

NB_MODULE(_core, module) {
  using namespace tenweld::python;
  // A daemon thread's arrays are never freed, and that is no fault of the user's.
  nb::set_leak_warnings(false);
  module.attr("_version") = TENWELD_VERSION;
  module.attr("_max_rank") = tenweld::max_rank;
  bind_errors(module);
  bind_settings(module);
  nb::class_<Array> array = bind_array(module);
  bind_functions(module, array);
  bind_transforms(module, array);
  bind_files(module);
  bind_export(module);
  bind_quantized(module);
  bind_onnx(module);
  bind_random(module.def_submodule("_random"));
  bind_nn(module.def_submodule("_nn"));
  bind_modules(module.attr("_nn"));
  // Functions pickle by name. Their type is this module's own, as it has its own nanobind domain.
  nb::module_::import_("copyreg").attr("pickle")(
      module.attr("exp").type(), nb::module_::import_("operator").attr("attrgetter")("__name__"));
}
