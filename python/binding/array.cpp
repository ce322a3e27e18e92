// The classes DType, Array and Variable.
#include <fmt/core.h>
#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/error.h>
#include <tenweld/linalg.h>
#include <tenweld/manipulation.h>
#include <tenweld/print.h>

#include "convert.h"
#include "foreign.h"

namespace tenweld::python {
namespace {

using Binary = Tensor(const Tensor&, const Tensor&);
template <typename T>
using Typed = nb::typed<nb::object, T>;

PyTypeObject* array_type = nullptr;
std::uint64_t scopes_opened = 0;  // guarded by the GIL
thread_local std::uint64_t current_scope = 0;

void bind_dtypes(nb::module_& module) {
  const auto equals = [](const DTypeObject& self, nb::handle other) {
    DType dtype{};
    return nb::try_cast(other, dtype) && dtype == self.dtype;
  };
  nb::class_<DTypeObject>(module, "DType")
      .def_prop_ro("name", [](const DTypeObject& self) { return python_name(self.dtype); })
      .def_prop_ro("itemsize", [](const DTypeObject& self) { return size_of(self.dtype); })
      .def_prop_ro(
          "dtype", [](const DTypeObject& self) { return to_numpy_dtype(self.dtype); },
          "NumPy's counterpart, by which NumPy accepts this one.")
      .def("__eq__", equals, nb::arg().none())
      .def("__hash__", [](const DTypeObject& self) { return static_cast<int>(self.dtype); })
      .def("__str__", [](const DTypeObject& self) { return python_name(self.dtype); })
      .def("__repr__",
           [](const DTypeObject& self) { return fmt::format("tenweld.{}", python_name(self.dtype)); })
      .def("__reduce__", [](const DTypeObject& self) {
        return nb::make_tuple(nb::module_::import_("tenweld._core").attr("_dtype_in"),
                              nb::make_tuple(python_name(self.dtype)));
      });
}

// NumPy's rule for `x += y`: the result may lose precision, but not change its kind.
Tensor fit_in_place(const Tensor& result, const Tensor& x, const char* name) {
  if (result.shape() != x.shape()) {
    throw ShapeError(fmt::format("{}: the result has shape {}, which can't replace shape {}", name,
                                 result.shape(), x.shape()));
  }
  const auto kind = [](DType dtype) { return is_float(dtype) ? 2 : static_cast<int>(is_integer(dtype)); };
  if (kind(result.dtype()) > kind(x.dtype())) {
    throw TypeError(fmt::format("{}: the result is {}, which can't be stored in {}", name,
                                python_name(result.dtype()), python_name(x.dtype())));
  }
  return astype(result, x.dtype());
}

void bind_operators(nb::class_<Array>& type) {
  const Table<Binary> arithmetic = {
      {"add", add},
      {"sub", subtract},
      {"mul", multiply},
      {"truediv", divide},
      {"floordiv", floor_divide},
      {"mod", remainder},
      {"pow", pow},
      {"matmul", [](const Tensor& a, const Tensor& b) { return matmul(a, b); }},
      {"and", bitwise_and},
      {"or", bitwise_or},
      {"xor", bitwise_xor},
      {"lshift", bitwise_left_shift},
      {"rshift", bitwise_right_shift},
  };
  for (const auto& [name, function] : arithmetic) {
    Binary* const op = function;
    const auto reflected = [op](const Tensor& self, const Tensor& other) { return op(other, self); };
    const auto in_place = [op, name = name](nb::pointer_and_handle<Array> self, const Tensor& other) {
      const Tensor x = self.p->value();
      // A traced float stands for a Python float, which never changes.
      if (x.is_plain()) return Typed<Array>(wrap(unlocked([&] { return op(x, other); })));
      self.p->assign(unlocked([&] { return fit_in_place(op(x, other), x, name); }));
      return Typed<Array>(nb::borrow(self.h));
    };
    def(type, fmt::format("__{}__", name).c_str(), op, nb::is_operator());
    def(type, fmt::format("__r{}__", name).c_str(), reflected, nb::is_operator());
    type.def(fmt::format("__i{}__", name).c_str(), in_place, nb::is_operator());
  }

  const Table<Binary> comparisons = {{"__eq__", equal},   {"__ne__", not_equal},
                                     {"__lt__", less},    {"__le__", less_equal},
                                     {"__gt__", greater}, {"__ge__", greater_equal}};
  for (const auto& [name, op] : comparisons) def(type, name, op, nb::is_operator());
  type.attr("__hash__") = nb::none();

  const Table<Tensor(const Tensor&)> unary = {
      {"__neg__", negative}, {"__pos__", positive}, {"__abs__", abs}, {"__invert__", bitwise_invert}};
  for (const auto& [name, op] : unary) def(type, name, op);
}

std::int64_t length(const Array& self) {
  if (self.shape().empty())
    throw TypeError("an array with no axes has no length, and no items to iterate over");
  return self.shape()[0].value();
}

void bind_indexing(nb::class_<Array>& type) {
  def(type, "__getitem__", &index, nb::arg().none());
  type.def(
      "__setitem__",
      [](Array& self, const Subscripts& key, nb::handle value) {
        const Tensor x = self.value();
        const auto scalar = to_scalar(value);
        const Tensor given = scalar ? Tensor(*scalar) : to_tensor(value, x.dtype());
        self.assign(unlocked([&] { return update(x, key, given); }));
      },
      nb::arg().none(), nb::arg());
  type.def("__len__", length);
  type.def(
      "__iter__",
      [](nb::pointer_and_handle<Array> self) {
        const nb::dict builtins = nb::builtins();
        return builtins["map"](self.h.attr("__getitem__"), builtins["range"](length(*self.p)));
      },
      nb::sig("def __iter__(self) -> collections.abc.Iterator[Array]"));
  def(type, "__contains__",
      [](const Tensor& self, const Tensor& value) { return any(self == value).item<bool>(); });
}

nb::object to_python_values(const Tensor& x, const char* use) {
  require_value(x, use);
  return to_numpy(x.dtype() == bf16 ? unlocked([&] { return astype(x, f32); }) : x);
}

nb::object item(const Tensor& x, const char* use) {
  if (x.size() != 1) {
    throw ValueError(fmt::format("{} needs one element, but the array has shape {}", use, x.shape()));
  }
  return to_python_values(x, use).attr("item")();
}

std::string values_text(const Tensor& x, std::size_t indent) {
  if (x.is_traced()) return "traced";
  std::string text = unlocked([&] { return to_string(x, static_cast<int>(indent)); });
  for (const auto& [word, capital] : {std::pair{"true", 'T'}, {"false", 'F'}}) {
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at)) text[at] = capital;
  }
  return text;
}

