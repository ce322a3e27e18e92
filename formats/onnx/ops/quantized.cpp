// Quantised tensors. A product of two is a sum over their 8-bit integers, with the zero points and scales
// outside it.
#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

// A scale or a zero point, made to broadcast to x.
Tensor spread(const Tensor& factor, const Tensor& x, int axis, int block = 0) {
  if (block > 0) return subscripted(repeat(factor, block, axis), axis, Slice{0, x.shape(axis)});
  if (factor.size() == 1) return reshape(factor, {});
  return factor.ndim() == 1 ? along(factor, axis, x.ndim()) : factor;
}

// From the numbered inputs. One that the operator lacks is -1.
Quantized quantized(Op op, int integers, int scale, int zero, int axis, int block = 0) {
  Quantized result{op[integers]};
  const auto factor = [&](int input) {
    if (op[input].size() != 1) result.axis = Call::axis(axis, result.integers.ndim());
    return spread(op[input], result.integers, axis, block);
  };
  if (scale >= 0) result.scale = widened(factor(scale));
  if (op.has(zero) && !op.value(zero).is_zero()) result.zero = factor(zero);
  return result;
}

Tensor quantize(const Tensor& scaled, const std::optional<Tensor>& zero, DType dtype) {
  if (!is_integer(dtype)) fail<TypeError>("it can't quantise to {}", dtype);
  // The cast saturates.
  return (zero ? round(scaled) + zero->astype(scaled.dtype()) : round(scaled)).astype(dtype);
}

Results quantize_linear(Op op) {
  const Quantized form = quantized(op, 0, 1, 2, op.get("axis", 1), op.get("block_size", 0));
  const DType precision = op.dtype("precision", op[1].dtype());
  const Tensor scaled = op[0].astype(precision) / form.scale.astype(precision);
  return quantize(widened(scaled), form.zero, op.has(2) ? op[2].dtype() : op.dtype("output_dtype", u8));
}

Results dequantize_linear(Op op) {
  const int block = op.get("block_size", 0);
  const Quantized form = quantized(op, 0, 1, 2, op.get("axis", 1), block);
  const Tensor centred = form.zero ? op[0].astype(i32) - form.zero->astype(i32) : op[0];
  Value result = (centred.astype(f32) * form.scale).astype(op.dtype("output_dtype", op[1].dtype()));
  if (block == 0 && op[1].ndim() <= 1 && (op[0].dtype() == i8 || op[0].dtype() == u8))
    result.quantized = std::make_shared<const Quantized>(form);
  return result;
}

Results dynamic_quantize_linear(Op op) {
  const Tensor x = op[0];
  const Tensor low = minimum(min(x), 0);
  const Tensor range = maximum(max(x), 0) - low;
  const Tensor scale = where(range == 0, 1, range / 255);
  const Tensor zero = round(-low / scale).astype(u8);
  return {quantize(x / scale, zero, u8), scale, zero};
}

// The operands of a product: rows on the left and columns on the right may each have their own factors.
std::pair<Quantized, Quantized> factors(Op op, const std::array<int, 6>& inputs, int a_axis, int b_axis) {
  return {quantized(op, inputs[0], inputs[1], inputs[2], a_axis),
          quantized(op, inputs[3], inputs[4], inputs[5], b_axis)};
}
constexpr std::array<int, 6> integer_inputs{0, -1, 2, 1, -1, 3};
constexpr std::array<int, 6> linear_inputs{0, 1, 2, 3, 4, 5};

// What goes with a weight's output channels, made to go with the result's.
Tensor by_channel(const Tensor& factor, int rank) {
  return factor.ndim() == 0 ? factor : along(factor, 1, rank);
}

Tensor requantize(Op op, const Tensor& sums, const Tensor& scale) {
  return quantize(sums.astype(f32) * (scale / widened(reshape(op[6], {}))), reshape(op[7], {}),
                  op[7].dtype());
}

Results matmul_integer(Op op) {
  const auto [a, b] = factors(op, integer_inputs, -2, -1);
  return integer_matmul(a, b);
}

Results conv_integer(Op op) {
  const auto [x, weight] = factors(op, integer_inputs, 1, 0);
  return integer_conv(op, x, weight);
}

Results linear_matmul(Op op) {
  const auto [a, b] = factors(op, linear_inputs, -2, -1);
  return requantize(op, integer_matmul(a, b), a.scale * b.scale);
}

