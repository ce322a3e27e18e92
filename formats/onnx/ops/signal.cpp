// Windows and Fourier transforms. A complex number is a last axis of 2.
#include <numbers>

#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

constexpr double turn = 2 * std::numbers::pi;

Results cosine_window(Op op, double constant, double first, double second) {
  const Dim size = op.size(0);
  const Tensor angle = arange(size, f64) * turn / (op.flag("periodic", true) ? size : size - 1);
  return (constant - first * cos(angle) + second * cos(2 * angle)).astype(op.dtype("output_datatype", f32));
}

Results hamming_window(Op op) {
  const double alpha = op.opset() < 29 ? 25.0 / 46 : 0.54;
  return cosine_window(op, op.get("alpha", alpha), op.get("beta", 1 - alpha), 0);
}

// Of x [..., samples, 1 or 2], cut or padded to `length`. It is a matrix product, so it suits short frames.
Tensor transform(const Tensor& x, std::int64_t length, bool one_sided, bool inverse) {
  constexpr std::int64_t longest = 1 << 13;
  if (length < 1 || length > longest)
    fail<UnsupportedError>("its length is {}; it must be from 1 to {}", length, longest);
  if (x.shape(-1) != 1 && x.shape(-1) != 2) fail<ShapeError>("the last axis of {} must be 1 or 2", x.shape());
  const Tensor samples = widened(x(ellipsis, Slice{0, length}, all));
  const Tensor phase = outer(arange(samples.shape(-2)), arange(one_sided ? length / 2 + 1 : length)) % length;
  const Tensor angle = phase.astype(f64) * ((inverse ? turn : -turn) / static_cast<double>(length));
  const Tensor from_real = stack({cos(angle), sin(angle)}, -1);
  const Tensor from_imaginary = stack({-sin(angle), cos(angle)}, -1);
  const Tensor basis = x.shape(-1) == 1 ? expand_dims(from_real, 1) : stack({from_real, from_imaginary}, 1);
  const Tensor result = tensordot(samples, basis.astype(samples.dtype()));
  return (inverse ? result / length : result).astype(x.dtype());
}

Results dft(Op op) {
  if (op.flag("inverse") && op.flag("onesided")) fail<UnsupportedError>("it is both inverse and one-sided");
  const int axis =
      Call::axis(op.has(2) ? op.integer(2) : op.get("axis", op.opset() < 20 ? 1 : -2), op[0].ndim());
  const std::int64_t length = op.has(1) ? op.integer(1) : op[0].shape(axis).value();
  return moveaxis(transform(moveaxis(op[0], axis, -2), length, op.flag("onesided"), op.flag("inverse")), -2,
                  axis);
}

Results stft(Op op) {
  const Tensor signal = op[0].ndim() == 2 ? expand_dims(op[0], -1) : op.of_rank(0, 3);
  const std::int64_t length =
      op.has(3) ? op.integer(3) : (op.has(2) ? op[2].size() : signal.shape(1)).value();
  const Tensor frames = sliding_window(signal, length, 1, op.integer(1));
  return transform(matrix_transpose(op.has(2) ? frames * op[2] : frames), length, op.flag("onesided", true),
                   false);
}

}  // namespace

Operators signal_operators() {
  constexpr std::string_view windowing = "output_datatype periodic";
  return {
      {"BlackmanWindow", [](Op op) { return cosine_window(op, 0.42, 0.5, 0.08); }, windowing},
      {"DFT", dft, "axis inverse onesided"},
      {"HammingWindow", hamming_window, "alpha beta output_datatype periodic"},
      {"HannWindow", [](Op op) { return cosine_window(op, 0.5, 0.5, 0); }, windowing},
      {"STFT", stft, "onesided"},
  };
}

}  // namespace tenweld::onnx
