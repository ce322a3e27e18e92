// Matrix products, norms, attention and losses.
#include <cmath>

#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

Results matrix_product(Op op) {
  const std::optional<Tensor> exact = dequantized_matmul(op);
  return exact ? exact->astype(op[0].dtype()) : matmul(op[0], op[1]);
}

Results gemm(Op op) {
  const auto operand = [&](int input, std::string_view transposed) {
    const Tensor x = input == 0 && op.opset() >= 29 ? op[0] : op.of_rank(input, 2);
    return widened(op.flag(transposed) && x.ndim() > 1 ? matrix_transpose(x) : x);
  };
  const auto scaled = [&](const Tensor& x, std::string_view factor) {
    return op.get(factor, 1.0) == 1 ? x : x * op.get(factor, 1.0);
  };
  const Tensor plain = matmul(operand(0, "transA"), operand(1, "transB"));
  Tensor result =
      scaled(dequantized_matmul(op, op.flag("transA"), op.flag("transB")).value_or(plain), "alpha");
  if (op.has(2) && op.get("beta", 1.0) != 0)
    result += broadcast_to(scaled(widened(op[2]), "beta"), result.shape());
  return result.astype(op[0].dtype());
}

Results einstein_sum(Op op) {
  std::string equation = Call::only(op.attribute("equation").texts);
  std::erase(equation, ' ');
  if (op.count() > max_rank) fail<UnsupportedError>("it has over {} operands", max_rank);
  return einsum(equation, op.tensors());
}

double epsilon(Op op) { return op.get("epsilon", 1e-5); }

std::vector<int> normalized_axes(Op op) {
  return axes_between(Call::axis(op.get("axis", -1), op[0].ndim()), op[0].ndim());
}

Results layer_normalization(Op op) {
  const Tensor x = widened(op[0]);
  const Tensor centre = mean(x, normalized_axes(op), true);
  const Tensor centred = x - centre;
  const Tensor inverse = rsqrt(mean(square(centred), normalized_axes(op), true) + epsilon(op));
  const Tensor scaled = centred * inverse * op[1];
  const DType stash = op.dtype("stash_type", f32);
  return {(op.has(2) ? scaled + op[2] : scaled).astype(op[0].dtype()), centre.astype(stash),
          inverse.astype(stash)};
}

Results rms_normalization(Op op) {
  const Tensor x = widened(op[0]);
  return (x * rsqrt(mean(square(x), normalized_axes(op), true) + epsilon(op)) * op[1]).astype(op[1].dtype());
}

Results batch_normalization(Op op) {
  if (!op.flag("spatial", true)) fail<UnsupportedError>("its statistics are not by channel");
  const Tensor x = widened(op[0]);
  if (!op.flag("training_mode")) {
    // In this order, all that concerns the channels alone is computed once.
    const Tensor factor = widened(op[1]) * rsqrt(widened(op[4]) + epsilon(op));
    const auto by_channel = [&](const Tensor& values) {
      return along(values, x.ndim() > 1 ? 1 : 0, x.ndim());
    };
    return ((x - by_channel(op[3])) * by_channel(factor) + by_channel(op[2])).astype(op[0].dtype());
  }
  const Tensor result = batch_norm(op[0], {}, {}, op[1], op[2], epsilon(op));
  std::vector<int> axes = axes_between(1, x.ndim());
  axes.front() = 0;
  const auto running = [&](const Tensor& old, const Tensor& now) {
    const double momentum = op.get("momentum", 0.9);
    return (old * momentum + now * (1 - momentum)).astype(old.dtype());
  };
  return {result, running(op[3], mean(x, axes)), running(op[4], var(x, axes))};
}

Results group_normalization(Op op) {
  const int groups = op.get("num_groups");
  // Before opset 21, there was one scale and bias for each group.
  const auto by_channel = [&](const Tensor& values) {
    return repeat(values, op[0].shape(1) / values.size());
  };
  return group_norm(op[0], groups, by_channel(op[1]), by_channel(op[2]), epsilon(op));
}

