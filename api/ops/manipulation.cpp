#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/manipulation.h>

#include <algorithm>
#include <ranges>

#include "api/ops/primitives.h"
#include "ir/graph.h"

namespace tenweld {

using namespace detail;

namespace {

// Repeats an axis as a whole, or each of its elements.
Tensor repeated(OpName op, const Tensor& x, int axis, const Dim& count, bool whole) {
  require_at_most(0, count, op, "got the count {}; it can't be negative", count);
  if (count == 1) return x;
  const int added = whole ? axis : axis + 1;
  const Tensor split = expand_dims(x, added);
  return reshaped(broadcasted(split, with_extent(split.shape(), added, count)),
                  with_extent(x.shape(), axis, x.shape(axis) * count));
}

Tensor positions_repeated(const Tensor& repeats, const Dim& extent) {
  require_concrete("repeat", repeats);
  const std::vector<std::int64_t> counts = broadcast_to(repeats, {extent}).to_vector<std::int64_t>();
  Dim total = 0;
  for (const std::int64_t count : counts) {
    if (count < 0) fail<ShapeError>("repeat", "got the count {}; it can't be negative", count);
    total = total + count;
  }
  return from_writer({total}, i64, [&](void* data) {
    auto* next = static_cast<std::int64_t*>(data);
    for (std::int64_t at = 0; at < std::ssize(counts); ++at) next = std::fill_n(next, counts[at], at);
  });
}

PadWidths widths_by_axis(const Tensor& x, const PadWidths& widths) {
  if (widths.size() != 1 && std::ssize(widths) != x.ndim()) {
    fail<ShapeError>("pad", "got {} pairs of widths for the shape {}; give one, or one for each axis",
                     widths.size(), x.shape());
  }
  for (const auto& [before, after] : widths) {
    require_at_most(0, minimum(before, after), "pad", "got the widths {} and {}; none may be negative",
                    before, after);
  }
  return widths.size() == 1 ? PadWidths(x.ndim(), widths.front()) : widths;
}

// Where a position outside [0, extent) reads from.
Tensor folded(const Tensor& position, const Dim& extent, PadMode mode) {
  if (mode == PadMode::edge) return clip(position, 0, extent - 1);
  if (mode == PadMode::wrap) return position % extent;
  const Dim period = mode == PadMode::symmetric ? 2 * extent : 2 * extent - 2;
  const Tensor phase = position % period;
  return minimum(phase, (mode == PadMode::symmetric ? period - 1 : period) - phase);
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  static constexpr std::string_view rule = "the shape {} can't become {}; the number of elements must stay";
  Shape result = shape;
  if (const auto open = std::ranges::find(result, -1); open != result.end()) {
    *open = 1;
    check_shape("reshape", result);
    const Dim known = element_count(result);
    if (known == 0) fail<ShapeError>("reshape", "-1 in {} could stand for any size", shape);
    *open = x.size() / known;
  }
  check_shape("reshape", result);
  require_equal(x.size(), element_count(result), "reshape", rule, x.shape(), shape);
  return reshaped(x, std::move(result));
}

Tensor flatten(const Tensor& x, int first, int last) {
  if (x.ndim() == 0) return reshaped(x, {1});
  Shape shape = x.shape();
  const auto begin = shape.begin() + normalize_axis("flatten", first, x.ndim());
  const auto end = shape.begin() + normalize_axis("flatten", last, x.ndim()) + 1;
  if (begin >= end) fail<ShapeError>("flatten", "axis {} comes after axis {}", first, last);
  *begin = element_count(Shape(begin, end));
  shape.erase(begin + 1, end);
  return reshaped(x, std::move(shape));
}

Tensor expand_dims(const Tensor& x, const Axes& axes) {
  if (!axes.listed) return x;
  std::vector<int> added =
      normalize_axes("expand_dims", axes, x.ndim() + static_cast<int>(axes.listed->size()));
  std::ranges::sort(added);
  Shape shape = x.shape();
  for (const int axis : added) shape.insert(shape.begin() + axis, 1);
  return reshaped(x, std::move(shape));
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  const std::vector<int> dropped = normalize_axes("squeeze", axes, x.ndim());
  Shape shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axes.listed ? !std::ranges::contains(dropped, axis) : x.shape(axis) != 1) {
      shape.push_back(x.shape(axis));
    } else {
      require_equal(x.shape(axis), 1, "squeeze", "axis {} of {} must have the size 1", axis, x.shape());
    }
  }
  return reshaped(x, std::move(shape));
}

Tensor permute_dims(const Tensor& x, const std::vector<int>& axes) {
  if (std::ssize(axes) != x.ndim()) {
    fail<ShapeError>("permute_dims", "got {} axes for the shape {}; name each once", axes.size(), x.shape());
  }
  return permuted(x, normalize_axes("permute_dims", axes, x.ndim()));
}

Tensor transpose(const Tensor& x, const Axes& axes) {
  if (axes.listed) return permute_dims(x, *axes.listed);
  const std::vector<int> ascending = axis_range(0, x.ndim());
  return permuted(x, {ascending.rbegin(), ascending.rend()});
}

