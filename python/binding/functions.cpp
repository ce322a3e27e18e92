#include <fmt/core.h>
#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/error.h>
#include <tenweld/linalg.h>
#include <tenweld/manipulation.h>
#include <tenweld/sorting.h>

#include "bind.h"
#include "convert.h"
#include "foreign.h"

namespace tenweld::python {
namespace {

using OptionalDType = std::optional<DType>;
using Tensors = std::vector<Tensor>;
using ArrayObject = nb::typed<nb::object, Array>;
using ArrayTuple = nb::typed<nb::tuple, Array, nb::ellipsis>;

// The arguments that many functions share.
auto dtype_arg() { return "dtype"_a = nb::none(); }
auto device_arg() { return "device"_a = nb::none(); }
auto axis_arg() { return "axis"_a = nb::none(); }
auto keepdims_arg() { return "keepdims"_a = false; }

template <typename Body>
ArrayTuple tuple_of(const Body& body) {
  return ArrayTuple(nb::tuple(nb::cast(unlocked(body))));
}

Tensors to_tensors(const nb::args& objects) {
  Tensors tensors;
  for (const nb::handle object : objects) tensors.push_back(to_tensor(object));
  return tensors;
}

ArrayObject as_shared(nb::handle object, OptionalDType dtype) {
  ForeignArray array;
  if (as_array(object) != nullptr || !array.read(object) || array.is_copy() ||
      dtype.value_or(array.view().dtype) != array.view().dtype) {
    throw ValueError(
        fmt::format("asarray: copy is False, but this {} needs one", nb::inst_name(object).c_str()));
  }
  return wrap(array.borrow());
}

ArrayObject asarray(nb::handle object, OptionalDType dtype, Device /*device*/, std::optional<bool> copy) {
  if (copy == true) return wrap(snapshot(to_tensor(object, dtype)));
  const Array* array = as_array(object);
  if (array != nullptr && dtype.value_or(array->dtype()) == array->dtype() && !array->value().is_plain()) {
    return nb::borrow(object);
  }
  return copy == false ? as_shared(object, dtype) : ArrayObject(wrap(to_tensor(object, dtype)));
}

ArrayObject from_dlpack(nb::handle object, Device /*device*/, std::optional<bool> copy) {
  nb::getattr(object, "__dlpack__");  // the standard wants AttributeError without it
  if (copy == true) return wrap(snapshot(to_tensor(object)));
  if (const Array* array = as_array(object)) return wrap(array->value());
  ForeignArray array;
  array.read(object);
  if (copy == false && array.is_copy()) throw nb::buffer_error("from_dlpack: this array needs a copy");
  return wrap(array.borrow());
}

Tensor range(nb::handle first, nb::handle second, nb::handle step, OptionalDType dtype, Device /*device*/) {
  const nb::int_ zero(0);
  const nb::handle start = second.is_none() ? nb::handle(zero) : first;
  const nb::handle stop = second.is_none() ? first : second;
  // An int that is too large must fail, and not pass for a float.
  const auto integer = [](nb::handle number, Dim& result) {
    return PyLong_Check(number.ptr()) ? load(number, result) : nb::try_cast(number, result);
  };
  if (Dim from, to, by; integer(start, from) && integer(stop, to) && integer(step, by)) {
    return unlocked([&] { return arange(from, to, by.value(), dtype.value_or(i64)); });
  }
  const auto real = [](nb::handle number) { return static_cast<double>(nb::float_(number)); };
  const double from = real(start), to = real(stop), by = real(step);
  return unlocked([&] { return float_arange(from, to, by, dtype.value_or(f32)); });
}

void bind_creation(nb::module_& m) {
  m.def("asarray", asarray, "obj"_a, dtype_arg(), nb::kw_only(), device_arg(), "copy"_a = nb::none(),
        "Copies another library's array, unless `copy` is False.");
  m.def("from_dlpack", from_dlpack, "x"_a, nb::kw_only(), device_arg(), "copy"_a = nb::none(),
        "Shares another library's memory, which is read when a result is evaluated.");
  m.def("arange", range, "start"_a, "stop"_a = nb::none(), "step"_a = 1, dtype_arg(), nb::kw_only(),
        device_arg());
  for (const auto& [name, make] :
       Table<Tensor(const Shape&, DType)>{{"zeros", zeros}, {"ones", ones}, {"empty", empty}}) {
    def(
        m, name,
        [make = make](const Shape& shape, OptionalDType dtype, Device) {
          return make(shape, dtype.value_or(f32));
        },
        "shape"_a, dtype_arg(), nb::kw_only(), device_arg());
  }
  for (const auto& [name, make] : Table<Tensor(const Tensor&, OptionalDType)>{
           {"zeros_like", zeros_like}, {"ones_like", ones_like}, {"empty_like", empty_like}}) {
    def(
        m, name, [make = make](const Tensor& x, OptionalDType dtype, Device) { return make(x, dtype); },
        "x"_a, dtype_arg(), nb::kw_only(), device_arg());
  }
  def(
      m, "full",
      [](const Shape& shape, const Tensor& value, OptionalDType dtype, Device) {
        return full(shape, value, dtype);
      },
      "shape"_a, "fill_value"_a, dtype_arg(), nb::kw_only(), device_arg());
  def(
      m, "full_like",
      [](const Tensor& x, const Tensor& value, OptionalDType dtype, Device) {
        return full_like(x, value, dtype);
      },
      "x"_a, "fill_value"_a, dtype_arg(), nb::kw_only(), device_arg());
  def(
      m, "linspace",
      [](double start, double stop, const Dim& count, bool endpoint, OptionalDType dtype, Device) {
        return linspace(start, stop, count, endpoint, dtype.value_or(f32));
      },
      "start"_a, "stop"_a, "num"_a, nb::kw_only(), "endpoint"_a = true, dtype_arg(), device_arg());
  def(
      m, "eye",
      [](const Dim& rows, const std::optional<Dim>& columns, const Dim& k, OptionalDType dtype, Device) {
        return eye(rows, columns, k, dtype.value_or(f32));
      },
      "n_rows"_a, "n_cols"_a = nb::none(), "k"_a = 0, dtype_arg(), nb::kw_only(), device_arg());
  def(m, "tril", tril, "x"_a, "k"_a = 0);
  def(m, "triu", triu, "x"_a, "k"_a = 0);
  m.def(
      "meshgrid",
      [](const nb::args& arrays, std::string_view indexing) {
        return tuple_of([&, vectors = to_tensors(arrays)] { return meshgrid(vectors, indexing); });
      },
      "arrays"_a, "indexing"_a = "xy");
}

void bind_elementwise(nb::module_& m) {
  const auto same = [](const Tensor& x) { return x; };
  for (const auto& [name, op] :
       Table<Tensor(const Tensor&)>{// clang-format off
           NAMED(abs), NAMED(acos), NAMED(acosh), NAMED(asin), NAMED(asinh), NAMED(atan), NAMED(atanh),
           NAMED(bitwise_invert), NAMED(ceil), NAMED(cos), NAMED(cosh), NAMED(erf), NAMED(erfc), NAMED(exp),
           NAMED(expm1), NAMED(floor), NAMED(isfinite), NAMED(isinf), NAMED(isnan), NAMED(log), NAMED(log10),
           NAMED(log1p), NAMED(log2), NAMED(logical_not), NAMED(matrix_transpose), NAMED(negative),
           NAMED(positive), NAMED(reciprocal), NAMED(round), NAMED(rsqrt), NAMED(sign), NAMED(signbit),
           NAMED(sin), NAMED(sinh), NAMED(sqrt), NAMED(square), NAMED(tan), NAMED(tanh), NAMED(trunc),
           NAMED(unique_values), {"conj", same}, {"real", same},
           {"imag", [](const Tensor& x) { return zeros_like(x); }}}) {
    // clang-format on
    def(m, name, op);
  }
  for (const auto& [name, op] :
       Table<Tensor(const Tensor&, const Tensor&)>{// clang-format off
           NAMED(add), NAMED(atan2), NAMED(bitwise_and), NAMED(bitwise_left_shift), NAMED(bitwise_or),
           NAMED(bitwise_right_shift), NAMED(bitwise_xor), NAMED(copysign), NAMED(divide), NAMED(equal),
           NAMED(floor_divide), NAMED(greater), NAMED(greater_equal), NAMED(hypot), NAMED(less),
           NAMED(less_equal), NAMED(logaddexp), NAMED(logical_and), NAMED(logical_or), NAMED(logical_xor),
           NAMED(maximum), NAMED(minimum), NAMED(multiply), NAMED(nextafter), NAMED(not_equal), NAMED(outer),
           NAMED(pow), NAMED(remainder), NAMED(subtract)}) {
    // clang-format on
    def(m, name, op);
  }
  for (const auto& [name, op] :
       Table<Tensor(const Tensor&, const Tensor&, const Tensor&)>{NAMED(where), NAMED(fma)}) {
    def(m, name, op);
  }
  def(m, "bitcast", bitcast, "x"_a, "dtype"_a, "The same bits as another dtype of the same width.");
}

// These are functions of the module and methods of Array. `first` names the array, where there is no self.
template <typename Scope, typename... First>
void bind_methods(Scope& scope, const First&... first) {
  for (const auto& [name, op] : Table<Tensor(const Tensor&, const Axes&, bool)>{
           NAMED(max),
           NAMED(min),
           NAMED(mean),
           NAMED(any),
           {"all",
            [](const Tensor& x, const Axes& axes, bool keepdims) { return all(x, axes, keepdims); }}}) {
    def(scope, name, op, first..., axis_arg(), nb::kw_only(), keepdims_arg());
  }
  for (const auto& [name, op] : Table<decltype(sum)>{NAMED(sum), NAMED(prod)}) {
    def(scope, name, op, first..., axis_arg(), nb::kw_only(), keepdims_arg(), dtype_arg());
  }
  for (const auto& [name, op] : Table<decltype(var)>{NAMED(var), {"std", stddev}}) {
    def(scope, name, op, first..., axis_arg(), nb::kw_only(), keepdims_arg(), "correction"_a = 0.0);
  }
  for (const auto& [name, op] : Table<decltype(argmax)>{NAMED(argmax), NAMED(argmin)}) {
    def(scope, name, op, first..., axis_arg(), nb::kw_only(), keepdims_arg());
  }
  def(scope, "clip", clip, first..., "min"_a = nb::none(), "max"_a = nb::none());
  def(scope, "squeeze", squeeze, first..., axis_arg());
  def(scope, "swapaxes", swapaxes, first..., "axis1"_a, "axis2"_a);
  scope.def(
      "astype",
      [](nb::handle x, DType dtype, bool copy, Device device) {
        return copy ? ArrayObject(wrap(to_tensor(x, dtype))) : asarray(x, dtype, device, {});
      },
      first..., "dtype"_a, nb::kw_only(), "copy"_a = true, device_arg());
}

// NumPy's methods take a shape as one argument or as several.
template <typename T>
T unpack(const nb::args& items) {
  T result;
  if (load(items.size() == 1 ? nb::handle(items[0]) : nb::handle(items), result)) return result;
  throw TypeError(fmt::format("expected integers, but got {}", nb::repr(items).c_str()));
}

void bind_shape_methods(nb::class_<Array>& array) {
  array.def("reshape", [](const Tensor& x, const nb::args& sizes) {
    return unlocked([&, shape = unpack<Shape>(sizes)] { return reshape(x, shape); });
  });
  array.def("transpose", [](const Tensor& x, const nb::args& order) {
    return unlocked([&, axes = order.empty() ? Axes() : unpack<Axes>(order)] { return transpose(x, axes); });
  });
  def(array, "flatten", [](const Tensor& x) { return reshape(x, {-1}); });
}

void bind_statistics(nb::module_& m) {
  for (const auto& [name, op] : Table<decltype(logsumexp)>{NAMED(logsumexp), NAMED(count_nonzero)}) {
    def(m, name, op, "x"_a, axis_arg(), nb::kw_only(), keepdims_arg());
  }
  for (const auto& [name, op] :
       Table<decltype(cumulative_sum)>{NAMED(cumulative_sum), NAMED(cumulative_prod)}) {
    def(m, name, op, "x"_a, axis_arg(), nb::kw_only(), "include_initial"_a = false, dtype_arg());
  }
  for (const auto& [name, op] :
       Table<decltype(cumulative_max)>{NAMED(cumulative_max), NAMED(cumulative_min)}) {
    def(m, name, op, "x"_a, axis_arg());
  }
  def(m, "diff", diff, "x"_a, nb::kw_only(), "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(),
      "append"_a = nb::none());
}

Tensor search(const Tensor& x, const Tensor& values, std::string_view side, const OptionalTensor& sorter) {
  return searchsorted(sorter ? take(x, *sorter) : x, values,
                      choose<Side>("searchsorted: side", side, {"left", "right"}));
}

void bind_sorting(nb::module_& m) {
  for (const auto& [name, op] : Table<decltype(argsort)>{NAMED(sort), NAMED(argsort)}) {
    def(
        m, name,
        [op = op](const Tensor& x, int axis, bool descending, bool /*stable*/) {
          return op(x, axis, descending);
        },
        "x"_a, "axis"_a = -1, nb::kw_only(), "descending"_a = false, "stable"_a = true);
  }
  m.def(
      "top_k",
      [](const Tensor& x, const Dim& k, int axis, bool largest) {
        return tuple_of([&] {
          const auto [values, indices] = top_k(x, k, axis, largest);
          return Tensors{values, indices};
        });
      },
      "x"_a, "k"_a, "axis"_a = -1, nb::kw_only(), "largest"_a = true,
      "The values and their indices, best first.");
  def(m, "searchsorted", search, "x1"_a, "x2"_a, "side"_a = "left", "sorter"_a = nb::none());
  def(
      m, "isin",
      [](const Tensor& x, const Tensor& candidates, bool invert) {
        const Tensor found = isin(x, candidates);
        return invert ? logical_not(found) : found;
      },
      "x1"_a, "x2"_a, nb::kw_only(), "invert"_a = false);
  m.def("_unique", [](const Tensor& x) {
    return tuple_of([&] {
      const auto [values, indices, inverse_indices, counts] = unique_all(x);
      return Tensors{values, indices, inverse_indices, counts};
    });
  });
}

Combine to_combine(std::string_view name) {
  return choose<Combine>("combine", name, {"replace", "add", "multiply", "max", "min"});
}

void bind_indexing(nb::module_& m) {
  def(m, "take", take, "x"_a, "indices"_a, axis_arg());
  def(m, "take_along_axis", take_along_axis, "x"_a, "indices"_a, "axis"_a = -1);
  def(
      m, "scatter",
      [](const Tensor& x, const Tensor& indices, const Tensor& values, int axis, std::string_view combine) {
        return scatter(x, indices, values, axis, to_combine(combine));
      },
      "x"_a, "indices"_a, "values"_a, "axis"_a = -1, nb::kw_only(), "combine"_a = "replace",
      "The inverse of take_along_axis. `combine` is 'replace', 'add', 'multiply', 'max' or 'min'.");
  def(m, "scatter_add", scatter_add, "x"_a, "indices"_a, "values"_a, "axis"_a = -1);
  def(
      m, "update",
      [](const Tensor& x, const Subscripts& key, const Tensor& value, std::string_view combine) {
        return update(x, key, value, to_combine(combine));
      },
      "x"_a, "key"_a.none(), "value"_a, nb::kw_only(), "combine"_a = "replace",
      "A new array: x after `x[key] = value`. With `combine`, each duplicate index counts.");
  m.def("nonzero", [](const Tensor& x) { return tuple_of([&] { return nonzero(x); }); });
}

// NumPy's forms: a number, a pair, or a pair for each axis.
PadWidths to_pad_widths(nb::handle object) {
  if (Shape counts; nb::try_cast(object, counts) && (counts.size() == 1 || counts.size() == 2)) {
    return {{counts.front(), counts.back()}};
  }
  PadWidths widths;
  for (const nb::handle item : object) {
    Shape pair;
    if (!nb::try_cast(item, pair) || pair.size() != 2) {
      throw ValueError(
          fmt::format("pad: the widths are {}; they must be a number, a pair, or a pair for each axis",
                      nb::repr(object).c_str()));
    }
    widths.emplace_back(pair[0], pair[1]);
  }
  return widths;
}

Tensor padded(const Tensor& x, nb::handle given, std::string_view mode, const Tensor& value) {
  const PadWidths widths = to_pad_widths(given);
  const Unlocked guard;
  if (mode == "constant") return pad(x, widths, value);
  return pad(x, widths, choose<PadMode>("pad: mode", mode, {"edge", "reflect", "symmetric", "wrap"}));
}

void bind_manipulation(nb::module_& m) {
  def(
      m, "reshape",
      [](const Tensor& x, const Shape& shape, std::optional<bool> /*copy*/) { return reshape(x, shape); },
      "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none());
  def(m, "expand_dims", expand_dims, "x"_a, "axis"_a = 0);
  def(m, "permute_dims", transpose, "x"_a, "axes"_a);
  def(m, "transpose", transpose, "x"_a, "axes"_a = nb::none());
  def(m, "moveaxis", moveaxis, "x"_a, "source"_a, "destination"_a);
  def(m, "broadcast_to", broadcast_to, "x"_a, "shape"_a);
  m.def("broadcast_arrays", [](const nb::args& arrays) {
    return tuple_of([tensors = to_tensors(arrays)] { return broadcast_arrays(tensors); });
  });
  m.def("broadcast_shapes", [](const nb::args& shapes) {
    Shape result;
    for (const nb::handle shape : shapes) result = broadcast_shapes(result, nb::cast<Shape>(shape));
    return result;
  });
  def(m, "concat", concat, "arrays"_a, "axis"_a.none() = 0);
  def(m, "stack", stack, "arrays"_a, "axis"_a = 0);
  m.def(
      "unstack", [](const Tensor& x, int axis) { return tuple_of([&] { return unstack(x, axis); }); }, "x"_a,
      "axis"_a = 0);
  def(m, "split", split, "x"_a, "parts"_a, "axis"_a = 0, "Into equal parts.");
  def(m, "split_sizes", split_sizes, "x"_a, "sizes"_a, "axis"_a = 0);
  def(m, "flip", flip, "x"_a, axis_arg());
  def(m, "roll", roll, "x"_a, "shift"_a, axis_arg());
  def(m, "tile", tile, "x"_a, "repetitions"_a);
  def(m, "repeat", repeat, "x"_a, "repeats"_a, axis_arg());
  m.def("pad", padded, "x"_a, "widths"_a, "mode"_a = "constant", nb::kw_only(), "constant_values"_a = false,
        "As NumPy's, with the modes 'constant', 'edge', 'reflect', 'symmetric' and 'wrap'.");
  def(m, "sliding_window", sliding_window, "x"_a, "size"_a, "axis"_a = -1, "step"_a = 1, "dilation"_a = 1,
      "Adds a last axis: result[..., i, ..., w] is x[..., i * step + w * dilation, ...].");
  def(m, "diagonal", diagonal, "x"_a, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1);
}

void bind_products(nb::module_& m) {
  def(m, "matmul", matmul, "x1"_a, "x2"_a, nb::kw_only(), dtype_arg());
  def(m, "vecdot", vecdot, "x1"_a, "x2"_a, nb::kw_only(), "axis"_a = -1);
  def(m, "tensordot", nb::overload_cast<const Tensor&, const Tensor&, int>(tensordot), "x1"_a, "x2"_a,
      "axes"_a = 2);
  def(
      m, "tensordot",
      [](const Tensor& a, const Tensor& b, const std::vector<Axes>& axes) {
        if (axes.size() != 2 || !axes[0].listed || !axes[1].listed) {
          throw ValueError("tensordot: axes must be a count, or a pair of lists of axes");
        }
        return tensordot(a, b, *axes[0].listed, *axes[1].listed);
      },
      "x1"_a, "x2"_a, "axes"_a);
  m.def(
      "einsum",
      [](std::string_view equation, const nb::args& operands) {
        return unlocked([&, tensors = to_tensors(operands)] { return einsum(equation, tensors); });
      },
      "equation"_a, "operands"_a);
}

// The standard's functions take a dtype or an array.
DType dtype_in(nb::handle object) {
  if (DType dtype{}; load(object, dtype)) return dtype;
  if (const Array* array = as_array(object)) return array->dtype();
  if (ForeignArray array; array.read(object)) return array.view().dtype;
  throw TypeError(fmt::format("expected a dtype or an array, but got {}", nb::repr(object).c_str()));
}

void bind_dtype_functions(nb::module_& m) {
  nb::class_<FloatInfo>(m, "_FloatLimits")
      .def_ro("bits", &FloatInfo::bits)
      .def_ro("eps", &FloatInfo::eps)
      .def_ro("max", &FloatInfo::max)
      .def_ro("min", &FloatInfo::min)
      .def_ro("smallest_normal", &FloatInfo::smallest_normal);
  nb::class_<IntegerInfo>(m, "_IntegerLimits")
      .def_ro("bits", &IntegerInfo::bits)
      .def_ro("max", &IntegerInfo::max)
      .def_ro("min", &IntegerInfo::min);
  m.def("_finfo", finfo).def("_iinfo", iinfo).def("_dtype_in", dtype_in);
  m.def("can_cast", [](nb::handle from, DType to) { return can_cast(dtype_in(from), to); });
  m.def("result_type", [](const nb::args& items) {
    if (items.empty()) throw ValueError("result_type: at least one array or dtype is needed");
    Tensors operands;
    for (const nb::handle item : items) {
      const bool is_operand = as_array(item) != nullptr || to_scalar(item);
      operands.push_back(is_operand ? nb::cast<Tensor>(item) : zeros({}, dtype_in(item)));
    }
    return result_type(operands);
  });
}

}  // namespace

void bind_functions(nb::module_& module, nb::class_<Array>& array) {
  bind_dtype_functions(module);
  bind_creation(module);
  bind_elementwise(module);
  bind_methods(module, "x"_a);
  bind_methods(array);
  bind_shape_methods(array);
  bind_statistics(module);
  bind_sorting(module);
  bind_indexing(module);
  bind_manipulation(module);
  bind_products(module);
}

}  // namespace tenweld::python