Results mean_variance_normalization(Op op) {
  const Tensor x = widened(op[0]);
  const Integers listed = op.list("axes", {0, 2, 3});
  const Axes axes = listed.empty() ? Axes() : Call::axes(listed, x.ndim());
  return ((x - mean(x, axes, true)) / (stddev(x, axes, true) + op.get("epsilon", 1e-9)))
      .astype(op[0].dtype());
}

Results lp_normalization(Op op) {
  const Tensor x = widened(op[0]);
  const int axis = op.get("axis", -1);
  const Tensor norm = op.get("p", 2) == 1 ? sum(abs(x), axis, true) : sqrt(sum(square(x), axis, true));
  return where(norm == 0, 0, x / norm).astype(op[0].dtype());
}

// [batch, length, heads * width] becomes [batch, heads, length, width].
Tensor by_head(Op op, int input, std::string_view heads) {
  if (op[input].ndim() != 3) return op.of_rank(input, 4);
  const Tensor x = op[input];
  return swapaxes(reshape(x, {x.shape(0), x.shape(1), op.get(heads), x.shape(2) / op.get(heads)}), 1, 2);
}

Tensor like_first_input(Op op, const Tensor& x) {
  return (op[0].ndim() == 3 ? flatten(swapaxes(x, 1, 2), 2) : x).astype(op[0].dtype());
}

Results rotary_embedding(Op op) {
  const Tensor x = by_head(op, 0, "num_heads");
  const Dim rotated = op.get("rotary_embedding_dim", 0) > 0 ? op.get("rotary_embedding_dim") : x.shape(-1);
  const Dim half = rotated / 2;
  const bool interleaved = op.flag("interleaved");
  const int member = interleaved ? -1 : -2;
  const auto table = [&](int input) {
    const Tensor rows = op.has(3) ? embedding(op[input], op[3]) : op[input];
    return expand_dims(rows(ellipsis, Slice{0, half}), {1, member});
  };
  const Tensor pairs = reshape(x(ellipsis, Slice{0, rotated}),
                               joined(sizes_between(x, 0, 3), interleaved ? Shape{half, 2} : Shape{2, half}));
  const Tensor turned = flatten(
      pairs * table(1) + flip(pairs, member) * where(positions(pairs, member) == 0, -table(2), table(2)), 3);
  return like_first_input(
      op, rotated == x.shape(-1) ? turned : concat({turned, x(ellipsis, Slice{rotated})}, -1));
}

// What is added to the scores, if anything is: -inf where a query may not look.
std::optional<Tensor> attention_bias(Op op, const Tensor& scores) {
  std::optional<Tensor> bias;
  const auto only_where = [&](const Tensor& visible) {
    bias = where(visible, bias.value_or(zeros({}, scores.dtype())), -INFINITY);
  };
  if (op.has(3)) {
    const bool is_flags = op[3].dtype() == boolean;
    PadWidths widths(std::max(op[3].ndim(), 1), {0, 0});
    if (op.opset() >= 24) widths.back().second = scores.shape(-1) - op[3].shape(-1);
    if (is_flags) only_where(pad(op[3], widths));
    if (!is_flags) bias = pad(op[3].astype(scores.dtype()), widths, -INFINITY);
  }
  if (op.has(6)) only_where(positions(scores, 3) < along(op[6], 0, 4));
  const Tensor earlier_keys = op.has(4)   ? op[4].shape(2)
                              : op.has(6) ? along(op[6], 0, 4) - scores.shape(2)
                                          : 0;
  const Tensor ahead = positions(scores, 3) - positions(scores, 2) - earlier_keys;
  if (op.flag("is_causal")) only_where(ahead <= 0);
  if (op.get("left_window_size", -1) >= 0) only_where(-ahead <= op.get("left_window_size"));
  if (op.get("right_window_size", -1) >= 0) only_where(ahead <= op.get("right_window_size"));
  return bias;
}