std::string represent(const Array& self) {
  const std::string_view name = self.is_variable() ? "Variable(" : "Array(";
  const Tensor x = self.value();
  const std::string values = values_text(x, name.size());
  const bool shows_shape = x.is_traced() || x.size() == 0 || values.contains("...");
  return fmt::format("{}{}, {}dtype={})", name, values,
                     shows_shape ? fmt::format("shape={}, ", nb::repr(dump(x.shape())).c_str()) : "",
                     python_name(x.dtype()));
}

void bind_values(nb::class_<Array>& type) {
  type.def("item", [](const Tensor& x) { return Typed<nb::any>(item(x, "item()")); })
      .def("tolist",
           [](const Tensor& x) { return Typed<nb::any>(to_python_values(x, "tolist()").attr("tolist")()); })
      .def("__bool__", [](const Tensor& x) { return nb::bool_(item(x, "a branch or bool()")); })
      .def("__int__", [](const Tensor& x) { return nb::int_(item(x, "int()")); })
      .def("__float__", [](const Tensor& x) { return nb::float_(item(x, "a Python float")); })
      .def("__complex__",
           [](const Tensor& x) { return Typed<nb::any>(nb::builtins()["complex"](item(x, "complex()"))); })
      .def("__index__",
           [](const Tensor& x) {
             if (is_integer(x.dtype()) && x.ndim() == 0)
               return nb::int_(item(x, "a size or a slice's bound"));
             throw TypeError(fmt::format("an integer is needed, but this is a {} array of shape {}",
                                         python_name(x.dtype()), x.shape()));
           })
      .def("__format__",
           [](nb::handle self, const nb::str& format) {
             if (nb::len(format) == 0) return nb::str(self);
             return nb::str(item(as_array(self)->value(), "a format").attr("__format__")(format));
           })
      .def("__repr__", represent)
      .def("__str__", [](const Array& self) {
        const Tensor x = self.value();
        return x.is_traced() ? represent(self) : values_text(x, 0);
      });
}

int get_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  buffer->obj = nullptr;
  // torch.asarray would read raw bytes as a flat float32 array, whatever they hold.
  if ((flags & PyBUF_FORMAT) == 0) {
    PyErr_SetString(PyExc_BufferError,
                    "an Array is not read as raw bytes; pass memoryview(x) or numpy.asarray(x)");
    return -1;
  }
  // Through a bound method, so that nanobind translates the errors.
  const nb::object array = nb::steal(PyObject_CallMethod(self, "__array__", nullptr));
  return array.is_valid() ? PyObject_GetBuffer(array.ptr(), buffer, flags) : -1;
}

void bind_interchange(nb::class_<Array>& type) {
  // NumPy's operators then give way to ours.
  type.attr("__array_priority__") = 100;
  type.def(
      "__array__",
      [](const Tensor& x, nb::handle dtype, std::optional<bool> copy) {
        require_value(x, "NumPy");
        const nb::object array = to_numpy(x);
        return dtype.is_none() && !copy ? array : numpy().attr("asarray")(array, dtype, "copy"_a = copy);
      },
      "dtype"_a = nb::none(), "copy"_a = nb::none(),
      nb::sig("def __array__(self, dtype: object = None, copy: bool | None = None) -> "
              "numpy.typing.NDArray[typing.Any]"));
  type.def(
      "__dlpack__",
      [](const Tensor& x, nb::handle stream, nb::handle max_version, nb::handle device,
         std::optional<bool> copy) {
        if (!stream.is_none()) throw ValueError("__dlpack__: the CPU has no streams");
        require_value(x, "DLPack");
        return Typed<nb::any>(to_dlpack(x, max_version, device, copy));
      },
      nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(), "dl_device"_a = nb::none(),
      "copy"_a = nb::none());
  type.def("__dlpack_device__",
           [](const Array& /*self*/) { return nb::typed<nb::tuple, int, int>(nb::make_tuple(1, 0)); });
}

