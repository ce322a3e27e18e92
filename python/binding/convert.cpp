#include "convert.h"

#include <fmt/ranges.h>
#include <tenweld/elementwise.h>
#include <tenweld/error.h>
#include <tenweld/manipulation.h>
#include <tenweld/program.h>

#include <algorithm>
#include <limits>

#include "foreign.h"

namespace tenweld::python {
namespace {

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

bool is_number(nb::handle object) {
  PyObject* pointer = object.ptr();
  return PyLong_Check(pointer) || PyFloat_CheckExact(pointer) ||
         (PyFloat_Check(pointer) && !is_numpy_scalar(object));
}

// Without `overflow`, a number that doesn't fit is clamped.
std::int64_t to_integer(nb::handle object, PyObject* overflow) {
  const std::int64_t value = PyNumber_AsSsize_t(object.ptr(), overflow);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

// What nested sequences hold. Each kind outranks those before it.
enum class Contents : std::uint8_t { nothing, integers, floats, others, arrays };

Contents contents_of(nb::handle object, int depth = 0) {
  if (is_number(object)) return PyLong_Check(object.ptr()) ? Contents::integers : Contents::floats;
  if (!is_sequence(object)) return as_array(object) != nullptr ? Contents::arrays : Contents::others;
  if (depth == max_rank) throw ShapeError(fmt::format("asarray: the lists nest more than {} deep", max_rank));
  Contents contents = Contents::nothing;
  for (const nb::handle item : object) contents = std::max(contents, contents_of(item, depth + 1));
  return contents;
}

Tensor from_values(nb::handle object, std::optional<DType> dtype) {
  const Contents contents = contents_of(object);
  if (contents == Contents::arrays) {
    std::vector<Tensor> items;
    for (const nb::handle item : object) {
      items.push_back(is_number(item) ? Tensor(*to_scalar(item)) : to_tensor(item, dtype));
    }
    const DType common = dtype ? *dtype : result_type(items);
    return unlocked([&] {
      for (Tensor& item : items) item = astype(item, common);
      return stack(items);
    });
  }
  if (!dtype && (contents == Contents::nothing || contents == Contents::floats)) dtype = f32;
  const nb::object wanted = dtype ? to_numpy_dtype(*dtype == bf16 ? f64 : *dtype) : nb::none();
  const nb::object values = numpy().attr("array")(object, wanted);
  const char kind = nb::cast<char>(values.attr("dtype").attr("kind"));
  if (!dtype && contents == Contents::integers && (kind == 'f' || kind == 'O')) {
    throw std::overflow_error(
        "asarray: no integer dtype holds all of these Python ints; state a float dtype");
  }
  ForeignArray array;
  array.read(values);
  return array.copy();
}

Slice to_slice(nb::handle object) {
  Slice slice;
  const auto* fields = reinterpret_cast<const PySliceObject*>(object.ptr());
  // No axis is this long, and arithmetic on such a bound can't overflow.
  constexpr std::int64_t far = std::int64_t{1} << 61;
  const auto bound = [&](PyObject* given) -> Dim {
    if (nb::isinstance<DimObject>(given)) return nb::cast<const DimObject&>(nb::handle(given)).size;
    return std::clamp(to_integer(given, nullptr), -far, far);
  };
  if (fields->start != Py_None) slice.start = bound(fields->start);
  if (fields->stop != Py_None) slice.stop = bound(fields->stop);
  if (fields->step != Py_None) slice.step = bound(fields->step).value();
  return slice;
}

Subscript to_subscript(nb::handle object) {
  if (object.is_none()) return newaxis;
  if (object.is(Py_Ellipsis)) return ellipsis;
  if (PySlice_Check(object.ptr())) return to_slice(object);
  if (nb::isinstance<DimObject>(object)) return nb::cast<const DimObject&>(object).size;
  const bool is_scalar = PyLong_Check(object.ptr()) || is_numpy_scalar(object);
  if (is_scalar && PyIndex_Check(object.ptr()) != 0 && !PyBool_Check(object.ptr())) {
    return to_integer(object, PyExc_IndexError);
  }
  if (is_sequence(object) && nb::len(object) == 0) return to_tensor(object, i64);
  if (Tensor indices; load(object, indices)) {
    if (!is_float(indices.dtype())) return indices;
    if (indices.ndim() > 0) {
      throw IndexError(fmt::format("index: got an array of {}; an index array holds integers or bools",
                                   python_name(indices.dtype())));
    }
  } else if (PyIndex_Check(object.ptr()) != 0) {
    return to_integer(object, PyExc_IndexError);
  }
  throw IndexError(
      fmt::format("index: got this {}; an index is an integer, a slice, None, ..., or an array of "
                  "integers or bools",
                  nb::inst_name(object).c_str()));
}

}  // namespace

std::optional<Scalar> to_scalar(nb::handle object) {
  if (!is_number(object)) return std::nullopt;
  PyObject* pointer = object.ptr();
  if (PyBool_Check(pointer)) return pointer == Py_True;
  if (PyFloat_Check(pointer)) return PyFloat_AS_DOUBLE(pointer);
  if (std::int64_t value = 0; nb::try_cast(object, value)) return value;
  if (std::uint64_t value = 0; nb::try_cast(object, value)) return value;
  throw std::overflow_error("a Python int doesn't fit in 64 bits; convert it with float()");
}

Tensor to_tensor(nb::handle object, std::optional<DType> dtype) {
  Tensor result;
  if (is_number(object) || is_sequence(object)) {
    result = from_values(object, dtype);
  } else if (!load(object, result)) {
    throw TypeError(fmt::format("can't make an array from this {}", nb::inst_name(object).c_str()));
  }
  return unlocked([&] { return astype(result, dtype.value_or(result.dtype())); });
}

// A trace freezes what it captures, and gains nothing from an evaluation.
Tensor snapshot(const Tensor& x) {
  return is_tracing() ? x : unlocked([&] { return copy(x); });
}

void require_value(const Tensor& x, const char* use) {
  if (!x.is_traced()) return;
  throw TypeError(fmt::format(
      "{} needs a value, but under jit an array or a float argument has none until the call. Use "
      "tenweld.where in place of a branch and tenweld's functions in place of math's or NumPy's, or list a "
      "float argument in static_argnames. Pass a size as a Python int",
      use));
}

PerAxis per_axis(const Shape& sizes) {
  std::vector<std::int64_t> values;
  for (const Dim& size : sizes) values.push_back(size.value());
  return values;
}

int position_of(const char* what, std::string_view given, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, given);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  throw ValueError(fmt::format("{} is '{}', which is none of '{}'", what, given, fmt::join(names, "', '")));
}

bool load(nb::handle object, Tensor& result) {
  if (const Array* array = as_array(object)) {
    result = array->value();
  } else if (const auto scalar = to_scalar(object)) {
    result = Tensor(*scalar);
  } else if (is_sequence(object)) {
    result = from_values(object, {});
  } else if (ForeignArray foreign; foreign.read(object)) {
    result = foreign.copy();
  } else if (nb::isinstance<DimObject>(object)) {
    result = Tensor(nb::cast<const DimObject&>(object).size);
  } else {
    return false;
  }
  return true;
}

bool load(nb::handle object, DType& result) {
  if (nb::isinstance<DTypeObject>(object)) {
    result = nb::cast<const DTypeObject&>(object).dtype;
  } else if (nb::isinstance<nb::str>(object) && object.equal(nb::str(python_name(bf16)))) {
    result = bf16;
  } else if (nb::isinstance<nb::str>(object) || PyType_Check(object.ptr()) ||
             nb::isinstance(object, numpy().attr("dtype"))) {
    result = from_numpy_dtype(numpy().attr("dtype")(object));
  } else {
    return false;
  }
  return true;
}

bool load(nb::handle object, double& result) {
  if (PyNumber_Check(object.ptr()) == 0) return false;
  result = PyFloat_AsDouble(object.ptr());
  if (result == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return true;
}

bool load(nb::handle object, Dim& result) {
  if (PyIndex_Check(object.ptr()) == 0) {
    if (!nb::isinstance<DimObject>(object)) return false;
    result = nb::cast<const DimObject&>(object).size;
    return true;
  }
  result = to_integer(object, PyExc_OverflowError);
  return true;
}

bool load(nb::handle object, Shape& result) {
  const bool is_array = is_numpy_array(object) || as_array(object) != nullptr;
  if (!is_sequence(object) && (!is_array || nb::cast<int>(object.attr("ndim")) == 0)) {
    return load(object, result.emplace_back());
  }
  for (const nb::handle item : object) {
    if (!load(item, result.emplace_back())) return false;
  }
  return true;
}

bool load(nb::handle object, Axes& result) {
  if (object.is_none()) return true;
  Shape listed;
  if (!load(object, listed)) return false;
  result.listed.emplace();
  using Limits = std::numeric_limits<int>;
  for (const Dim& axis : listed) {
    result.listed->push_back(
        static_cast<int>(std::clamp<std::int64_t>(axis.value(), Limits::min(), Limits::max())));
  }
  return true;
}

bool load(nb::handle object, Subscripts& result) {
  const nb::tuple items =
      PyTuple_Check(object.ptr()) ? nb::borrow<nb::tuple>(object) : nb::make_tuple(object);
  for (const nb::handle item : items) result.push_back(to_subscript(item));
  return true;
}

bool load(nb::handle object, Device& /*result*/) {
  if (object.is_none() || std::string_view(nb::str(object).c_str()) == "cpu") return true;
  throw ValueError(fmt::format("the device is {}; Tenweld has only 'cpu'", nb::repr(object).c_str()));
}

nb::object dump(DType dtype) {
  // nanobind gives the Python object that already refers to an address.
  static std::array<DTypeObject, static_cast<int>(f64) + 1> objects;
  DTypeObject& object = objects[static_cast<int>(dtype)];
  object.dtype = dtype;
  return nb::cast(&object, nb::rv_policy::reference);
}

nb::object dump(const Dim& size) {
  return size.is_constant() ? nb::int_(size.value()) : nb::cast(DimObject{size});
}

nb::object dump(const Shape& shape) {
  nb::list sizes;
  for (const Dim& size : shape) sizes.append(dump(size));
  return nb::tuple(sizes);
}

}  // namespace tenweld::python