Tensor matrix_transpose(const Tensor& x) {
  require_rank("matrix_transpose", x, 2);
  return swapaxes(x, -1, -2);
}

Tensor swapaxes(const Tensor& x, int a, int b) {
  std::vector<int> axes = axis_range(0, x.ndim());
  std::swap(axes[normalize_axis("swapaxes", a, x.ndim())], axes[normalize_axis("swapaxes", b, x.ndim())]);
  return permuted(x, axes);
}

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const std::vector<int> from = normalize_axes("moveaxis", source, x.ndim());
  const std::vector<int> to = normalize_axes("moveaxis", destination, x.ndim());
  if (from.size() != to.size())
    fail<ShapeError>("moveaxis", "got {} sources and {} destinations", from.size(), to.size());
  constexpr int open = -1;
  std::vector<int> axes(x.ndim(), open);
  for (std::size_t at = 0; at < from.size(); ++at) axes[to[at]] = from[at];
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!std::ranges::contains(from, axis)) *std::ranges::find(axes, open) = axis;
  }
  return permuted(x, axes);
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  return detail::broadcast_shapes("broadcast_shapes", a, b);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  require_broadcastable("broadcast_to", x.shape(), shape);
  return broadcasted(x, shape);
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors) {
  Shape shape;
  for (const Tensor& x : tensors) shape = detail::broadcast_shapes("broadcast_arrays", shape, x.shape());
  std::vector<Tensor> results(tensors.size());
  std::ranges::transform(tensors, results.begin(), [&](const Tensor& x) { return broadcasted(x, shape); });
  return results;
}

Tensor concat(const std::vector<Tensor>& tensors, std::optional<int> axis) {
  if (tensors.empty()) fail<ShapeError>("concat", "it needs a tensor");
  const DType dtype = result_type(tensors);
  const Shape first = axis ? tensors.front().shape() : Shape{0};
  const int along = normalize_axis("concat", axis.value_or(0), static_cast<int>(first.size()));
  std::vector<Tensor> parts;
  Dim total = 0;
  for (const Tensor& given : tensors) {
    const Tensor part = cast("concat", axis ? given : flatten(given), dtype);
    static constexpr std::string_view rule = "got the shapes {} and {}; they may differ only along axis {}";
    if (part.ndim() != std::ssize(first)) fail<ShapeError>("concat", rule, first, part.shape(), along);
    for (int at = 0; at < part.ndim(); ++at) {
      if (at != along) require_equal(first[at], part.shape(at), "concat", rule, first, part.shape(), along);
    }
    total = total + part.shape(along);
    parts.push_back(part);
  }
  if (parts.size() == 1) return parts.front();
  // The time to compile one kernel grows faster than its length.
  constexpr int most_parts = 128;
  if (parts.size() > most_parts) {
    std::vector<Tensor> groups;
    for (const auto group : parts | std::views::chunk(most_parts))
      groups.push_back(concat({group.begin(), group.end()}, along));
    return concat(groups, along);
  }
  return make_node("concat", {Op::concat, dtype, with_extent(first, along, total), {along}},
                   std::move(parts));
}

Tensor stack(const std::vector<Tensor>& tensors, int axis) {
  if (tensors.empty()) fail<ShapeError>("stack", "it needs a tensor");
  const DType dtype = result_type(tensors);
  std::vector<Tensor> parts(tensors.size());
  std::ranges::transform(tensors, parts.begin(), [&](const Tensor& x) {
    return expand_dims(cast("stack", x, dtype), normalize_axis("stack", axis, x.ndim() + 1));
  });
  return concat(parts, axis);
}

std::vector<Tensor> unstack(const Tensor& x, int axis) {
  std::vector<Tensor> parts =
      split_sizes(x, Shape(x.shape(normalize_axis("unstack", axis, x.ndim())).value(), 1), axis);
  for (Tensor& part : parts) part = squeeze(part, axis);
  return parts;
}

std::vector<Tensor> split(const Tensor& x, int parts, int axis) {
  if (parts <= 0) fail<ValueError>("split", "got {} parts; it needs one or more", parts);
  return split_sizes(x, Shape(parts, x.shape(normalize_axis("split", axis, x.ndim())) / parts), axis);
}

std::vector<Tensor> split_sizes(const Tensor& x, const Shape& sizes, int axis) {
  axis = normalize_axis("split", axis, x.ndim());
  std::vector<Tensor> parts;
  Dim start = 0;
  for (const Dim& size : sizes) {
    parts.push_back(sliced_along(x, axis, start, size));
    start = start + size;
  }
  require_equal(start, x.shape(axis), "split", "the sizes {} must add up to axis {} of {}", sizes, axis,
                x.shape());
  return parts;
}