// A pickle holds the dtype and the bits, since NumPy has no bfloat16.
template <typename T>
void set_state(T& self, const nb::tuple& state) {
  const auto dtype = nb::cast<DType>(state[0]);
  ForeignArray bits;
  if (!bits.read(state[1]) || size_of(bits.view().dtype) != size_of(dtype)) {
    throw ValueError("the pickle of an array is damaged");
  }
  View view = bits.view();
  view.dtype = dtype;
  new (&self) T(unlocked([&] { return tensor(view); }));
}

void bind_standard(nb::class_<Array>& type) {
  type.def_prop_ro("dtype", &Array::dtype)
      .def_prop_ro("shape", &Array::shape)
      .def_prop_ro("ndim", [](const Array& self) { return self.shape().size(); })
      .def_prop_ro("size", [](const Array& self) { return element_count(self.shape()); })
      .def_prop_ro("nbytes",
                   [](const Array& self) { return element_count(self.shape()) * size_of(self.dtype()); })
      .def_prop_ro("device", [](const Array& /*self*/) { return "cpu"; })
      .def_prop_ro("T", [](const Tensor& x) { return unlocked([&] { return transpose(x); }); })
      .def_prop_ro("mT", [](const Tensor& x) { return unlocked([&] { return matrix_transpose(x); }); })
      .def(
          "to_device", [](const Tensor& x, Device /*device*/, nb::handle /*stream*/) { return x; }, nb::arg(),
          nb::kw_only(), "stream"_a = nb::none())
      .def("copy", snapshot)
      .def("__getstate__",
           [](const Tensor& x) {
             require_value(x, "pickle");
             return nb::make_tuple(x.dtype(), to_numpy_bits(x));
           })
      .def("__setstate__", set_state<Array>)
      .def("__copy__", snapshot)
      .def(
          "__array_namespace__",
          [](const Array& /*self*/, const std::optional<std::string>& version) {
            const nb::module_ package = nb::module_::import_("tenweld");
            const auto latest = nb::cast<std::string>(package.attr("__array_api_version__"));
            if (version && (!version->ends_with(".12") || *version < "2021.12" || *version > latest)) {
              throw ValueError(
                  fmt::format("array API version {} is not one from 2021.12 to {}", *version, latest));
            }
            return Typed<nb::any>(package);
          },
          nb::kw_only(), "api_version"_a = nb::none());
}

}  // namespace

TraceScope::TraceScope() : outer_(std::exchange(current_scope, ++scopes_opened)) {}
TraceScope::~TraceScope() { current_scope = outer_; }
std::uint64_t TraceScope::current() { return current_scope; }

Tensor Array::value() const {
  return variable_ ? unlocked([&] { return variable_->value(); }) : tensor_;
}

void Array::assign(const Tensor& value) {
  if (variable_) return unlocked([&] { variable_->assign(value); });
  if (current_scope != 0 && scope_ != current_scope) {
    throw TypeError("a jitted function can't change an array that was made outside it; use a Variable");
  }
  tensor_ = value;
}

Array* as_array(nb::handle object) {
  if (PyObject_TypeCheck(object.ptr(), array_type) == 0) return nullptr;
  if (!nb::inst_ready(object)) throw TypeError("an array was used before its __init__ ran");
  return nb::inst_ptr<Array>(object);
}

nb::object wrap(Tensor tensor) {
  nb::object object = nb::inst_alloc(reinterpret_cast<PyObject*>(array_type));
  new (nb::inst_ptr<Array>(object)) Array(std::move(tensor));
  nb::inst_mark_ready(object);
  return object;
}

nb::class_<Array> bind_array(nb::module_& module) {
  bind_dtypes(module);

  static const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)}, {}};
  nb::class_<Array> type(module, "Array", nb::type_slots(slots), nb::pooled(),
                         "A lazy array: nothing runs until a value is read.");
  array_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  bind_standard(type);
  bind_operators(type);
  bind_indexing(type);
  bind_values(type);
  bind_interchange(type);

  nb::class_<VariableArray, Array>(module, "Variable",
                                   "An array that a jitted function reads and assigns at each call.")
      .def(nb::init<const Tensor&>(), "initial"_a, nb::call_guard<Unlocked>())
      .def("assign", &Array::assign, "value"_a, "Keeps the shape and the dtype. A number fills it.")
      .def("__copy__", [](const Tensor& x) { return VariableArray(x); })
      .def("__setstate__", set_state<VariableArray>);
  return type;
}

}  // namespace tenweld::python