Results linear_conv(Op op) {
  const auto [x, weight] = factors(op, linear_inputs, 1, 0);
  const Tensor sums = integer_conv(op, x, weight);
  return requantize(op, op.has(8) ? sums + along(op[8], 1, sums.ndim()) : sums,
                    x.scale * by_channel(weight.scale, sums.ndim()));
}

Quantized transposed(const Quantized& matrix) {
  const auto turned = [](const Tensor& x) {
    return x.ndim() == 0 ? x : x.ndim() == 1 ? expand_dims(x, 1) : transpose(x);
  };
  return {transpose(matrix.integers), turned(matrix.scale),
          matrix.zero ? std::optional(turned(*matrix.zero)) : std::nullopt,
          matrix.axis ? std::optional(1 - *matrix.axis) : std::nullopt};
}

// Longer sums of 8-bit products could pass 32 bits, where the model's own float sum would not wrap.
bool is_short(const Dim& terms) { return always_at_most(terms, INT32_MAX / (255 * 255)); }

}  // namespace

// The sum of (a - p)(b - q) is sum(ab) - q sum(a) - p sum(b - q).
Tensor integer_matmul(const Quantized& a, const Quantized& b) {
  const bool are_matrices = a.integers.ndim() > 1 && b.integers.ndim() > 1;
  const auto less = [](const Tensor& x, const std::optional<Tensor>& zero) {
    return zero ? x.astype(i32) - zero->astype(i32) : x.astype(i32);
  };
  if (!are_matrices) return matmul(less(a.integers, a.zero), less(b.integers, b.zero));
  Tensor sums = matmul(a.integers.astype(i32), b.integers.astype(i32));
  if (b.zero) sums -= b.zero->astype(i32) * sum(a.integers, -1, true, i32);
  if (a.zero) sums -= a.zero->astype(i32) * sum(less(b.integers, b.zero), -2, true, i32);
  return sums;
}

// The same, with x padded by its zero point.
Tensor integer_conv(Op op, const Quantized& x, const Quantized& weight) {
  if (x.axis) fail<UnsupportedError>("its input has a scale or a zero point for each channel");
  Tensor sums = convolve(op, x.integers, weight.integers, x.zero);
  const int rank = sums.ndim();
  Tensor centred = weight.integers.astype(i32);
  if (weight.zero) {
    centred -= weight.zero->astype(i32);
    const int groups = op.get("group", 1);
    const Tensor totals =
        convolve(op, x.integers, ones(joined({groups}, sizes_from(centred, 1)), i32), x.zero);
    sums -= by_channel(weight.zero->astype(i32), rank) * repeat(totals, centred.shape(0) / groups, 1);
  }
  return x.zero ? sums - x.zero->astype(i32) * along(sum(centred, axes_between(1, rank), false, i32), 1, rank)
                : sums;
}

std::optional<Tensor> dequantized_matmul(Op op, bool transpose_a, bool transpose_b) {
  if (!op.value(0).quantized || !op.value(1).quantized || op[0].ndim() < 2 || op[1].ndim() < 2)
    return std::nullopt;
  if (transpose_a && op[0].ndim() > 2) return std::nullopt;
  const Quantized a = transpose_a ? transposed(*op.value(0).quantized) : *op.value(0).quantized;
  const Quantized b = transpose_b ? transposed(*op.value(1).quantized) : *op.value(1).quantized;
  if (a.axis == op[0].ndim() - 1 || b.axis == op[1].ndim() - 2 || !is_short(a.integers.shape(-1)))
    return std::nullopt;
  return integer_matmul(a, b).astype(f32) * (a.scale * b.scale);
}

std::optional<Tensor> dequantized_conv(Op op) {
  const auto& x = op.value(0).quantized;
  const auto& weight = op.value(1).quantized;
  if (!x || !weight || x->axis || weight->axis.value_or(0) != 0 ||
      !is_short(element_count(sizes_from(op[1], 1))))
    return std::nullopt;
  return integer_conv(op, *x, *weight).astype(f32) * (x->scale * by_channel(weight->scale, op[0].ndim()));
}

Operators quantized_operators() {
  constexpr std::string_view convolving = "auto_pad dilations group kernel_shape pads strides";
  return {
      {"ConvInteger", conv_integer, convolving},
      {"DequantizeLinear", dequantize_linear, "axis block_size output_dtype"},
      {"DynamicQuantizeLinear", dynamic_quantize_linear},
      {"MatMulInteger", matmul_integer},
      {"QLinearConv", linear_conv, convolving},
      {"QLinearMatMul", linear_matmul},
      {"QuantizeLinear", quantize_linear, "axis block_size output_dtype precision saturate"},
  };
}

}  // namespace tenweld::onnx
