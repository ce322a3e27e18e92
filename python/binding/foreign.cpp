#include "foreign.h"

#include <fmt/core.h>
#include <nanobind/ndarray.h>
#include <numpy/ndarraytypes.h>
#include <tenweld/creation.h>
#include <tenweld/error.h>

#include <algorithm>
#include <bit>

#include "gil.h"

namespace tenweld::python {
namespace {

using namespace nb::literals;
using Code = nb::dlpack::dtype_code;

struct Spelling {
  DType dtype;
  const char* name;
  Code dlpack_code;
};

// In DType's order.
constexpr std::array<Spelling, 13> spellings{{
    {boolean, "bool", Code::Bool},
    {i8, "int8", Code::Int},
    {i16, "int16", Code::Int},
    {i32, "int32", Code::Int},
    {i64, "int64", Code::Int},
    {u8, "uint8", Code::UInt},
    {u16, "uint16", Code::UInt},
    {u32, "uint32", Code::UInt},
    {u64, "uint64", Code::UInt},
    {f16, "float16", Code::Float},
    {bf16, "bfloat16", Code::Bfloat},
    {f32, "float32", Code::Float},
    {f64, "float64", Code::Float},
}};

const Spelling& spelling(DType dtype) { return spellings[static_cast<int>(dtype)]; }

nb::dlpack::dtype dlpack_dtype(DType dtype, Code code) {
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}
nb::dlpack::dtype dlpack_dtype(DType dtype) { return dlpack_dtype(dtype, spelling(dtype).dlpack_code); }

// Never released, so that nothing touches Python after it has shut down.
PyTypeObject* numpy_type(const char* name) {
  return reinterpret_cast<PyTypeObject*>(nb::getattr(numpy(), name).release().ptr());
}

PyTypeObject* ndarray_type() {
  static PyTypeObject* const type = numpy_type("ndarray");
  return type;
}

bool has_method(nb::handle object, const char* name) { return nb::hasattr(object.type(), name); }

Memory evaluate(const Tensor& x) {
  return unlocked([&] { return x.memory(); });
}

template <typename... Access>
nb::object exporter(const Tensor& x, Memory memory, nb::dlpack::dtype dtype) {
  std::vector<std::size_t> shape;
  for (const Dim& size : x.shape()) shape.push_back(size.value());
  using Owner = std::shared_ptr<const void>;
  const nb::capsule owner(new Owner(std::move(memory.owner)),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  return nb::ndarray<nb::array_api, Access...>(const_cast<void*>(memory.data), shape.size(), shape.data(),
                                               owner, memory.strides.data(), dtype, nb::device::cpu::value)
      .cast();
}

nb::object numpy_view(const Tensor& x, nb::dlpack::dtype dtype) {
  return numpy().attr("from_dlpack")(exporter<nb::ro>(x, evaluate(x), dtype));
}

}  // namespace

nb::handle numpy() {
  static const nb::handle module = nb::module_::import_("numpy").release();
  return module;
}

bool is_numpy_array(nb::handle object) { return PyObject_TypeCheck(object.ptr(), ndarray_type()) != 0; }

bool is_numpy_scalar(nb::handle object) {
  static PyTypeObject* const type = numpy_type("generic");
  return PyObject_TypeCheck(object.ptr(), type) != 0;
}

const char* python_name(DType dtype) { return spelling(dtype).name; }

DType from_numpy_dtype(nb::handle dtype) {
  const auto* description = reinterpret_cast<const PyArray_Descr*>(dtype.ptr());
  switch (description->type_num) {
    case NPY_BOOL: return boolean;
    case NPY_BYTE: return i8;
    case NPY_SHORT: return i16;
    case NPY_INT: return i32;
    case NPY_LONG:
    case NPY_LONGLONG: return i64;
    case NPY_UBYTE: return u8;
    case NPY_USHORT: return u16;
    case NPY_UINT: return u32;
    case NPY_ULONG:
    case NPY_ULONGLONG: return u64;
    case NPY_HALF: return f16;
    case NPY_FLOAT: return f32;
    case NPY_DOUBLE: return f64;
    default: break;
  }
  if (std::string_view(description->typeobj->tp_name).ends_with(".bfloat16")) return bf16;
  throw TypeError(fmt::format("dtype {} is not supported; arrays hold bools, integers or real floats",
                              nb::str(dtype).c_str()));
}

nb::object to_numpy_dtype(DType dtype) {
  if (dtype != bf16) return numpy().attr("dtype")(python_name(dtype));
  try {
    return numpy().attr("dtype")(nb::module_::import_("ml_dtypes").attr("bfloat16"));
  } catch (nb::python_error& error) {
    nb::raise_from(error, PyExc_TypeError, "NumPy has no bfloat16: install ml_dtypes, or cast to float32");
  }
}

bool ForeignArray::read(nb::handle object) {
  if (is_numpy_array(object)) {
    read_numpy(object);
  } else if (PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr())) {
    return false;
  } else if (has_method(object, "__dlpack__")) {
    read_dlpack(object);
  } else if (PyObject_CheckBuffer(object.ptr()) != 0 || has_method(object, "__array__")) {
    read_numpy(numpy().attr("asarray")(object));
  } else {
    return false;
  }
  return true;
}

void ForeignArray::set_shape(const std::int64_t* shape, std::size_t rank) {
  if (rank > max_rank) throw ShapeError(fmt::format("an array has {} axes; the most is {}", rank, max_rank));
  rank_ = rank;
  for (std::size_t axis = 0; axis < rank; ++axis) shape_[axis] = shape[axis];
}

// NumPy's fields are read in place: its buffer and DLPack exports each cost as much as a small call.
void ForeignArray::read_numpy(nb::handle array) {
  if (const PyTypeObject* type = Py_TYPE(array.ptr());
      type != ndarray_type() && std::string_view(type->tp_name) == "MaskedArray") {
    throw TypeError("a masked array would lose its mask; pass its filled() values");
  }
  auto* fields = reinterpret_cast<PyArrayObject*>(array.ptr());
  dtype_ = from_numpy_dtype(reinterpret_cast<PyObject*>(PyArray_DESCR(fields)));
  set_shape(PyArray_DIMS(fields), PyArray_NDIM(fields));
  owner_ = nb::borrow(array);
  data_ = PyArray_DATA(fields);
  is_row_major_ = PyArray_IS_C_CONTIGUOUS(fields);

  bool usable = PyArray_ISNOTSWAPPED(fields);
  // Widths are powers of two, which saves a division.
  const int shift = is_row_major_ ? 0 : std::countr_zero(static_cast<unsigned>(size_of(dtype_)));
  for (std::size_t axis = 0; !is_row_major_ && axis < rank_; ++axis) {
    const std::int64_t bytes = PyArray_STRIDES(fields)[axis];
    strides_[axis] = bytes >> shift;
    usable = usable && strides_[axis] << shift == bytes;
  }
  if (usable) return;
  read_numpy(numpy().attr("array")(array, to_numpy_dtype(dtype_), "order"_a = "C"));
  is_copy_ = true;
}

void ForeignArray::read_dlpack(nb::handle object) {
  // PyTorch may keep a negation pending, and exports the memory without it.
  if (has_method(object, "is_neg") && nb::cast<bool>(object.attr("is_neg")())) {
    is_copy_ = true;
    return read_dlpack(object.attr("resolve_neg")());
  }
  // Asked here, since nanobind would swallow the producer's reason for a refusal.
  nb::object capsule;
  try {
    capsule = object.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = object.attr("__dlpack__")();  // the protocol's way with producers older than DLPack 1
  }
  using Imported = nb::ndarray<nb::ro>;
  const auto array = nb::cast<Imported>(capsule, false);
  if (array.device_type() != nb::device::cpu::value) {
    throw nb::buffer_error("the array is not in the CPU's memory");
  }
  const auto* found = std::ranges::find(spellings, array.dtype(),
                                        [](const Spelling& each) { return dlpack_dtype(each.dtype); });
  if (found == spellings.end()) {
    throw TypeError(
        fmt::format("the dtype of this {} is not supported; arrays hold bools, integers or real floats",
                    nb::inst_name(object).c_str()));
  }
  dtype_ = found->dtype;
  set_shape(array.shape_ptr(), array.ndim());
  std::copy_n(array.stride_ptr(), rank_, strides_.begin());
  data_ = array.data();
  owner_ = nb::capsule(new Imported(array), [](void* held) noexcept { delete static_cast<Imported*>(held); });
}

Tensor ForeignArray::copy() const {
  return unlocked([&] { return tensor(view()); });
}

Tensor ForeignArray::borrow() const { return tenweld::borrow(view(), Sharing::read_only, share(owner_)); }

nb::object to_numpy_bits(const Tensor& x) { return numpy_view(x, dlpack_dtype(x.dtype(), Code::UInt)); }

nb::object to_numpy(const Tensor& x) {
  if (x.dtype() == bf16) return to_numpy_bits(x).attr("view")(to_numpy_dtype(bf16));
  return numpy_view(x, dlpack_dtype(x.dtype()));
}

nb::object to_dlpack(const Tensor& x, nb::handle max_version, nb::handle device, std::optional<bool> copy) {
  Memory memory = evaluate(x);
  // PyTorch can't hold a negative stride.
  const bool is_reversed =
      std::ranges::any_of(memory.strides, [](std::int64_t stride) { return stride < 0; });
  nb::object array;
  if (copy.value_or(is_reversed)) {
    const auto write = [&](void* data) { x.copy_to(data, x.dtype()); };
    const Tensor fresh = unlocked([&] { return from_writer(x.shape(), x.dtype(), write); });
    array = exporter<>(fresh, evaluate(fresh), dlpack_dtype(x.dtype()));
  } else {
    array = exporter<nb::ro>(x, std::move(memory), dlpack_dtype(x.dtype()));
  }
  return array.attr("__dlpack__")("max_version"_a = max_version, "dl_device"_a = device);
}

}  // namespace tenweld::python