Tensor flip(const Tensor& x, const Axes& axes) {
  Region region(x.shape());
  for (const int axis : normalize_axes("flip", axes, x.ndim()))
    region.set(axis, x.shape(axis) - 1, x.shape(axis), -1);
  return sliced(x, region);
}

Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes) {
  if (!axes.listed) return reshaped(roll(flatten(x), shifts, std::vector<int>(shifts.size(), 0)), x.shape());
  if (shifts.size() != 1 && shifts.size() != axes.listed->size()) {
    fail<ShapeError>("roll", "got {} shifts for {} axes; give one, or one for each", shifts.size(),
                     axes.listed->size());
  }
  Tensor result = x;
  for (std::size_t at = 0; at < axes.listed->size(); ++at) {
    const int axis = normalize_axis("roll", (*axes.listed)[at], x.ndim());
    const Dim& extent = x.shape(axis);
    const Dim moved = shifts[shifts.size() == 1 ? 0 : at] % maximum(extent, Dim(1));
    if (moved == 0) continue;
    result = concat(
        {sliced_along(result, axis, extent - moved, moved), sliced_along(result, axis, 0, extent - moved)},
        axis);
  }
  return result;
}

Tensor tile(const Tensor& x, const Shape& repetitions) {
  const auto count = static_cast<int>(repetitions.size());
  Tensor result = expand_dims(x, axis_range(0, count - x.ndim()));
  for (int at = 0; at < count; ++at)
    result = repeated("tile", result, result.ndim() - count + at, repetitions[at], true);
  return result;
}

Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<int> axis) {
  if (!axis) return repeat(flatten(x), repeats, 0);
  const int along = normalize_axis("repeat", *axis, x.ndim());
  if (const auto count = plain_dim(repeats)) return repeated("repeat", x, along, *count, false);
  if (!is_integer(repeats.dtype()))
    fail<TypeError>("repeat", "got {} counts; they must be integers", repeats.dtype());
  return gathered("repeat", x,
                  Addressing::taking(x.shape(), positions_repeated(repeats, x.shape(along)), along, false));
}

Tensor pad(const Tensor& x, const PadWidths& widths, const Tensor& value) {
  if (value.ndim() != 0)
    fail<ShapeError>("pad", "the value has the shape {}; it must have no axes", value.shape());
  Shape starts;
  Shape shape;
  for (const auto& [before, after] : widths_by_axis(x, widths)) {
    shape.push_back(before + x.shape()[starts.size()] + after);
    starts.push_back(before);
  }
  return padded(x, starts, shape, value);
}

Tensor pad(const Tensor& x, const PadWidths& widths, PadMode mode) {
  const PadWidths by_axis = widths_by_axis(x, widths);
  Addressing addressing;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto& [before, after] = by_axis[axis];
    const Dim& extent = x.shape(axis);
    addressing.shape.push_back(before + extent + after);
    addressing.axes.emplace_back(addressing.shape.back() == extent ? axis : ir::indexed);
    if (addressing.shape.back() == extent) continue;
    require_at_most(1, extent, "pad", "axis {} of {} is empty, and has no values to extend", axis, x.shape());
    const Tensor position = iota(with_extent(Shape(x.ndim(), 1), axis, addressing.shape.back()), axis);
    addressing.indices.push_back(folded(position - before, extent, mode));
  }
  return addressing.indices.empty() ? x : gathered("pad", x, addressing);
}

Tensor sliding_window(const Tensor& x, const Dim& size, int axis, std::int64_t step, std::int64_t dilation) {
  axis = normalize_axis("sliding_window", axis, x.ndim());
  if (step <= 0 || dilation <= 0) {
    fail<ValueError>("sliding_window", "got the step {} and the dilation {}; both must be positive", step,
                     dilation);
  }
  require_at_most(1, size, "sliding_window", "got the size {}; it must be positive", size);
  const Dim span = (size - 1) * dilation + 1;
  require_at_most(span, x.shape(axis), "sliding_window", "a window that spans {} doesn't fit axis {} of {}",
                  span, axis, x.shape());
  return windowed(x, axis, (x.shape(axis) - span) / step + 1, size, step, dilation);
}

Tensor diagonal(const Tensor& x, const Dim& offset, int axis1, int axis2) {
  const std::vector<int> axes = normalize_axes("diagonal", {axis1, axis2}, x.ndim());
  const Tensor matrices = moveaxis(x, axes, {-2, -1});
  const Dim row = maximum(-offset, Dim(0));
  const Dim column = maximum(offset, Dim(0));
  const Dim length = maximum(minimum(matrices.shape(-2) - row, matrices.shape(-1) - column), Dim(0));
  const Tensor position = iota({length}, 0);
  const std::vector<int> batch = axis_range(0, x.ndim() - 2);
  Addressing addressing{Shape(matrices.shape().begin(), matrices.shape().end() - 2),
                        Shape(batch.begin(), batch.end()),
                        {position + row, position + column}};
  addressing.shape.push_back(length);
  addressing.axes.insert(addressing.axes.end(), 2, ir::indexed);
  return gathered("diagonal", matrices, addressing);
}

}  // namespace tenweld
