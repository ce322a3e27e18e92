// How Python's values become the C++ API's arguments, and back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <tenweld/indexing.h>
#include <tenweld/nn.h>

#include "array.h"
#include "gil.h"

namespace tenweld::python {

using namespace nb::literals;

// The Python object for a DType. There is one for each.
struct DTypeObject {
  DType dtype;
};

// A size that is known only at the call of an exported function.
struct DimObject {
  Dim size;
};

// An argument that must be None or "cpu".
struct Device {};

// For a bool, an int or a float; NumPy's scalars have a dtype, and are arrays.
std::optional<Scalar> to_scalar(nb::handle object);
// Copies what is not an Array. Python's floats give f32 unless a dtype is stated.
Tensor to_tensor(nb::handle object, std::optional<DType> dtype = {});
// The present values, whatever becomes of memory that x shares with another library.
Tensor snapshot(const Tensor& x);
// Throws TypeError, which names `use`, if x has no value yet.
void require_value(const Tensor& x, const char* use);

PerAxis per_axis(const Shape& sizes);

// The position of `given` among the names. Throws ValueError, which names `what`, if it is none of them.
int position_of(const char* what, std::string_view given, std::initializer_list<std::string_view> names);
template <typename Enum>
Enum choose(const char* what, std::string_view given, std::initializer_list<std::string_view> names) {
  return static_cast<Enum>(position_of(what, given, names));
}

// False if the object is of another kind. These throw if it is of the right kind, but unusable.
bool load(nb::handle object, Tensor& result);
bool load(nb::handle object, DType& result);
bool load(nb::handle object, double& result);
bool load(nb::handle object, Dim& result);
bool load(nb::handle object, Shape& result);
bool load(nb::handle object, Axes& result);
bool load(nb::handle object, Subscripts& result);
bool load(nb::handle object, Device& result);

inline nb::object dump(Tensor tensor) { return wrap(std::move(tensor)); }
inline nb::object dump(double value) { return nb::float_(value); }
nb::object dump(DType dtype);
nb::object dump(const Dim& size);
nb::object dump(const Shape& shape);

// nanobind's casters may not throw as they load, so this one keeps the error until the value is used.
template <typename T>
struct Caster {
  using Value = T;
  template <typename U>
  using Cast = nb::detail::movable_cast_t<U>;

  bool from_python(nb::handle object, std::uint32_t /*flags*/, nb::detail::cleanup_list* /*list*/) noexcept {
    try {
      return load(object, value);
    } catch (...) {
      error = std::current_exception();
      return true;
    }
  }
  template <typename U>
  [[nodiscard]] bool can_cast() const {
    return !error;
  }
  explicit operator T&() {
    if (error) std::rethrow_exception(error);
    return value;
  }
  explicit operator T&&() { return std::move(operator T&()); }

  static nb::handle from_cpp(T given, nb::rv_policy /*policy*/, nb::detail::cleanup_list* /*list*/) {
    return dump(std::move(given)).release();
  }

  T value{};
  std::exception_ptr error;
};

// Functions of one signature are bound in a loop, so that nanobind's templates are instantiated once.
template <typename Signature>
using Table = std::initializer_list<std::pair<const char*, Signature*>>;
#define NAMED(function) {#function, function}

// Any op may evaluate, as when too many are pending, so each runs without the GIL.
template <typename Scope, typename Function, typename... Extra>
void def(Scope& scope, const char* name, Function function, const Extra&... extra) {
  scope.def(name, function, extra..., nb::call_guard<Unlocked>());
}

}  // namespace tenweld::python

#define TENWELD_CASTER(Type, accepted, given)                                  \
  template <>                                                                  \
  struct nanobind::detail::type_caster<Type> : tenweld::python::Caster<Type> { \
    static constexpr auto Name = io_name(accepted, given);                     \
  }

TENWELD_CASTER(tenweld::Tensor, "tenweld._types.ArrayLike", "tenweld._core.Array");
TENWELD_CASTER(tenweld::DType, "tenweld._types.DTypeLike", "tenweld._core.DType");
TENWELD_CASTER(tenweld::Dim, "typing.SupportsIndex | tenweld._core.Dim", "int");
TENWELD_CASTER(tenweld::Shape, "tenweld._types.ShapeLike", "tuple[int, ...]");
TENWELD_CASTER(tenweld::Axes, "tenweld._types.ShapeLike", "tuple[int, ...]");
TENWELD_CASTER(tenweld::Subscripts, "object", "object");
TENWELD_CASTER(tenweld::python::Device, "str", "str");
TENWELD_CASTER(double, "float", "float");  // so that a traced float gets its own message
