// Reductions, scans and the softmax family.
#include <cmath>

#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

using Reducer = Tensor (*)(const Tensor& x, const Axes& axes, bool keepdims);

template <Reducer reducer>
Results reduce(Op op) {
  const Tensor x = op[0];
  const Integers listed = op.listed_axes(1).value_or(Integers());
  const bool takes_all = listed.empty() && !op.flag("noop_with_empty_axes");
  const std::vector<int> axes = takes_all ? axes_between(0, x.ndim()) : Call::axes(listed, x.ndim());
  return reducer(widened(x), axes, op.flag("keepdims", true)).astype(x.dtype());
}

// ONNX gives the maximum of nothing a value, where NumPy has an error.
template <bool largest>
Tensor extreme(const Tensor& x, const Axes& axes, bool keepdims) {
  const bool is_empty = std::ranges::any_of(*axes.listed, [&](int axis) { return x.shape(axis) == 0; });
  if (!is_empty) return largest ? max(x, axes, keepdims) : min(x, axes, keepdims);
  const Tensor bound = is_float(x.dtype())    ? Tensor(largest ? -INFINITY : INFINITY)
                       : x.dtype() == boolean ? Tensor(!largest)
                       : largest              ? Tensor(iinfo(x.dtype()).min)
                                              : Tensor(iinfo(x.dtype()).max);
  return full(sum(x, axes, keepdims).shape(), bound, x.dtype());
}

Tensor real(const Tensor& x) { return is_float(x.dtype()) ? x : x.astype(f64); }
Tensor total(const Tensor& x, const Axes& axes, bool keepdims) { return sum(x, axes, keepdims); }
Tensor product(const Tensor& x, const Axes& axes, bool keepdims) { return prod(x, axes, keepdims); }
Tensor average(const Tensor& x, const Axes& axes, bool keepdims) { return mean(real(x), axes, keepdims); }
Tensor l1(const Tensor& x, const Axes& axes, bool keepdims) { return sum(abs(x), axes, keepdims); }
Tensor squares(const Tensor& x, const Axes& axes, bool keepdims) { return sum(square(x), axes, keepdims); }
Tensor l2(const Tensor& x, const Axes& axes, bool keepdims) { return sqrt(squares(real(x), axes, keepdims)); }
Tensor log_sum(const Tensor& x, const Axes& axes, bool keepdims) { return log(sum(real(x), axes, keepdims)); }
Tensor log_sum_exp(const Tensor& x, const Axes& axes, bool keepdims) {
  return logsumexp(real(x), axes, keepdims);
}

template <Tensor (*find)(const Tensor&, std::optional<int>, bool)>
Results position(Op op) {
  const int axis = op.get("axis", 0);
  const bool keepdims = op.flag("keepdims", true);
  if (!op.flag("select_last_index")) return find(op[0], axis, keepdims);
  return Tensor(op[0].shape(axis) - 1) - find(flip(op[0], axis), axis, keepdims);
}

template <Tensor (*scan)(const Tensor&, std::optional<int>, bool, std::optional<DType>)>
Results cumulative(Op op) {
  const int axis = Call::axis(op.integer(1), op[0].ndim());
  const auto directed = [&](const Tensor& x) { return op.flag("reverse") ? flip(x, axis) : x; };
  const Tensor running = scan(directed(op[0]), axis, op.flag("exclusive"), op[0].dtype());
  return directed(subscripted(running, axis, Slice{0, op[0].shape(axis)}));
}

Results top(Op op) {
  const auto [values, indices] =
      top_k(op[0], op.opset() < 10 ? op.get("k") : op.size(1), op.get("axis", -1), op.flag("largest", true));
  return {values, indices};
}

// Before opset 13, these took the axis and all after it as one.
std::vector<int> softmax_axes(Op op) {
  const int rank = op[0].ndim();
  const int axis = Call::axis(op.get("axis", op.opset() < 13 ? 1 : -1), rank);
  return axes_between(axis, op.opset() < 13 ? rank : axis + 1);
}

Results hardmax(Op op) {
  const std::vector<int> axes = softmax_axes(op);
  const Tensor x = flatten(op[0], axes.front(), axes.back());
  return reshape(argmax(x, axes.front(), true) == positions(x, axes.front()), op[0].shape())
      .astype(x.dtype());
}

}  // namespace

Operators reduction_operators() {
  constexpr std::string_view reducing = "axes keepdims noop_with_empty_axes";
  return {
      {"ArgMax", position<argmax>, "axis keepdims select_last_index"},
      {"ArgMin", position<argmin>, "axis keepdims select_last_index"},
      {"CumProd", cumulative<cumulative_prod>, "exclusive reverse"},
      {"CumSum", cumulative<cumulative_sum>, "exclusive reverse"},
      {"Hardmax", hardmax, "axis"},
      {"LogSoftmax", [](Op op) -> Results { return log_softmax(op[0], softmax_axes(op)); }, "axis"},
      {"ReduceL1", reduce<l1>, reducing},
      {"ReduceL2", reduce<l2>, reducing},
      {"ReduceLogSum", reduce<log_sum>, reducing},
      {"ReduceLogSumExp", reduce<log_sum_exp>, reducing},
      {"ReduceMax", reduce<extreme<true>>, reducing},
      {"ReduceMean", reduce<average>, reducing},
      {"ReduceMin", reduce<extreme<false>>, reducing},
      {"ReduceProd", reduce<product>, reducing},
      {"ReduceSum", reduce<total>, reducing},
      {"ReduceSumSquare", reduce<squares>, reducing},
      {"Softmax", [](Op op) -> Results { return softmax(op[0], softmax_axes(op)); }, "axis"},
      {"TopK", top, "axis k largest sorted"},
  };
}

}  // namespace tenweld::onnx
