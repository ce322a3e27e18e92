// Modules, layers and optimisers, in `nn`.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <tenweld/error.h>
#include <tenweld/optimizer.h>

#include <algorithm>
#include <numbers>

#include "bind.h"
#include "convert.h"

namespace tenweld::python {
namespace {

class BufferArray : public VariableArray {
  using VariableArray::VariableArray;
};

// A Python module's members are its attributes, as they are now.
class Gathered : public Module {
 public:
  explicit Gathered(nb::handle module, std::vector<PyObject*> holders = {}) : holders_(std::move(holders)) {
    if (!nb::isinstance<Module>(module))
      throw TypeError(std::string("a Module is needed, but this is a ") + nb::inst_name(module).c_str());
    if (nb::inst_ready(module)) Module::operator=(nb::cast<const Module&>(module));
    holders_.push_back(module.ptr());
    for (const auto& [name, value] : nb::borrow<nb::dict>(nb::getattr(module, "__dict__", nb::dict())))
      take(nb::str(name).c_str(), value);
  }

 private:
  void take(const std::string& name, nb::handle value) {
    if (std::ranges::contains(holders_, value.ptr())) return;
    holders_.push_back(value.ptr());
    if (const Array* array = as_array(value); array != nullptr && array->is_variable()) {
      add({name, array->variable(), {}, is_float(array->dtype()) && !nb::isinstance<BufferArray>(value)});
    } else if (nb::isinstance<Generator>(value)) {
      add({name, {}, nb::cast<Generator>(value)});
    } else if (nb::isinstance<Module>(value)) {
      adopt(name, Gathered(value, holders_));
    } else if (nb::isinstance<nb::dict>(value)) {
      for (const auto& [key, item] : nb::borrow<nb::dict>(value))
        take(name + "." + nb::str(key).c_str(), item);
    } else if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) {
      for (int at = 0; const nb::handle item : value) take(name + "." + std::to_string(at++), item);
    }
    holders_.pop_back();
  }

