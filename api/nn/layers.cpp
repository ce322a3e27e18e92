// Norms, linear maps, attention and losses.
#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/linalg.h>
#include <tenweld/manipulation.h>
#include <tenweld/nn.h>
#include <tenweld/reduction.h>

#include <cmath>

#include "api/grad/tape.h"
#include "api/ops/primitives.h"

namespace tenweld {
inline namespace nn {

using namespace detail;

namespace {

Tensor standardized(const Tensor& x, const std::vector<int>& axes, const Tensor& eps) {
  const Tensor centred = x - mean(x, axes, true);
  const Tensor factor = rsqrt(mean(square(centred), axes, true) + eps);
  if (Tape::follows(eps)) return centred * factor;
  return with_gradient(centred * factor, {x}, [=](const Tensor& g, const Tensor& y, int /*input*/) {
    return (g - mean(g, axes, true) - y * mean(g * y, axes, true)) * factor;
  });
}

Tensor affine(OpName op, Tensor x, const OptionalTensor& weight, const OptionalTensor& bias) {
  if (weight) require_broadcastable(op, weight->shape(), x.shape());
  if (bias) require_broadcastable(op, bias->shape(), x.shape());
  if (weight) x *= weight->astype(x.dtype());
  return bias ? x + bias->astype(x.dtype()) : x;
}

std::vector<int> last_axes(OpName op, const Tensor& x, const OptionalTensor& weight) {
  const int count = weight ? std::max(weight->ndim(), 1) : 1;
  require_rank(op, x, count);
  return axis_range(x.ndim() - count, x.ndim());
}

// [channels], aligned with axis 1 of x.
OptionalTensor per_channel(OpName op, const OptionalTensor& values, const Tensor& x) {
  if (!values) return {};
  require_equal(values->size(), x.shape(1), op,
                "got {} values for the channels of {}; there must be one for each", values->size(),
                x.shape());
  return reshaped(*values, with_extent(Shape(x.ndim() - 1, 1), 0, x.shape(1)));
}

// Splits axis -3 into kv heads and the query heads that share each.
Tensor grouped(const Tensor& x, const Dim& kv_heads, const Dim& group) {
  Shape shape = x.shape();
  shape.end()[-3] = group;
  shape.insert(shape.end() - 3, kv_heads);
  return reshaped(x, std::move(shape));
}

// The gradient makes the weights again, a row for each key, so that none is kept from the forward pass (Dao
// and others, "FlashAttention", 2022).
Tensor weighted_values(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& scores, bool causal,
                       const Tensor& scale) {
  Tensor result = matmul(softmax(scores), v);
  if (!Tape::is_recording() || Tape::follows(scale)) return result;
  const std::vector<int> keys{scores.ndim() - 1};
  const Tensor peak = reduced(scores, Combiner::max, keys, true);
  const Tensor total = sum(exp(scores - peak), keys, true);
  return with_gradient(result, {q, k, v}, [=](const Tensor& g, const Tensor& y, int input) {
    Tensor weights =
        exp(matmul(k, matrix_transpose(q)) * scale - matrix_transpose(peak)) * matrix_transpose(1 / total);
    if (causal) weights = where(iota({k.shape(-2), 1}, 0) <= iota({1, q.shape(-2)}, 1), weights, 0);
    if (input == 2) return matmul(weights, g);
    const Tensor by_score =
        weights * (matmul(v, matrix_transpose(g)) - expand_dims(sum(g * y, -1), -2)) * scale;
    return input == 1 ? matmul(by_score, q) : matmul(matrix_transpose(by_score), k);
  });
}

Tensor attend(const Tensor& q, const Tensor& k, const Tensor& v, const OptionalTensor& mask, bool causal,
              const Tensor& scale) {
  Tensor scores = matmul(q, matrix_transpose(k)) * scale;
  OptionalTensor visible;
  if (mask) {
    require_broadcastable("attention", mask->shape(), scores.shape());
    const bool is_added = mask->dtype() != boolean;
    visible = is_added ? *mask != -INFINITY : *mask;
    scores = is_added ? scores + mask->astype(scores.dtype()) : where(*mask, scores, -INFINITY);
  }
  const Tensor is_past = iota({1, k.shape(-2)}, 1) <= iota({q.shape(-2), 1}, 0);
  if (causal) scores = where(is_past, scores, -INFINITY);
  if (!visible) return weighted_values(q, k, v, scores, causal, scale);

  const Tensor sees_any =
      any(causal ? *visible && is_past : expand_dims(*visible, axis_range(0, 1 - visible->ndim())), -1, true);
  // The NaN in a row that sees nothing is dropped below, but a gradient would pass through it.
  if (Tape::is_recording()) scores = where(sees_any, scores, 0);
  return where(sees_any, matmul(softmax(scores), v), 0);
}

Tensor reduced_loss(const Tensor& losses, Reduction reduction) {
  return reduction == Reduction::mean ? mean(losses) : reduction == Reduction::sum ? sum(losses) : losses;
}

// Broadcasting here is nearly always a mistake, as [n, 1] against [n].
Tensor error_of(OpName op, const Tensor& x, const Tensor& target) {
  require_broadcastable(op, target.shape(), x.shape());
  return x - target.astype(x.dtype());
}

}  // namespace

Tensor layer_norm(const Tensor& x, const OptionalTensor& weight, const OptionalTensor& bias,
                  const Tensor& eps) {
  const std::vector<int> axes = last_axes("layer_norm", x, weight);
  return in_working_float(x, [&](const Tensor& wide) {
    return affine("layer_norm", standardized(wide, axes, eps), weight, bias);
  });
}

Tensor rms_norm(const Tensor& x, const OptionalTensor& weight, const Tensor& eps) {
  const std::vector<int> axes = last_axes("rms_norm", x, weight);
  return in_working_float(x, [&](const Tensor& wide) {
    return affine("rms_norm", wide * rsqrt(mean(square(wide), axes, true) + eps), weight, {});
  });
}

Tensor batch_norm(const Tensor& x, const OptionalTensor& mean, const OptionalTensor& variance,
                  const OptionalTensor& weight, const OptionalTensor& bias, const Tensor& eps) {
  static constexpr OpName op = "batch_norm";
  require_rank(op, x, 2);
  if (mean.has_value() != variance.has_value())
    fail<ValueError>(op, "give both the mean and the variance, or neither");
  std::vector<int> axes = axis_range(1, x.ndim());
  axes.front() = 0;
  return in_working_float(x, [&](const Tensor& wide) {
    const OptionalTensor centre = per_channel(op, mean, x);
    const OptionalTensor spread = per_channel(op, variance, x);
    const Tensor normal =
        centre && spread ? (wide - centre->astype(wide.dtype())) * rsqrt(spread->astype(wide.dtype()) + eps)
                         : standardized(wide, axes, eps);
    return affine(op, normal, per_channel(op, weight, x), per_channel(op, bias, x));
  });
}

Tensor group_norm(const Tensor& x, std::int64_t groups, const OptionalTensor& weight,
                  const OptionalTensor& bias, const Tensor& eps) {
  static constexpr OpName op = "group_norm";
  require_rank(op, x, 2);
  if (groups <= 0) fail<ValueError>(op, "got {} groups; it needs one or more", groups);
  require_equal(x.shape(1) % groups, 0, op, "{} groups don't divide the channels of {}", groups, x.shape());
  Shape split = with_extent(x.shape(), 1, x.shape(1) / groups);
  split.insert(split.begin() + 1, groups);
  return in_working_float(x, [&](const Tensor& wide) {
    const Tensor normal =
        reshaped(standardized(reshaped(wide, split), axis_range(2, x.ndim() + 1), eps), x.shape());
    return affine(op, normal, per_channel(op, weight, x), per_channel(op, bias, x));
  });
}

Tensor linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias) {
  static constexpr std::string_view rule =
      "got the shape {} and a weight of {}; the weight must be [out, in]";
  if (x.ndim() == 0 || weight.ndim() != 2) fail<ShapeError>("linear", rule, x.shape(), weight.shape());
  require_equal(x.shape(-1), weight.shape(1), "linear", rule, x.shape(), weight.shape());
  const DType dtype = result_type(bias ? std::vector{x, weight, *bias} : std::vector{x, weight});
  return affine("linear", matmul(x, transpose(weight), accumulator_dtype(dtype)), {}, bias).astype(dtype);
}

Tensor embedding(const Tensor& table, const Tensor& ids) {
  require_rank("embedding", table, 1);
  return gathered("embedding", table, Addressing::taking(table.shape(), ids, 0, false));
}

Tensor one_hot(const Tensor& ids, const Dim& classes, DType dtype) {
  require_integer("one_hot", ids);
  return (expand_dims(ids, -1) == iota({classes}, 0)).astype(dtype);
}

Tensor rope(const Tensor& x, const Tensor& positions, double base, bool interleaved) {
  require_rank("rope", x, 1);
  require_equal(x.shape(-1) % 2, 0, "rope", "the last axis of {} must be even", x.shape());
  Shape pairs(x.shape().begin(), x.shape().end() - 1);
  require_broadcastable("rope", positions.shape(), pairs);
  const Dim half = x.shape(-1) / 2;
  const Shape pair_axes = interleaved ? Shape{half, 2} : Shape{2, half};
  pairs.append_range(pair_axes);
  const int member_axis = interleaved ? 1 : 0;
  const Tensor is_first = iota(with_extent({1, 1}, member_axis, 2), member_axis) == 0;
  const Tensor pair = iota(with_extent(pair_axes, member_axis, 1), 1 - member_axis);
  const Tensor frequency = exp(pair.astype(f64) * (-std::log(base) / Tensor(half)));
  return in_working_float(x, [&](const Tensor& wide) {
    const Tensor angle =
        expand_dims(positions.astype(wide.dtype()), {-2, -1}) * frequency.astype(wide.dtype());
    const Tensor own = reshaped(wide, pairs);
    const Tensor sine = sin(angle);
    return reshaped(own * cos(angle) + flip(own, member_axis - 2) * where(is_first, -sine, sine), x.shape());
  });
}

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const OptionalTensor& mask, bool causal,
                 const OptionalTensor& scale) {
  static constexpr OpName op = "attention";
  for (const Tensor& operand : {q, k, v}) require_rank(op, operand, 2);
  require_equal(q.shape(-1), k.shape(-1), op, "q is {} and k is {}; their widths must be equal", q.shape(),
                k.shape());
  require_equal(k.shape(-2), v.shape(-2), op, "k is {} and v is {}; their lengths must be equal", k.shape(),
                v.shape());
  if (mask && is_integer(mask->dtype()))
    fail<TypeError>(op, "the mask is {}; it must be bool or a float", mask->dtype());
  const DType dtype = real_dtype(result_type(std::array{q, k, v}));
  const auto wide = [&](const Tensor& x) { return x.astype(working_float(dtype)); };
  const Dim& width = q.shape(-1);
  Tensor factor =
      width.is_constant() ? Tensor(1 / std::sqrt(static_cast<double>(width.value()))) : rsqrt(width);
  if (scale) factor = *scale;

  const bool has_groups =
      q.ndim() > 2 && k.ndim() > 2 && q.shape(-3) != k.shape(-3) && q.shape(-3) != 1 && k.shape(-3) != 1;
  if (!has_groups) return attend(wide(q), wide(k), wide(v), mask, causal, factor).astype(dtype);
  const Dim& kv_heads = k.shape(-3);
  const Dim group = q.shape(-3) / kv_heads;
  require_equal(group * kv_heads, q.shape(-3), op, "q is {} and k is {}; k's heads must divide q's",
                q.shape(), k.shape());
  OptionalTensor grouped_mask = mask;
  if (mask && mask->ndim() > 2) {
    require_broadcastable(op, {mask->shape(-3)}, {q.shape(-3)});
    grouped_mask = mask->shape(-3) == 1 ? expand_dims(*mask, -3) : grouped(*mask, kv_heads, group);
  }
  const Tensor result = attend(grouped(wide(q), kv_heads, group), expand_dims(wide(k), -3),
                               expand_dims(wide(v), -3), grouped_mask, causal, factor);
  return flatten(result, -4, -3).astype(dtype);
}

