// Neural-network functions, with PyTorch's names and layouts. Each is in `tenweld` and in `tenweld::nn`.
// f16 and bf16 are computed in f32, and rounded once.
#pragma once

#include <tenweld/random.h>
#include <tenweld/tensor.h>

namespace tenweld {
inline namespace nn {

Tensor relu(const Tensor& x);
Tensor relu6(const Tensor& x);
Tensor leaky_relu(const Tensor& x, const Tensor& slope = 0.01);
Tensor elu(const Tensor& x, const Tensor& alpha = 1);
Tensor selu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor log_sigmoid(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor gelu(const Tensor& x);
Tensor gelu_tanh(const Tensor& x);  // the tanh approximation
Tensor softplus(const Tensor& x);
Tensor mish(const Tensor& x);
Tensor hardsigmoid(const Tensor& x);
Tensor hardswish(const Tensor& x);
Tensor softmax(const Tensor& x, const Axes& axes = -1);
Tensor log_softmax(const Tensor& x, const Axes& axes = -1);

using OptionalTensor = std::optional<Tensor>;

// Over as many last axes as the weight has; without one, over the last axis.
Tensor layer_norm(const Tensor& x, const OptionalTensor& weight = {}, const OptionalTensor& bias = {},
                  const Tensor& eps = 1e-5);
Tensor rms_norm(const Tensor& x, const OptionalTensor& weight = {}, const Tensor& eps = 1e-6);
// x is [batch, channels, ...] and the rest [channels]. Without mean and variance, it uses the batch's own.
Tensor batch_norm(const Tensor& x, const OptionalTensor& mean, const OptionalTensor& variance,
                  const OptionalTensor& weight = {}, const OptionalTensor& bias = {},
                  const Tensor& eps = 1e-5);
Tensor group_norm(const Tensor& x, std::int64_t groups, const OptionalTensor& weight = {},
                  const OptionalTensor& bias = {}, const Tensor& eps = 1e-5);

// The weight is [out, in].
Tensor linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {});
// Rows of the table. A negative id is an IndexError.
Tensor embedding(const Tensor& table, const Tensor& ids);
// An id out of range gives a row of zeros.
Tensor one_hot(const Tensor& ids, const Dim& classes, DType dtype = f32);

// One number for all the spatial axes, or one for each.
struct PerAxis {
  // NOLINTBEGIN(google-explicit-constructor)
  PerAxis(std::int64_t value) : values{value} {}
  PerAxis(std::initializer_list<std::int64_t> list) : values(list) {}
  PerAxis(std::vector<std::int64_t> list) : values(std::move(list)) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<std::int64_t> values;
};

struct ConvOptions {
  PerAxis stride = 1;
  PerAxis padding = 0;
  PerAxis dilation = 1;
  std::int64_t groups = 1;
  std::optional<PerAxis> padding_after;  // if it differs from `padding`
  PerAxis output_padding = 0;            // for conv_transpose
};

// x is [batch, in, spatial...] and the weight [out, in / groups, kernel...].
Tensor conv(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {},
            const ConvOptions& options = {});
Tensor conv1d(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {},
              const ConvOptions& options = {});
Tensor conv2d(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {},
              const ConvOptions& options = {});
Tensor conv3d(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {},
              const ConvOptions& options = {});
// The weight is [in, out / groups, kernel...].
Tensor conv_transpose(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {},
                      const ConvOptions& options = {});

struct PoolOptions {
  std::optional<PerAxis> stride;  // by default, the kernel's size
  PerAxis padding = 0;
  PerAxis dilation = 1;
  std::optional<PerAxis> padding_after;
  bool ceil_mode = false;
  bool count_include_pad = true;  // for avg_pool
};

// x is [batch, channels, spatial...].
Tensor max_pool(const Tensor& x, const PerAxis& kernel, const PoolOptions& options = {});
Tensor avg_pool(const Tensor& x, const PerAxis& kernel, const PoolOptions& options = {});

// Rotary position embedding of x [..., length, width]; `positions` broadcasts to [..., length]. It rotates
// element i with i + width / 2, or if `interleaved`, 2i with 2i + 1.
Tensor rope(const Tensor& x, const Tensor& positions, double base = 10000, bool interleaved = false);

// q is [..., heads, queries, width]; k and v are [..., kv heads, keys, width], where the kv heads divide
// the heads. A bool mask is true where a query may look; a float one is added to the scores. `causal` lets
// query i see keys 0 to i. A query that sees no key gives zeros.
Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const OptionalTensor& mask = {},
                 bool causal = false, const OptionalTensor& scale = {});

// Zeroes each element with probability p, and scales the rest by 1 / (1 - p).
Tensor dropout(const Tensor& x, const Tensor& p, const Generator& generator = default_generator());

enum class Reduction : std::uint8_t { mean, sum, none };
// Classes lie along the last axis. Targets are class ids, or probabilities in the logits' shape.
Tensor cross_entropy(const Tensor& logits, const Tensor& targets, Reduction reduction = Reduction::mean);
Tensor l1_loss(const Tensor& x, const Tensor& target, Reduction reduction = Reduction::mean);
Tensor mse_loss(const Tensor& x, const Tensor& target, Reduction reduction = Reduction::mean);

}  // namespace nn
}  // namespace tenweld
