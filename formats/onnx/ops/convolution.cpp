// Convolution and pooling. Tensors are [batch, channels, spatial...].
#include <cmath>

#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

constexpr int leading_axes = 2;

Integers constants(const Shape& shape) {
  Integers sizes(shape.size());
  std::ranges::transform(shape, sizes.begin(), &Dim::value);
  return sizes;
}

// How windows lie along each spatial axis.
struct Windows {
  Windows(Op op, Integers sizes) : kernel(std::move(sizes)), rank(static_cast<int>(kernel.size())) {
    const auto by_axis = [&](std::string_view name, int count, std::int64_t least) {
      Integers values = op.list(name);
      if (values.empty()) values.assign(count, least);
      if (std::ssize(values) != count || (count > 0 && std::ranges::min(values) < least))
        fail("its {} must be {} numbers of at least {}", name, count, least);
      return values;
    };
    if (rank == 0 || rank > max_rank || std::ranges::min(kernel) < 1) fail<ShapeError>("its kernel is empty");
    std::ranges::for_each(kernel, Call::narrow);
    strides = by_axis("strides", rank, 1);
    dilations = by_axis("dilations", rank, 1);
    extra = by_axis("output_padding", rank, 0);
    mode = op.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
    const Integers pads = mode == "NOTSET" ? by_axis("pads", 2 * rank, 0) : Integers(2 * kernel.size());
    before.assign(pads.begin(), pads.begin() + rank);
    after.assign(pads.begin() + rank, pads.end());
  }

  // Over x, with whatever padding keeps its size.
  Windows(Op op, Integers sizes, const Tensor& x) : Windows(op, std::move(sizes)) {
    if (x.ndim() != leading_axes + rank)
      fail<ShapeError>("a kernel of {} axes doesn't suit {}", rank, x.shape());
    for (int at = 0; at < rank && mode.starts_with("SAME"); ++at) {
      const Dim& extent = x.shape(leading_axes + at);
      share(at, ((ceil_div(extent, strides[at]) - 1) * strides[at] + span(at) - extent).value());
    }
  }

  [[nodiscard]] std::int64_t span(int at) const { return (kernel[at] - 1) * dilations[at] + 1; }

  void share(int at, std::int64_t padding) {
    padding = std::max<std::int64_t>(padding, 0);
    before[at] = mode == "SAME_UPPER" ? padding / 2 : padding - padding / 2;
    after[at] = padding - before[at];
  }

  [[nodiscard]] PadWidths widths() const {
    PadWidths widths(leading_axes, {0, 0});
    for (int at = 0; at < rank; ++at) widths.emplace_back(before[at], after[at]);
    return widths;
  }

  [[nodiscard]] ConvOptions conv_options(Op op) const {
    return {strides, before, dilations, op.get("group", 1), after, extra};
  }
  [[nodiscard]] PoolOptions pool_options(Op op) const {
    return {strides, before, dilations, after, op.flag("ceil_mode"), op.flag("count_include_pad")};
  }

  // [batch, channels, positions..., the window's elements], for the given count of positions.
  [[nodiscard]] Tensor of(const Tensor& x, const Shape& counts, const Tensor& fill) const {
    PadWidths padding = widths();
    for (int at = 0; at < rank; ++at) padding[leading_axes + at].second = after[at] + strides[at];
    Tensor result = pad(x, padding, fill);
    for (int at = 0, axis = leading_axes; at < rank; ++at, ++axis)
      result = subscripted(sliding_window(result, kernel[at], axis, strides[at], dilations[at]), axis,
                           Slice{0, counts[at]});
    return flatten(result, x.ndim());
  }

  Integers kernel;
  int rank;
  Integers strides, dilations, before, after, extra;
  std::string_view mode;
};

Tensor with_bias(Op op, const Tensor& result) {
  return (op.has(2) ? result + along(op[2], 1, result.ndim()) : result).astype(op[0].dtype());
}

Results convolution(Op op) {
  const std::optional<Tensor> exact = dequantized_conv(op);
  return with_bias(op, exact ? *exact : convolve(op, widened(op[0]), widened(op[1])));
}

Results transposed_convolution(Op op) {
  const Tensor x = op.of_rank(0, op[1].ndim());
  Windows windows(op, constants(sizes_from(op[1], leading_axes)));
  const Integers wanted = op.list("output_shape");
  if (!wanted.empty() && std::ssize(wanted) < windows.rank) fail("its output_shape is too short");
  for (int at = 0; at < windows.rank && (!wanted.empty() || windows.mode.starts_with("SAME")); ++at) {
    const Dim& extent = x.shape(leading_axes + at);
    const Dim size = wanted.empty() ? extent * windows.strides[at] : wanted.end()[at - windows.rank];
    const std::int64_t excess =
        ((extent - 1) * windows.strides[at] + windows.extra[at] + windows.span(at) - size).value();
    windows.share(at, excess);
    windows.extra[at] -= std::min<std::int64_t>(excess, 0);
  }
  return with_bias(op, conv_transpose(widened(x), widened(op[1]), {}, windows.conv_options(op)));
}

