// Arithmetic, logic, activations, casts and random draws.
#include <cmath>

#include "formats/onnx/ops/common.h"
#include "formats/onnx/read.h"
#include "formats/onnx/tracer.h"

namespace tenweld::onnx {
namespace {

template <Tensor (*function)(const Tensor&)>
Results unary(Op op) {
  return function(op[0]);
}

template <Tensor (*function)(const Tensor&, const Tensor&)>
Results binary(Op op) {
  return function(op[0], op[1]);
}

template <Tensor (*function)(const Tensor&, const Tensor&)>
Results variadic(Op op) {
  const std::vector<Tensor> operands = op.tensors();
  return std::accumulate(operands.begin() + 1, operands.end(), operands.front(), function);
}

// ONNX's integers divide as C's do, toward zero.
Tensor quotient(const Tensor& a, const Tensor& b) {
  if (!is_integer(a.dtype())) return a / b;
  const Tensor floored = floor_divide(a, b);
  return is_signed(a.dtype()) ? where(a % b != 0 && (a < 0) != (b < 0), floored + 1, floored) : floored;
}

Results mod(Op op) {
  if (!op.flag("fmod")) return op[0] % op[1];
  if (is_integer(op[0].dtype())) return op[0] - quotient(op[0], op[1]) * op[1];
  return copysign(abs(op[0]) % abs(op[1]), op[0]);
}

Results power(Op op) {
  const Tensor x = op[0];
  const Value& exponent = op.value(1);
  if (!is_float(x.dtype())) {
    const DType common = is_float(op[1].dtype()) ? f64 : x.dtype();
    return pow(x.astype(common), op[1].astype(common)).astype(x.dtype());
  }
  // A plain exponent lets a square be a product.
  if (op[1].size() == 1 && op[1].ndim() <= x.ndim()) {
    if (exponent.reals) return pow(x, exponent.reals->front());
    if (exponent.sizes) return pow(x, exponent.sizes->front().is_constant() ? Tensor(op.integer(1)) : op[1]);
  }
  return pow(x, op[1]).astype(x.dtype());
}

Results clamp(Op op) {
  const auto bound = [&](std::string_view name, int input) {
    return op.find(name) != nullptr ? Tensor(op.get(name, 0.0)) : op.optional(input);
  };
  const std::optional<Tensor> low = bound("min", 1);
  const std::optional<Tensor> high = bound("max", 2);
  const Tensor raised = low ? maximum(op[0], *low) : op[0];
  return high ? minimum(raised, *high) : raised;
}

Results is_inf(Op op) {
  const Tensor x = op[0];
  return (x == INFINITY && op.flag("detect_positive", true)) ||
         (x == -INFINITY && op.flag("detect_negative", true));
}

Results shift(Op op) {
  return op.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? op[0] << op[1] : op[0] >> op[1];
}

Results celu(Op op) {
  const double alpha = op.get("alpha", 1.0);
  return where(op[0] > 0, op[0], alpha * expm1(op[0] / alpha));
}

Results scaled_elu(Op op) {
  if (op.opset() < 6) return op.get("gamma", 1.0507) * elu(op[0], op.get("alpha", 1.6732));
  return op.get("gamma", 1.05070102214813232) * elu(op[0], op.get("alpha", 1.67326319217681885));
}

Results shrink(Op op) {
  const Tensor x = op[0];
  const double bias = op.get("bias", 0.0);
  const double threshold = op.get("lambd", 0.5);
  return where(x < -threshold, x + bias, where(x > threshold, x - bias, 0)).astype(x.dtype());
}

Results keep_all(Op op) {
  if (op.has(2) && op.integer(2) != 0 && (!op.has(1) || op.real(1) != 0))
    fail<UnsupportedError>("it is in training mode; export the model for inference");
  return {op.value(0), ones(op[0].shape(), op.opset() < 10 ? op[0].dtype() : boolean)};
}

Results reinterpret(Op op) {
  return bitcast(op[0].dtype() == boolean ? op[0].astype(u8) : op[0], dtype_from_onnx(op.get("to")));
}

// With its own shape, or like its input.
Results draw(Op op) {
  const Integers sizes = op.list("shape");
  const Shape shape = op.has(0) ? op[0].shape() : Shape(sizes.begin(), sizes.end());
  const DType dtype = op.dtype("dtype", op.has(0) ? op[0].dtype() : f32);
  const Generator& generator = op.tracer().generator();
  if (op.name() == "Bernoulli") return bernoulli(op[0], shape, generator).astype(dtype);
  if (op.name().starts_with("RandomNormal"))
    return randn(shape, dtype, generator) * op.get("scale", 1.0) + op.get("mean", 0.0);
  const double low = op.get("low", 0.0);
  return rand(shape, dtype, generator) * (op.get("high", 1.0) - low) + low;
}

}  // namespace

Operators elementwise_operators() {
  return {
      {"Abs", unary<abs>},
      {"Acos", unary<acos>},
      {"Acosh", unary<acosh>},
      {"Asin", unary<asin>},
      {"Asinh", unary<asinh>},
      {"Atan", unary<atan>},
      {"Atanh", unary<atanh>},
      {"BitwiseNot", unary<bitwise_invert>},
      {"Ceil", unary<ceil>},
      {"Cos", unary<cos>},
      {"Cosh", unary<cosh>},
      {"Erf", [](Op op) -> Results { return erf(op[0]).astype(op[0].dtype()); }},
      {"Exp", unary<exp>},
      {"Expm1", unary<expm1>},
      {"Floor", unary<floor>},
      {"IsInf", is_inf, "detect_negative detect_positive"},
      {"IsNaN", unary<isnan>},
      {"Log", unary<log>},
      {"Log1p", unary<log1p>},
      {"Neg", unary<negative>},
      {"Not", unary<logical_not>},
      {"Reciprocal", unary<reciprocal>},
      {"Round", unary<round>},
      {"Sign", unary<sign>},
      {"Sin", unary<sin>},
      {"Sinh", unary<sinh>},
      {"Sqrt", unary<sqrt>},
      {"Tan", unary<tan>},
      {"Tanh", unary<tanh>},

      {"Add", binary<add>},
      {"And", binary<logical_and>},
      {"BitShift", shift, "direction"},
      {"BitwiseAnd", binary<bitwise_and>},
      {"BitwiseOr", binary<bitwise_or>},
      {"BitwiseXor", binary<bitwise_xor>},
      {"Div", binary<quotient>},
      {"Equal", binary<equal>},
      {"Greater", binary<greater>},
      {"GreaterOrEqual", binary<greater_equal>},
      {"Less", binary<less>},
      {"LessOrEqual", binary<less_equal>},
      {"Mod", mod, "fmod"},
      {"Mul", binary<multiply>},
      {"Or", binary<logical_or>},
      {"Pow", power},
      {"Sub", binary<subtract>},
      {"Xor", binary<logical_xor>},

      {"Clip", clamp, "min max"},
      {"Max", variadic<maximum>},
      {"Mean", [](Op op) -> Results { return variadic<add>(op).front().tensor / op.count(); }},
      {"Min", variadic<minimum>},
      {"Sum", variadic<add>},
      {"Where", [](Op op) -> Results { return where(op[0], op[1], op[2]); }},

      {"Celu", celu, "alpha"},
      {"Dropout", keep_all, "ratio seed", 7},
      {"Elu", [](Op op) -> Results { return elu(op[0], op.get("alpha", 1.0)); }, "alpha"},
      {"Gelu",
       [](Op op) -> Results {
         return op.choice("approximate", {"none", "tanh"}) == "none" ? gelu(op[0]) : gelu_tanh(op[0]);
       },
       "approximate"},
      {"HardSigmoid",
       [](Op op) -> Results { return clip(op[0] * op.get("alpha", 0.2) + op.get("beta", 0.5), 0, 1); },
       "alpha beta"},
      {"HardSwish", unary<hardswish>},
      {"LeakyRelu", [](Op op) -> Results { return leaky_relu(op[0], op.get("alpha", 0.01)); }, "alpha"},
      {"Mish", unary<mish>},
      {"PRelu", binary<leaky_relu>, "", 7},
      {"Relu", unary<relu>},
      {"Selu", scaled_elu, "alpha gamma"},
      {"Shrink", shrink, "bias lambd"},
      {"Sigmoid", unary<sigmoid>},
      {"Softplus", unary<softplus>},
      {"Softsign", [](Op op) -> Results { return op[0] / (1 + abs(op[0])); }},
      {"Swish", [](Op op) -> Results { return op[0] * sigmoid(op[0] * op.get("alpha", 1.0)); }, "alpha"},
      {"ThresholdedRelu", [](Op op) -> Results { return where(op[0] > op.get("alpha", 1.0), op[0], 0); },
       "alpha"},

      // Saturation and the rounding mode concern only 8-bit floats.
      {"BitCast", reinterpret, "to"},
      {"Cast", [](Op op) -> Results { return op[0].astype(dtype_from_onnx(op.get("to"))); },
       "to saturate round_mode", 6},
      {"CastLike", [](Op op) -> Results { return op[0].astype(op[1].dtype()); }, "saturate round_mode"},

      {"Bernoulli", draw, "dtype seed"},
      {"RandomNormal", draw, "dtype mean scale seed shape"},
      {"RandomNormalLike", draw, "dtype mean scale seed"},
      {"RandomUniform", draw, "dtype high low seed shape"},
      {"RandomUniformLike", draw, "dtype high low seed"},
  };
}

}  // namespace tenweld::onnx
