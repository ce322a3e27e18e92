// The modules `random` and `nn`.
#include <tenweld/quantized.h>

#include "bind.h"
#include "convert.h"

namespace tenweld::python {
namespace {

const Generator& or_default(const Generator* generator) {
  return generator != nullptr ? *generator : default_generator();
}

auto generator_arg() { return "generator"_a = nb::none(); }
auto weight_arg() { return "weight"_a = nb::none(); }
auto bias_arg() { return "bias"_a = nb::none(); }

void bind_activations(nb::module_& m) {
  for (const auto& [name, op] : Table<Tensor(const Tensor&)>{
           NAMED(relu), NAMED(relu6), NAMED(selu), NAMED(sigmoid), NAMED(log_sigmoid), NAMED(silu),
           NAMED(softplus), NAMED(mish), NAMED(hardsigmoid), NAMED(hardswish)}) {
    def(m, name, op);
  }
  def(
      m, "gelu",
      [](const Tensor& x, std::string_view approximate) {
        return choose<bool>("gelu: approximate", approximate, {"none", "tanh"}) ? gelu_tanh(x) : gelu(x);
      },
      "x"_a, "approximate"_a = "none");
  def(m, "leaky_relu", leaky_relu, "x"_a, "negative_slope"_a = 0.01);
  def(m, "elu", elu, "x"_a, "alpha"_a = 1.0);
  for (const auto& [name, op] : Table<decltype(softmax)>{NAMED(softmax), NAMED(log_softmax)}) {
    def(m, name, op, "x"_a, "axis"_a.none() = -1);
  }
}

void bind_layer_functions(nb::module_& m) {
  def(m, "layer_norm", layer_norm, "x"_a, weight_arg(), bias_arg(), "eps"_a = 1e-5,
      "Over as many last axes as the weight has; without one, over the last axis.");
  def(m, "rms_norm", rms_norm, "x"_a, weight_arg(), "eps"_a = 1e-6);
  def(m, "batch_norm", batch_norm, "x"_a, "mean"_a = nb::none(), "variance"_a = nb::none(), weight_arg(),
      bias_arg(), "eps"_a = 1e-5, "Without mean and variance, it uses the batch's own.");
  def(m, "group_norm", group_norm, "x"_a, "groups"_a, weight_arg(), bias_arg(), "eps"_a = 1e-5);
  def(m, "linear", nb::overload_cast<const Tensor&, const Tensor&, const OptionalTensor&>(linear), "x"_a,
      "weight"_a, bias_arg(), "The weight is [out, in].");
  def(m, "linear", nb::overload_cast<const Int8Blocks&, const Quantized&>(linear), "x"_a, "weight"_a);
  def(m, "embedding", nb::overload_cast<const Tensor&, const Tensor&>(embedding), "table"_a, "ids"_a);
  def(m, "embedding", nb::overload_cast<const Quantized&, const Tensor&>(embedding), "table"_a, "ids"_a);
  def(m, "one_hot", one_hot, "ids"_a, "classes"_a, "dtype"_a = f32);
  def(m, "rope", rope, "x"_a, "positions"_a, "base"_a = 10000.0, "interleaved"_a = false);
  def(m, "attention", attention, "q"_a, "k"_a, "v"_a, "mask"_a = nb::none(), "causal"_a = false,
      "scale"_a = nb::none(),
      "Each is [..., heads, length, width]. A bool mask is true where a query may look.");
  def(
      m, "dropout",
      [](const Tensor& x, const Tensor& p, const Generator* generator) {
        return dropout(x, p, or_default(generator));
      },
      "x"_a, "p"_a = 0.5, nb::kw_only(), generator_arg());
  for (const auto& [name, op] :
       Table<decltype(l1_loss)>{NAMED(cross_entropy), NAMED(l1_loss), NAMED(mse_loss)}) {
    def(
        m, name,
        [op = op](const Tensor& x, const Tensor& target, std::string_view reduction) {
          return op(x, target, choose<Reduction>("reduction", reduction, {"mean", "sum", "none"}));
        },
        "x"_a, "target"_a, "reduction"_a = "mean");
  }
}

void bind_windows(nb::module_& m) {
  for (const auto& [name, op] :
       Table<decltype(conv)>{NAMED(conv1d), NAMED(conv2d), NAMED(conv3d), NAMED(conv_transpose)}) {
    def(
        m, name,
        [op = op](const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const Shape& stride,
                  const Shape& padding, const Shape& dilation, std::int64_t groups,
                  const Shape& output_padding) {
          return op(x, weight, bias,
                    {.stride = per_axis(stride),
                     .padding = per_axis(padding),
                     .dilation = per_axis(dilation),
                     .groups = groups,
                     .output_padding = per_axis(output_padding)});
        },
        "x"_a, "w"_a, bias_arg(), "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1,
        nb::kw_only(), "output_padding"_a = 0, "With PyTorch's layouts.");
  }
  for (const auto& [name, op] : Table<decltype(max_pool)>{NAMED(max_pool), NAMED(avg_pool)}) {
    def(
        m, name,
        [op = op](const Tensor& x, const Shape& kernel, const std::optional<Shape>& stride,
                  const Shape& padding, const Shape& dilation, bool ceil_mode, bool count_include_pad) {
          return op(x, per_axis(kernel),
                    {.stride = per_axis(stride.value_or(kernel)),
                     .padding = per_axis(padding),
                     .dilation = per_axis(dilation),
                     .ceil_mode = ceil_mode,
                     .count_include_pad = count_include_pad});
        },
        "x"_a, "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0, nb::kw_only(), "dilation"_a = 1,
        "ceil_mode"_a = false, "count_include_pad"_a = true, "x is [batch, channels, spatial...].");
  }
}

}  // namespace

void bind_random(nb::module_ m) {
  nb::class_<Generator>(m, "Generator", "A seed and a count of draws.")
      .def(nb::init<std::uint64_t>(), "seed"_a = 0)
      .def("reset", &Generator::reset, "seed"_a, "draws"_a = 0,
           "Restarts the sequence, or resumes it after `draws`.")
      .def_prop_ro("seed", &Generator::seed)
      .def_prop_ro("draws", &Generator::draws)
      .def("__getstate__", [](const Generator& self) { return std::vector{self.seed(), self.draws()}; })
      .def("__setstate__", [](Generator& self, const std::vector<std::uint64_t>& state) {
        const Generator restored;
        restored.reset(state.at(0), state.at(1));
        new (&self) Generator(restored);
      });

  m.def("seed", seed, "seed"_a, "Restarts the default generator, whose first seed is random.");
  for (const auto& [name, draw] : Table<decltype(randn)>{{"normal", randn}, {"uniform", rand}}) {
    def(
        m, name,
        [draw = draw](const Shape& shape, DType dtype, const Generator* generator) {
          return draw(shape, dtype, or_default(generator));
        },
        "shape"_a = nb::tuple(), "dtype"_a = f32, nb::kw_only(), generator_arg());
  }
  def(
      m, "integers",
      [](std::int64_t low, std::int64_t high, const Shape& shape, DType dtype, const Generator* generator) {
        return randint(low, high, shape, dtype, or_default(generator));
      },
      "low"_a, "high"_a, "shape"_a = nb::tuple(), "dtype"_a = i64, nb::kw_only(), generator_arg(),
      "Uniform in [low, high).");
  def(
      m, "bernoulli",
      [](const Tensor& p, const std::optional<Shape>& shape, const Generator* generator) {
        return bernoulli(p, shape.value_or(p.shape()), or_default(generator));
      },
      "p"_a, "shape"_a = nb::none(), nb::kw_only(), generator_arg());
  def(
      m, "categorical",
      [](const Tensor& logits, const Generator* generator) {
        return categorical(logits, or_default(generator));
      },
      "logits"_a, nb::kw_only(), generator_arg(),
      "A position along the last axis, with probability softmax(logits).");
  def(
      m, "permutation",
      [](const Dim& count, const Generator* generator) { return permutation(count, or_default(generator)); },
      "count"_a, nb::kw_only(), generator_arg());
}

void bind_nn(nb::module_ module) {
  bind_activations(module);
  bind_layer_functions(module);
  bind_windows(module);
}

}  // namespace tenweld::python
