// export_c, and the symbolic sizes that it traces with.
#include <tenweld/export.h>

#include "bind.h"
#include "convert.h"

namespace tenweld::python {
namespace {

void bind_dim(nb::module_& m) {
  nb::class_<DimObject> dim(m, "Dim", "A size that an exported function takes at each call.");
  dim.def(
         "__init__",
         [](DimObject* self, std::string_view name, std::optional<std::int64_t> typical) {
           new (self) DimObject{Dim(name, typical)};
         },
         "name"_a, "typical"_a = nb::none(), "The name is only a label; `typical` guides the schedule.")
      .def("__repr__", [](const DimObject& self) { return to_string(self.size); })
      .def("__neg__", [](const DimObject& self) { return -self.size; })
      .def("__hash__", [](const DimObject& self) { return std::hash<std::string>{}(to_string(self.size)); })
      .def(
          "__eq__", [](const DimObject& self, const DimObject& other) { return self.size == other.size; },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__bool__", [](const DimObject& self) { return self.size.value() != 0; });

  using Arithmetic = Dim(const Dim&, const Dim&);
  for (const auto& [name, operation] :
       Table<Arithmetic>{{"add", operator+}, {"sub", operator-}, {"mul", operator*}, {"floordiv", operator/}, {"mod", operator%}}) {
    for (const bool reflected : {false, true}) {
      const auto apply = [operation, reflected](const DimObject& self,
                                                nb::handle given) -> nb::typed<nb::object, nb::any> {
        Dim other;
        if (as_array(given) != nullptr || !load(given, other)) return nb::not_implemented();
        return dump(reflected ? operation(other, self.size) : operation(self.size, other));
      };
      dim.def((std::string(reflected ? "__r" : "__") + name + "__").c_str(), apply);
    }
  }
}

}  // namespace

void bind_export(nb::module_& module) {
  bind_dim(module);
  nb::class_<Spec>(module, "_Spec")
      .def_static("tensor", [](DType dtype, const Shape& shape,
                               const std::string& name) { return Spec{dtype, shape, name}; })
      .def_static("real",
                  [](const std::string& name) { return Spec{.name = name, .kind = Spec::Kind::real}; })
      .def_static("integer", Spec::integer);
  nb::class_<ExportOptions>(module, "_ExportOptions")
      .def(nb::init<std::string, bool, std::vector<std::string>>());

  module.def("_export_program", [](const Program& program, const nb::bytes& directory,
                                   const std::string& name, const ExportOptions& options) {
    unlocked([&, path = std::string(directory.c_str(), directory.size())] {
      export_c(program, path, name, options);
    });
  });
  module.def("_export_function",
             [](const nb::callable& function, const std::vector<Spec>& specs, const nb::bytes& directory,
                const std::string& name, const ExportOptions& options) {
               const TensorFunction traced = [&](const std::vector<Tensor>& inputs) {
                 const nb::gil_scoped_acquire gil;
                 const TraceScope scope;
                 return nb::cast<std::vector<Tensor>>(function(inputs));
               };
               unlocked([&, path = std::string(directory.c_str(), directory.size())] {
                 export_c(traced, specs, path, name, options);
               });
             });
}

}  // namespace tenweld::python
