// Convolution and pooling: reductions over windows of a padded tensor.
#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/manipulation.h>
#include <tenweld/nn.h>

#include "api/grad/tape.h"
#include "api/ops/primitives.h"

namespace tenweld {
inline namespace nn {

using namespace detail;

namespace {

// The batch and the channels come before the spatial axes.
constexpr int leading_axes = 2;

// How windows lie along one spatial axis.
struct Windows {
  Dim size;
  std::int64_t stride, dilation;
  Dim before, after;  // padding; a negative constant crops

  [[nodiscard]] Dim span() const { return (size - 1) * dilation + 1; }
};
using Geometry = std::vector<Windows>;

Sizes by_axis(OpName op, std::string_view what, const PerAxis& given, int count, std::int64_t least) {
  if (given.values.size() != 1 && std::ssize(given.values) != count) {
    fail<ShapeError>(op, "got {} values of {} for {} spatial axes; give one, or one for each",
                     given.values.size(), what, count);
  }
  for (const std::int64_t value : given.values) {
    if (value < least) fail<ValueError>(op, "got the {} {}; it must be at least {}", what, value, least);
  }
  return given.values.size() == 1 ? Sizes(count, given.values.front()) : given.values;
}

template <typename Options>
Geometry geometry_of(OpName op, const Shape& kernel, const PerAxis& stride, const Options& options) {
  const auto count = static_cast<int>(kernel.size());
  const Sizes strides = by_axis(op, "stride", stride, count, 1);
  const Sizes dilations = by_axis(op, "dilation", options.dilation, count, 1);
  const Sizes before = by_axis(op, "padding", options.padding, count, 0);
  const Sizes after = by_axis(op, "padding", options.padding_after.value_or(options.padding), count, 0);
  Geometry geometry;
  for (int at = 0; at < count; ++at) {
    require_at_most(1, kernel[at], op, "the kernel {} is empty", kernel);
    geometry.push_back({kernel[at], strides[at], dilations[at], before[at], after[at]});
  }
  return geometry;
}

// [batch, channels, spatial...] to [batch, channels, positions..., kernel...].
Tensor windows_of(OpName op, const Tensor& x, const Geometry& geometry, const Tensor& fill = false) {
  const Dim zero = 0;
  Shape starts(x.ndim());
  Shape grown = x.shape();
  Region kept(x.shape());
  int axis = leading_axes;
  for (const Windows& windows : geometry) {
    const Dim extent = windows.before + x.shape(axis) + windows.after;
    require_at_most(windows.span(), extent, op,
                    "a kernel that spans {} doesn't fit axis {} of {}, even padded", windows.span(), axis,
                    x.shape());
    starts[axis] = maximum(windows.before, zero);
    grown[axis] = starts[axis] + x.shape(axis) + maximum(windows.after, zero);
    kept.set(axis++, maximum(-windows.before, zero), extent);
  }
  Tensor result = sliced(padded(x, starts, grown, fill), kept);
  axis = leading_axes;
  for (const Windows& windows : geometry)
    result = sliding_window(result, windows.size, axis++, windows.stride, windows.dilation);
  return result;
}

// Splits an axis into the groups and what each holds, then adds axes of 1 at the given places.
Tensor by_group(const Tensor& x, int axis, std::int64_t groups, const std::vector<int>& added) {
  Shape shape = with_extent(x.shape(), axis, x.shape(axis) / groups);
  shape.insert(shape.begin() + axis, groups);
  for (const int place : added) shape.insert(shape.begin() + place, 1);
  return reshaped(x, std::move(shape));
}

Tensor correlate_transposed(OpName op, const Tensor& x, const Tensor& weight, const Geometry& geometry,
                            std::int64_t groups, const Shape& spatial);

// Operands are in their accumulator's dtype. Products have the axes [batch, group, out, in, positions...,
// kernel...].
Tensor correlate(OpName op, const Tensor& x, const Tensor& weight, const Geometry& geometry,
                 std::int64_t groups) {
  const auto rank = static_cast<int>(geometry.size());
  const std::vector<int> positions = axis_range(4, 4 + rank);
  const std::vector<int> kernel = axis_range(4 + rank, 4 + 2 * rank);
  const auto with = [](int first, std::vector<int> rest) {
    rest.insert(rest.begin(), first);
    return rest;
  };
  const Tensor patches = by_group(windows_of(op, x, geometry), 1, groups, {2});
  const Tensor filters = by_group(weight, 0, groups, axis_range(3, 3 + rank));
  const Tensor result = flatten(sum_of_products(op, patches, filters, with(3, kernel)), 1, 2);
  return with_gradient(
      result, {x, weight}, [=](const Tensor& cotangent, const Tensor& /*result*/, int input) {
        if (input == 0) {
          return correlate_transposed(op, cotangent, weight, geometry, groups,
                                      Shape(x.shape().begin() + leading_axes, x.shape().end()));
        }
        return reshaped(
            sum_of_products(op, patches, by_group(cotangent, 1, groups, with(3, kernel)), with(0, positions)),
            weight.shape());
      });
}

// The adjoint of correlating a tensor of the given spatial shape: x with zeros between its elements, under
// the mirrored kernel.
Tensor correlate_transposed(OpName op, const Tensor& x, const Tensor& weight, const Geometry& geometry,
                            std::int64_t groups, const Shape& spatial) {
  Tensor source = x;
  Geometry mirrored;
  for (int axis = leading_axes; axis < x.ndim(); ++axis) {
    const Windows& windows = geometry[axis - leading_axes];
    source = spread(source, axis, windows.stride);
    mirrored.push_back({windows.size, 1, windows.dilation, windows.span() - 1 - windows.before,
                        spatial[axis - leading_axes] + windows.before - source.shape(axis)});
  }
  const Tensor swapped = flatten(swapaxes(by_group(weight, 0, groups, {}), 1, 2), 0, 1);
  return correlate(op, source, flip(swapped, axis_range(leading_axes, x.ndim())), mirrored, groups);
}

Tensor convolve(OpName op, const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
                const ConvOptions& options, bool transposed) {
  const std::int64_t groups = options.groups;
  if (groups <= 0) fail<ValueError>(op, "got {} groups; it needs one or more", groups);
  static constexpr std::string_view rule =
      "got the shape {}, a weight of {} and {} groups; they must be [batch, in, spatial...] and {}";
  const std::string_view layout =
      transposed ? "[in, out / groups, kernel...]" : "[out, in / groups, kernel...]";
  if (x.ndim() <= leading_axes || weight.ndim() != x.ndim())
    fail<ShapeError>(op, rule, x.shape(), weight.shape(), groups, layout);
  require_equal(x.shape(1), transposed ? weight.shape(0) : weight.shape(1) * groups, op, rule, x.shape(),
                weight.shape(), groups, layout);
  require_equal(weight.shape(0) % groups, 0, op, rule, x.shape(), weight.shape(), groups, layout);

  const int rank = x.ndim() - leading_axes;
  const Geometry geometry = geometry_of(
      op, Shape(weight.shape().begin() + leading_axes, weight.shape().end()), options.stride, options);
  const DType dtype = result_type(bias ? std::vector{x, weight, *bias} : std::vector{x, weight});
  const DType wide = accumulator_dtype(dtype);
  Tensor result;
  if (transposed) {
    const Sizes extra = by_axis(op, "output_padding", options.output_padding, rank, 0);
    Shape spatial;
    for (int at = 0; at < rank; ++at) {
      const Windows& windows = geometry[at];
      spatial.push_back((x.shape(leading_axes + at) - 1) * windows.stride + windows.span() - windows.before -
                        windows.after + extra[at]);
    }
    result = correlate_transposed(op, x.astype(wide), weight.astype(wide), geometry, groups, spatial);
  } else {
    result = correlate(op, x.astype(wide), weight.astype(wide), geometry, groups);
  }
  if (bias) {
    require_broadcastable(op, bias->shape(), {result.shape(1)});
    result += expand_dims(bias->astype(wide), axis_range(-rank, 0));
  }
  return result.astype(dtype);
}

Tensor convolve_of_rank(OpName op, int rank, const Tensor& x, const Tensor& weight,
                        const OptionalTensor& bias, const ConvOptions& options) {
  if (x.ndim() != leading_axes + rank) {
    fail<ShapeError>(op, "got the shape {}; it takes a batch, channels and {} spatial axes", x.shape(), rank);
  }
  return convolve(op, x, weight, bias, options, false);
}

struct Pool {
  Pool(OpName op, const Tensor& x, const PerAxis& kernel, const PoolOptions& options) : op(op) {
    require_rank(op, x, leading_axes + 1);
    const int rank = x.ndim() - leading_axes;
    const Sizes sizes = by_axis(op, "kernel size", kernel, rank, 1);
    stated = geometry_of(op, Shape(sizes.begin(), sizes.end()), options.stride.value_or(kernel), options);
    used = stated;
    for (int at = 0; at < rank && options.ceil_mode; ++at) {
      // One more window may hang over the end, if it starts before the last padding.
      Windows& windows = used[at];
      const Dim reach = windows.before + x.shape(leading_axes + at);
      const Dim last = minimum(ceil_div(reach + windows.after - windows.span(), windows.stride),
                               (reach - 1) / windows.stride);
      windows.after = maximum(last * windows.stride + windows.span() - reach, windows.after);
    }
  }

  [[nodiscard]] Tensor reduce(const Tensor& x, const Geometry& geometry, Combiner combiner,
                              const Tensor& fill = false) const {
    return reduced(windows_of(op, x, geometry, fill), combiner,
                   axis_range(x.ndim(), 2 * x.ndim() - leading_axes));
  }

  OpName op;
  Geometry stated, used;
};

}  // namespace

Tensor conv(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const ConvOptions& options) {
  return convolve("conv", x, weight, bias, options, false);
}
Tensor conv1d(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const ConvOptions& options) {
  return convolve_of_rank("conv1d", 1, x, weight, bias, options);
}
Tensor conv2d(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const ConvOptions& options) {
  return convolve_of_rank("conv2d", 2, x, weight, bias, options);
}
Tensor conv3d(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const ConvOptions& options) {
  return convolve_of_rank("conv3d", 3, x, weight, bias, options);
}
Tensor conv_transpose(const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
                      const ConvOptions& options) {
  return convolve("conv_transpose", x, weight, bias, options, true);
}

Tensor max_pool(const Tensor& x, const PerAxis& kernel, const PoolOptions& options) {
  const Pool pool("max_pool", x, kernel, options);
  return pool.reduce(x, pool.used, Combiner::max, make_literal(ir::Literal::lowest(to_ir(x.dtype()))));
}

Tensor avg_pool(const Tensor& x, const PerAxis& kernel, const PoolOptions& options) {
  const Pool pool("avg_pool", x, kernel, options);
  // The elements that count towards a window's divisor, and the padding around them that doesn't.
  Shape counted(leading_axes, 1);
  Geometry uncounted = pool.used;
  Dim kernel_size = 1;
  bool all_count = true;
  for (std::size_t at = 0; at < uncounted.size(); ++at) {
    Windows& windows = uncounted[at];
    counted.push_back(x.shape()[leading_axes + at]);
    if (options.count_include_pad) {
      counted.back() = counted.back() + std::exchange(windows.before, 0) + pool.stated[at].after;
      windows.after = windows.after - pool.stated[at].after;
    }
    kernel_size = kernel_size * windows.size;
    all_count = all_count && windows.before == 0 && windows.after == 0;
  }
  return in_working_float(x, [&](const Tensor& wide) {
    const Tensor total = pool.reduce(wide, pool.used, Combiner::sum);
    return total / (all_count ? Tensor(kernel_size)
                              : pool.reduce(ones(counted, wide.dtype()), uncounted, Combiner::sum));
  });
}

}  // namespace nn
}  // namespace tenweld
