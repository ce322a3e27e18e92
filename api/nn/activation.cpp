#include <tenweld/elementwise.h>
#include <tenweld/nn.h>
#include <tenweld/reduction.h>

#include <numbers>

#include "api/grad/tape.h"
#include "api/ops/primitives.h"

namespace tenweld {
inline namespace nn {

using namespace detail;

namespace {

// `result`, a function of each element of x, whose derivative is slope(result).
template <typename Slope>
Tensor with_slope(const Tensor& result, const Tensor& x, Slope slope) {
  return with_gradient(result, {x}, [slope](const Tensor& cotangent, const Tensor& y, int /*input*/) {
    return cotangent * slope(y);
  });
}

Tensor below_peak(const Tensor& x, const std::vector<int>& axes) {
  return x - reduced(x, Combiner::max, axes, true);
}

}  // namespace

Tensor relu(const Tensor& x) {
  return with_gradient(maximum(x, false), {x}, [](const Tensor& cotangent, const Tensor& y, int /*input*/) {
    return where(y > 0, cotangent, 0);
  });
}

Tensor relu6(const Tensor& x) {
  return with_slope(clip(x, 0, 6), x, [](const Tensor& y) { return y > 0 && y < 6; });
}

Tensor leaky_relu(const Tensor& x, const Tensor& slope) { return where(x > 0, x, x * slope); }

Tensor elu(const Tensor& x, const Tensor& alpha) {
  // The branch not taken must stay finite, or its gradient would be NaN.
  return in_working_float(
      x, [&](const Tensor& wide) { return where(wide > 0, wide, alpha * expm1(where(wide > 0, 0, wide))); });
}

Tensor selu(const Tensor& x) {
  return in_working_float(
      x, [](const Tensor& wide) { return 1.0507009873554805 * elu(wide, 1.6732632423543772); });
}

Tensor sigmoid(const Tensor& x) {
  return in_working_float(x, [](const Tensor& wide) {
    return with_slope(1 / (1 + exp(-wide)), wide, [](const Tensor& y) { return y * (1 - y); });
  });
}

Tensor log_sigmoid(const Tensor& x) {
  return in_working_float(x, [](const Tensor& wide) { return -softplus(-wide); });
}

Tensor silu(const Tensor& x) {
  return in_working_float(x, [](const Tensor& wide) {
    return with_slope(wide / (1 + exp(-wide)), wide, [wide](const Tensor& /*y*/) {
      const Tensor gate = sigmoid(wide);
      return gate * (1 + wide * (1 - gate));
    });
  });
}

Tensor gelu(const Tensor& x) {
  constexpr double root_half = 1 / std::numbers::sqrt2;
  return in_working_float(x, [](const Tensor& wide) {
    return with_slope(wide * 0.5 * (1 + erf(wide * root_half)), wide, [wide](const Tensor& /*y*/) {
      // With the other sign it shares nothing with the result, so only x is kept for it.
      const Tensor u = wide * -root_half;
      return 0.5 - 0.5 * erf(u) - u * exp(-square(u)) * std::numbers::inv_sqrtpi;
    });
  });
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper and keeps its precision far below 0.
Tensor gelu_tanh(const Tensor& x) {
  constexpr double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return in_working_float(
      x, [](const Tensor& wide) { return wide * sigmoid(wide * (scale + scale * 0.044715 * square(wide))); });
}

Tensor softplus(const Tensor& x) { return logaddexp(x, 0); }

Tensor mish(const Tensor& x) {
  return in_working_float(x, [](const Tensor& wide) { return wide * tanh(softplus(wide)); });
}

Tensor hardsigmoid(const Tensor& x) {
  return in_working_float(x, [](const Tensor& wide) { return relu6(wide + 3) / 6; });
}

Tensor hardswish(const Tensor& x) {
  return in_working_float(x, [](const Tensor& wide) { return wide * hardsigmoid(wide); });
}

Tensor softmax(const Tensor& x, const Axes& axes) {
  const std::vector<int> along = normalize_axes("softmax", axes, x.ndim());
  return in_working_float(x, [&](const Tensor& wide) {
    const Tensor weights = exp(below_peak(wide, along));
    return with_gradient(weights * (1 / sum(weights, along, true)), {wide},
                         [along](const Tensor& cotangent, const Tensor& y, int /*input*/) {
                           return y * (cotangent - sum(cotangent * y, along, true));
                         });
  });
}

Tensor log_softmax(const Tensor& x, const Axes& axes) {
  const std::vector<int> along = normalize_axes("log_softmax", axes, x.ndim());
  return in_working_float(x, [&](const Tensor& wide) {
    const Tensor shifted = below_peak(wide, along);
    return with_gradient(shifted - log(sum(exp(shifted), along, true)), {wide},
                         [along](const Tensor& cotangent, const Tensor& y, int /*input*/) {
                           return cotangent - exp(y) * sum(cotangent, along, true);
                         });
  });
}

}  // namespace nn
}  // namespace tenweld