Tensor dropout(const Tensor& x, const Tensor& p, const Generator& generator) {
  require_float("dropout", x.dtype());
  if (const auto stated = plain_value(p)) {
    const double number = stated->as_double();
    if (!(number >= 0 && number <= 1))
      fail<ValueError>("dropout", "got the probability {}; it must be from 0 to 1", number);
    if (number == 0) return x;
  }
  return in_working_float(x, [&](const Tensor& wide) {
    const Tensor kept = (1 - p).astype(wide.dtype());
    return where(bernoulli(p, x.shape(), generator), 0, wide * where(kept > 0, 1 / kept, 0));
  });
}

Tensor cross_entropy(const Tensor& logits, const Tensor& targets, Reduction reduction) {
  static constexpr OpName op = "cross_entropy";
  require_rank(op, logits, 1);
  return in_working_float(logits, [&](const Tensor& wide) {
    const Tensor surprise = -log_softmax(wide);
    if (is_float(targets.dtype())) {
      // A row of float class ids would otherwise broadcast, if there were as many classes as rows.
      if (targets.ndim() != logits.ndim()) {
        fail<TypeError>(
            op,
            "the targets are {}{}; class ids must be integers, and probabilities have the logits' shape, {}",
            targets.dtype(), targets.shape(), logits.shape());
      }
      require_broadcastable(op, targets.shape(), logits.shape());
      return reduced_loss(sum(surprise * targets.astype(wide.dtype()), -1), reduction);
    }
    const Shape rows(logits.shape().begin(), logits.shape().end() - 1);
    require_broadcastable(op, targets.shape(), rows);
    const Addressing at_target =
        Addressing::along(expand_dims(broadcasted(targets, rows), -1), logits.ndim() - 1, false);
    const Tensor losses = reshaped(gathered(op, surprise, at_target), rows);
    const auto rule = [=](const Tensor& g, const Tensor& /*losses*/, int /*input*/) {
      return (exp(-surprise) - one_hot(targets, wide.shape(-1), wide.dtype())) * expand_dims(g, -1);
    };
    return reduced_loss(with_gradient(losses, {wide}, rule), reduction);
  });
}

Tensor l1_loss(const Tensor& x, const Tensor& target, Reduction reduction) {
  return in_working_float(
      x, [&](const Tensor& wide) { return reduced_loss(abs(error_of("l1_loss", wide, target)), reduction); });
}

Tensor mse_loss(const Tensor& x, const Tensor& target, Reduction reduction) {
  return in_working_float(x, [&](const Tensor& wide) {
    return reduced_loss(square(error_of("mse_loss", wide, target)), reduction);
  });
}

}  // namespace nn
}  // namespace tenweld