Results max_pooling(Op op) {
  const Tensor x = op[0];
  const Windows windows(op, op.list("kernel_shape"), x);
  const Tensor largest = max_pool(x, windows.kernel, windows.pool_options(op));
  if (!op.wants(1)) return largest;
  std::vector<int> order = axes_between(0, x.ndim());
  if (op.flag("storage_order")) std::reverse(order.begin() + leading_axes, order.end());
  const Tensor numbers = permute_dims(reshape(arange(x.size()), permute_dims(x, order).shape()), order);
  const Shape counts = sizes_from(largest, leading_axes);
  const Tensor places = windows.of(numbers, counts, -1);
  const Tensor values = windows.of(x, counts, 0);
  const Tensor wins = places >= 0 && (values == expand_dims(largest, -1) || isnan(values));
  return {largest, squeeze(take_along_axis(places, argmax(wins, -1, true)), -1)};
}

Results average_pooling(Op op) {
  const Windows windows(op, op.list("kernel_shape"), op[0]);
  return avg_pool(op[0], windows.kernel, windows.pool_options(op));
}

Tensor norm(Op op, const Tensor& x, const Axes& axes, bool keepdims) {
  const int p = op.get("p", 2);
  return pow(sum(pow(abs(widened(x)), p), axes, keepdims), 1.0 / p).astype(x.dtype());
}

Results lp_pooling(Op op) {
  const Windows windows(op, op.list("kernel_shape"), op[0]);
  const Shape counts = sizes_from(max_pool(op[0], windows.kernel, windows.pool_options(op)), leading_axes);
  return norm(op, windows.of(op[0], counts, 0), -1, false);
}

std::vector<int> spatial_axes(Op op) { return axes_between(leading_axes, op[0].ndim()); }

Results max_unpooling(Op op) {
  const Tensor x = op[0];
  const Windows windows(op, op.list("kernel_shape"), x);
  Shape shape = sizes_between(x, 0, leading_axes);
  for (int at = 0; at < windows.rank; ++at) {
    shape.push_back((x.shape(leading_axes + at) - 1) * windows.strides[at] + windows.kernel[at] -
                    windows.before[at] - windows.after[at]);
  }
  if (op.has(2) && op.sizes(2) != shape) {
    // ONNX's tests for these opsets and its runtimes disagree on which shape the indices are for.
    if (op.opset() < 22)
      fail<UnsupportedError>("before opset 22, an output_shape other than {} is ambiguous", shape);
    shape = op.sizes(2);
  }
  return reshape(scatter(zeros({element_count(shape)}, x.dtype()), flatten(op[1]), flatten(x)), shape);
}

// Adds each column's elements to the places of the window that it stands for.
Results columns_to_image(Op op) {
  const Tensor x = op.of_rank(0, 3);
  const Shape image = op.sizes(1);
  const Dim size = element_count(image);
  const Tensor numbers = reshape(arange(size), joined({1, 1}, image));
  const Windows windows(op, op.integers(2), numbers);
  const Shape counts = sizes_from(max_pool(numbers, windows.kernel, windows.pool_options(op)), leading_axes);
  const Tensor places = transpose(flatten(windows.of(numbers, counts, size), 0, -2));
  const Tensor columns = reshape(x, {x.shape(0), x.shape(1) / places.shape(0), places.size()});
  const Shape leading = sizes_between(columns, 0, leading_axes);
  const Tensor sums = scatter_add(zeros(joined(leading, {size + 1}), x.dtype()),
                                  reshape(places, {1, 1, places.size()}), columns);
  return reshape(sums(ellipsis, Slice{0, size}), joined(leading, image));
}

Results local_response_norm(Op op) {
  const Tensor x = widened(op[0]);
  const int size = op.get("size");
  PadWidths widths(std::max(x.ndim(), leading_axes), {0, 0});
  widths[1] = {(size - 1) / 2, size / 2};
  const Tensor energy = sum(sliding_window(pad(square(x), widths), size, 1), -1);
  return (x / pow(op.get("bias", 1.0) + op.get("alpha", 1e-4) / size * energy, op.get("beta", 0.75)))
      .astype(op[0].dtype());
}

}  // namespace

Tensor convolve(Op op, const Tensor& x, const Tensor& weight, const std::optional<Tensor>& fill) {
  const Windows windows(op, constants(sizes_from(weight, leading_axes)), x);
  ConvOptions options = windows.conv_options(op);
  const DType dtype = is_float(x.dtype()) ? x.dtype() : i32;
  if (!fill) return conv(x.astype(dtype), weight.astype(dtype), {}, options);
  options.padding_after = options.padding = 0;
  return conv(pad(x, windows.widths(), *fill).astype(dtype), weight.astype(dtype), {}, options);
}

Operators convolution_operators() {
  return {
      {"AveragePool", average_pooling,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
      {"Col2Im", columns_to_image, "dilations pads strides"},
      {"Conv", convolution, "auto_pad dilations group kernel_shape pads strides"},
      {"ConvTranspose", transposed_convolution,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
      {"GlobalAveragePool", [](Op op) -> Results { return mean(op[0], spatial_axes(op), true); }},
      {"GlobalLpPool", [](Op op) -> Results { return norm(op, op[0], spatial_axes(op), true); }, "p", 2},
      {"GlobalMaxPool", [](Op op) -> Results { return max(op[0], spatial_axes(op), true); }},
      {"LRN", local_response_norm, "alpha beta bias size"},
      {"LpPool", lp_pooling, "auto_pad ceil_mode dilations kernel_shape p pads strides", 2},
      {"MaxPool", max_pooling, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
      {"MaxUnpool", max_unpooling, "kernel_shape pads strides"},
  };
}

}  // namespace tenweld::onnx