  std::vector<PyObject*> holders_;  // a reference back to one of these adds nothing
};

using AnyModule = nb::handle_t<Module>;

void bind_module(nb::module_& m) {
  nb::class_<BufferArray, VariableArray>(m, "Buffer", "A Variable of a module that no optimiser changes.")
      .def(nb::init<const Tensor&>(), "initial"_a, nb::call_guard<Unlocked>());
  nb::class_<Module>(
      m, "Module",
      "Derive from it. Its members are the Variables, Generators and modules among its attributes, "
      "which may lie in lists, tuples and dicts.")
      .def(nb::init<>())
      .def("named_parameters",
           [](AnyModule self) {
             std::vector<std::pair<std::string, VariableArray>> named;
             for (const auto& [name, variable] : Gathered(self).named_parameters())
               named.emplace_back(name, VariableArray(variable));
             return named;
           })
      .def("parameters",
           [](AnyModule self) {
             const std::vector<Variable> variables = Gathered(self).parameters();
             return std::vector<VariableArray>(variables.begin(), variables.end());
           })
      .def(
          "state",
          [](AnyModule self) { return unlocked([whole = Gathered(self)] { return whole.state(); }); },
          "Parameters, buffers and the places of random generators, as `save` takes them.")
      .def(
          "load_state",
          [](AnyModule self, const Module::State& state) {
            unlocked([&, whole = Gathered(self)] { whole.load_state(state); });
          },
          "state"_a, "Changes nothing unless the names, shapes and dtypes are those of state().");

  for (const auto& [name, initial] :
       Table<decltype(kaiming_uniform)>{NAMED(kaiming_uniform), NAMED(kaiming_normal)})
    def(m, name, initial, "shape"_a, "gain"_a = std::numbers::sqrt2, "dtype"_a = f32);
  for (const auto& [name, initial] :
       Table<decltype(xavier_uniform)>{NAMED(xavier_uniform), NAMED(xavier_normal)})
    def(m, name, initial, "shape"_a, "gain"_a = 1.0, "dtype"_a = f32);
}

template <typename Layer>
nb::class_<Layer, Module> bind_layer(nb::module_& m, const char* name) {
  nb::class_<Layer, Module> layer(m, name);
  if constexpr (std::is_invocable_v<Layer, Tensor>) {
    def(layer, "__call__", &Layer::operator(), "x"_a);
  } else {
    def(layer, "__call__", &Layer::operator(), "x"_a, "training"_a);
  }
  if constexpr (requires(Layer self) { self.weight; })
    layer.def_prop_ro("weight", [](const Layer& self) { return VariableArray(self.weight); });
  if constexpr (requires(Layer self) { self.bias; }) {
    layer.def_prop_ro("bias", [](const Layer& self) {
      const std::optional<Variable> bias = self.bias;
      return bias ? std::optional(VariableArray(*bias)) : std::nullopt;
    });
  }
  return layer;
}

void bind_layers(nb::module_& m) {
  using Size = std::int64_t;
  const auto dtype = "dtype"_a = f32;
  bind_layer<Linear>(m, "Linear")
      .def(nb::init<Size, Size, bool, DType>(), "in_features"_a, "out_features"_a, "bias"_a = true, dtype);
  bind_layer<Embedding>(m, "Embedding").def(nb::init<Size, Size, DType>(), "count"_a, "width"_a, dtype);
  bind_layer<Conv>(m, "Conv").def(
      "__init__",
      [](Conv* self, Size in, Size out, const Shape& kernel, const Shape& stride, const Shape& padding,
         const Shape& dilation, Size groups, bool bias, DType type) {
        new (self) Conv(in, out, kernel,
                        {.stride = per_axis(stride),
                         .padding = per_axis(padding),
                         .dilation = per_axis(dilation),
                         .groups = groups},
                        bias, type);
      },
      "in_channels"_a, "out_channels"_a, "kernel_size"_a, "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1,
      "groups"_a = 1, "bias"_a = true, dtype, "It has as many spatial axes as `kernel_size`.");
  bind_layer<LayerNorm>(m, "LayerNorm")
      .def(nb::init<Size, double, DType>(), "width"_a, "eps"_a = 1e-5, dtype);
  bind_layer<RmsNorm>(m, "RmsNorm").def(nb::init<Size, double, DType>(), "width"_a, "eps"_a = 1e-6, dtype);
  bind_layer<GroupNorm>(m, "GroupNorm")
      .def(nb::init<Size, Size, double, DType>(), "groups"_a, "channels"_a, "eps"_a = 1e-5, dtype);
  bind_layer<BatchNorm>(m, "BatchNorm")
      .def(nb::init<Size, double, double, DType>(), "channels"_a, "eps"_a = 1e-5, "momentum"_a = 0.1, dtype);
  bind_layer<Dropout>(m, "Dropout").def(nb::init<double>(), "p"_a = 0.5);
}

void bind_optimizers(nb::module_& m) {
  nb::class_<Sgd, Module> sgd(m, "Sgd");
  sgd.def(
      "__init__",
      [](Sgd* self, AnyModule model, double momentum, double weight_decay, bool nesterov) {
        new (self) Sgd(Gathered(model), {momentum, weight_decay, nesterov});
      },
      "model"_a, nb::kw_only(), "momentum"_a = 0.0, "weight_decay"_a = 0.0, "nesterov"_a = false);
  def(sgd, "step", &Sgd::step, "gradients"_a, "learning_rate"_a);

  const AdamWOptions usual;
  nb::class_<AdamW, Module> adamw(m, "AdamW");
  adamw.def(
      "__init__",
      [](AdamW* self, AnyModule model, std::pair<double, double> betas, double eps, double weight_decay) {
        new (self) AdamW(Gathered(model), {betas.first, betas.second, eps, weight_decay});
      },
      "model"_a, nb::kw_only(), "betas"_a = std::pair(usual.beta1, usual.beta2), "eps"_a = usual.eps,
      "weight_decay"_a = usual.weight_decay);
  def(adamw, "step", &AdamW::step, "gradients"_a, "learning_rate"_a);
  def(m, "clip_grad_norm", clip_grad_norm, "gradients"_a, "max_norm"_a,
      "The gradients, scaled alike so that their joint Euclidean norm is at most `max_norm`.");
}

}  // namespace

void bind_modules(nb::module_ module) {
  bind_module(module);
  bind_layers(module);
  bind_optimizers(module);
}

}  // namespace tenweld::python