Results attend(Op op) {
  const Tensor q = widened(by_head(op, 0, "q_num_heads"));
  const auto with_past = [&](int input, int past) {
    const Tensor fresh = by_head(op, input, "kv_num_heads");
    return op.has(past) ? concat({op[past], fresh}, 2) : fresh;
  };
  const Tensor k = with_past(1, 4);
  const Tensor v = with_past(2, 5);
  const auto shared = [&](const Tensor& x) { return repeat(widened(x), q.shape(1) / x.shape(1), 1); };
  const Tensor scale = op.find("scale") != nullptr ? op.get("scale", 1.0) : rsqrt(q.shape(-1));
  const Tensor scores = matmul(q, matrix_transpose(shared(k))) * scale;
  const double cap = op.get("softcap", 0.0);
  const Tensor capped = cap > 0 ? tanh(scores / cap) * cap : scores;
  const std::optional<Tensor> bias = attention_bias(op, scores);
  const Tensor biased = bias ? capped + *bias : capped;
  // A query that sees no key gives zeros.
  const auto guarded = [&](const Tensor& x) {
    return bias ? where(any(*bias != -INFINITY, -1, true), x, 0) : x;
  };
  const Tensor weights = softmax(biased);
  const std::array stages{scores, capped, biased, guarded(weights)};
  return {like_first_input(op, guarded(matmul(weights, shared(v)))), k, v,
          stages[Call::axis(op.get("qk_matmul_output_mode", 0), 4)].astype(op[0].dtype())};
}

// Classes lie along axis 1.
Tensor likelihood_loss(Op op, const Tensor& log_probabilities) {
  const Tensor counts = op.find("ignore_index") != nullptr
                            ? op[1] != Call::only(op.attribute("ignore_index").integers)
                            : ones_like(op[1], boolean);
  const Tensor targets = where(counts, op[1], 0);
  const Tensor weights = where(counts, op.has(2) ? take(op[2], targets) : ones({}, op[0].dtype()), 0);
  const Tensor losses =
      where(counts, -squeeze(take_along_axis(log_probabilities, expand_dims(targets, 1), 1), 1) * weights, 0);
  const std::string_view reduction = op.choice("reduction", {"mean", "sum", "none"});
  return reduction == "none" ? losses : reduction == "sum" ? sum(losses) : sum(losses) / sum(weights);
}

Results cross_entropy_loss(Op op) {
  const Tensor log_probabilities = log_softmax(op[0], 1);
  return {likelihood_loss(op, log_probabilities), log_probabilities};
}

}  // namespace

Operators layer_operators() {
  return {
      {"Attention", attend,
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale "
       "softcap softmax_precision"},
      {"BatchNormalization", batch_normalization, "epsilon momentum spatial training_mode", 7},
      {"Einsum", einstein_sum, "equation"},
      {"Gemm", gemm, "alpha beta broadcast transA transB"},
      {"GroupNormalization", group_normalization, "epsilon num_groups stash_type"},
      {"InstanceNormalization",
       [](Op op) -> Results { return group_norm(op[0], op[1].size().value(), op[1], op[2], epsilon(op)); },
       "epsilon"},
      {"LayerNormalization", layer_normalization, "axis epsilon stash_type"},
      {"LpNormalization", lp_normalization, "axis p"},
      {"MatMul", matrix_product},
      {"MeanVarianceNormalization", mean_variance_normalization, "axes epsilon"},
      {"NegativeLogLikelihoodLoss", [](Op op) -> Results { return likelihood_loss(op, op[0]); },
       "ignore_index reduction"},
      {"RMSNormalization", rms_normalization, "axis epsilon stash_type"},
      {"RotaryEmbedding", rotary_embedding, "interleaved num_heads rotary_embedding_dim"},
      {"SoftmaxCrossEntropyLoss", cross_entropy_loss, "ignore_index reduction"},
  };
}

}  // namespace tenweld::onnx
