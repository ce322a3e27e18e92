// Slices, gathers and scatters, and the operators whose result's size depends on values.
#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

// Exporters write the largest number that they can for "to the end".
constexpr std::int64_t far = INT32_MAX;

// A symbolic bound is taken to lie inside the axis, since a clamp would stay in every later size.
std::optional<Dim> slice_bound(const Dim& bound, const Dim& extent, bool forward, bool is_stop) {
  if (bound.is_constant()) {
    const bool is_open = forward == is_stop ? bound.value() >= far : bound.value() <= -far;
    if (extent.is_constant() || !is_open) return bound;
    if (!always_at_most(1LL << 48, bound) && !always_at_most(bound, -(1LL << 48)))
      assume_at_most(extent, far - 1);
    return std::nullopt;
  }
  Dim last = forward ? extent : extent - 1;
  if (always_at_most(last, bound)) return last;
  const bool from_end = always_at_most(bound, 0);
  Dim position = from_end ? extent + bound : bound;
  assume_at_most(0, position);
  assume_at_most(position, from_end ? extent - 1 : last);
  return position;
}

Tensor slice_axis(const Tensor& x, int axis, const Dim& start, const Dim& stop, std::int64_t step) {
  const Dim& extent = x.shape(axis);
  // One element of a symbolic axis must have the constant size 1, or it would not broadcast.
  if (!extent.is_constant() && step == 1 && start.is_constant() && stop.is_constant() &&
      std::abs(std::max(start.value(), -far)) < far &&
      (start == -1 ? stop.value() >= far : stop == start + 1)) {
    assume_at_most(start.value() < 0 ? -start : start + 1, extent);
    return expand_dims(subscripted(x, axis, start), axis);
  }
  return subscripted(
      x, axis,
      Slice{slice_bound(start, extent, step > 0, false), slice_bound(stop, extent, step > 0, true), step});
}

Results slice(Op op) {
  const auto bounds = [&](std::string_view name, int input) {
    if (op.opset() >= 10) return op.sizes(input);
    return Shape(op.attribute(name).integers.begin(), op.attribute(name).integers.end());
  };
  Tensor x = op[0];
  const Shape starts = bounds("starts", 1);
  const Shape stops = bounds("ends", 2);
  const std::optional<Integers> listed = op.listed_axes(3);
  const std::vector<int> axes =
      listed ? Call::axes(*listed, x.ndim()) : axes_between(0, static_cast<int>(starts.size()));
  const Integers steps = op.has(4) ? op.integers(4) : Integers(starts.size(), 1);
  if (stops.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    fail("its starts, ends, axes and steps differ in length");
  for (std::size_t at = 0; at < axes.size(); ++at)
    x = slice_axis(x, axes[at], starts[at], stops[at], steps[at]);

  const std::optional<Shape>& known = op.value(0).sizes;
  if (!known || x.ndim() != 1 || is_float(x.dtype()) || starts.size() != 1 || !starts[0].is_constant() ||
      !x.size().is_constant())
    return x;
  const std::int64_t count = std::ssize(*known);
  const std::int64_t start = starts[0].value();
  const std::int64_t first =
      std::max<std::int64_t>(std::min(start < 0 ? start + count : start, count - 1), 0);
  Shape sizes;
  for (std::int64_t at = 0; at < x.size().value(); ++at) sizes.push_back((*known)[first + at * steps[0]]);
  return Value::of_sizes(sizes, x.shape(), x.dtype());
}

Results gather(Op op) {
  const Tensor x = op[0];
  const int axis = Call::axis(op.get("axis", 0), x.ndim());
  const std::optional<Shape>& picks = op.value(1).sizes;
  Tensor result = take(x, op[1], axis);
  if (!picks || !std::ranges::all_of(*picks, &Dim::is_constant)) return result;
  if (const std::optional<Shape>& known = op.value(0).sizes; known && x.ndim() == 1 && !is_float(x.dtype())) {
    Shape sizes;
    for (const Dim& pick : *picks) {
      if (pick.value() < -std::ssize(*known) || pick.value() >= std::ssize(*known))
        fail<IndexError>("index {} is out of range for an axis of size {}", pick, known->size());
      sizes.push_back((*known)[pick.value() + (pick.value() < 0 ? known->size() : 0)]);
    }
    return Value::of_sizes(sizes, result.shape(), x.dtype());
  }
  return picks->size() == 1 ? reshape(subscripted(x, axis, picks->front()), result.shape()) : result;
}

// Along `axis` the indices pick; on the others, each element keeps its own position.
Subscripts element_subscripts(Op op) {
  const Tensor indices = op.of_rank(1, op[0].ndim());
  const int axis = Call::axis(op.get("axis", 0), indices.ndim());
  Subscripts subscripts;
  for (int at = 0; at < indices.ndim(); ++at)
    subscripts.emplace_back(at == axis ? indices : positions(indices, at));
  return subscripts;
}

// The last axis of the indices holds a position in x, after the batch axes that the two share.
Subscripts tuple_subscripts(const Tensor& indices, int batch_axes) {
  if (batch_axes < 0 || batch_axes >= indices.ndim() || indices.shape(-1).value() < 1 ||
      indices.shape(-1).value() > max_rank)
    fail<ShapeError>("indices of the shape {} don't go with {} batch axes", indices.shape(), batch_axes);
  const std::vector<Tensor> components = unstack(indices, -1);
  Subscripts subscripts;
  for (int axis = 0; axis < batch_axes; ++axis) subscripts.emplace_back(positions(components.front(), axis));
  subscripts.append_range(components);
  return subscripts;
}

Combine reduction_of(Op op) {
  static const std::map<std::string_view, Combine> combines{{"none", Combine::replace},
                                                            {"add", Combine::add},
                                                            {"mul", Combine::multiply},
                                                            {"max", Combine::max},
                                                            {"min", Combine::min}};
  return combines.at(op.choice("reduction", {"none", "add", "mul", "max", "min"}));
}

Results scatter_elements(Op op) { return update(op[0], element_subscripts(op), op[2], reduction_of(op)); }

// Writes a run of each batch item's cache.
Results tensor_scatter(Op op) {
  const Tensor cache = op[0];
  const int axis = Call::axis(op.get("axis", -2), cache.ndim());
  Tensor places = positions(op.of_rank(1, cache.ndim()), axis);
  if (op.has(2)) places += along(op[2], 0, cache.ndim());
  if (op.choice("mode", {"linear", "circular"}) == "circular") places %= cache.shape(axis);
  return scatter(cache, places, op[1], axis);
}

Results one_hot_axis(Op op) {
  const Dim depth = op.size(1);
  const Tensor ids = op[0].astype(i64);
  const Tensor hot = one_hot(op.opset() < 11 ? ids : where(ids < 0, ids + depth, ids), depth, boolean);
  return where(moveaxis(hot, -1, op.get("axis", -1)), op.of_rank(2, 1)[1], op[2][0]);
}

Results reverse_sequence(Op op) {
  const Tensor x = op[0];
  const int time_axis = op.get("time_axis", 0);
  const Tensor time = positions(x, time_axis);
  const Tensor lengths = along(op[1], op.get("batch_axis", 1), x.ndim());
  return take_along_axis(x, broadcast_to(where(time < lengths, lengths - 1 - time, time), x.shape()),
                         time_axis);
}

Results non_zero(Op op) {
  const Tensor x = op[0];
  Tensor rest = nonzero_positions(op, x);
  std::vector<Tensor> rows(std::max(x.ndim(), 1));
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    rows[axis] = rest % x.shape(axis);
    rest = floor_divide(rest, x.shape(axis));
  }
  rows.front() = rest;
  return stack(rows);
}

Results compress(Op op) {
  const Tensor kept = nonzero_positions(op, op.of_rank(1, 1));
  return take(op[0], kept, op.find("axis") != nullptr ? std::optional(op.get("axis")) : std::nullopt);
}

// Sorts the slices along the axis, and then keeps each that differs from the one before.
Results unique(Op op) {
  const bool has_axis = op.find("axis") != nullptr;
  const Tensor x = has_axis ? op[0] : flatten(op[0]);
  const int axis = Call::axis(op.get("axis", 0), x.ndim());
  const Tensor rows = flatten(expand_dims(moveaxis(x, axis, 0), -1), 1);
  const Dim count = rows.shape(0).value();
  op.spend(rows.shape(1).value());
  Tensor order = arange(count);
  for (std::int64_t column = rows.shape(1).value(); column-- > 0;)
    order = take(order, argsort(take(rows(all, column), order)));
  const Tensor sorted = take(rows, order, 0);
  const Tensor is_first = arange(count) == 0 || any(sorted != roll(sorted, {1}, 0), 1);
  const Tensor starts = nonzero_positions(op, is_first);
  Tensor firsts = take(order, starts);
  Tensor inverse = scatter(zeros({count}, i64), order, cumulative_sum(is_first) - 1);
  Tensor counts = diff(starts, 0, 1, {}, full({1}, count));
  if (!op.flag("sorted", true)) {
    const Tensor by_position = argsort(firsts);
    firsts = take(firsts, by_position);
    counts = take(counts, by_position);
    inverse = take(argsort(by_position), inverse);
  }
  return {take(x, firsts, axis), firsts, inverse, counts};
}

}  // namespace

Tensor nonzero_positions(Op op, const Tensor& x) {
  const Tensor flags = flatten(x.astype(boolean));
  Value total = count_nonzero(flags);
  const std::int64_t count = op.decide(total);
  // The rest all go to one spare place.
  const Tensor places = where(flags, cumulative_sum(flags) - 1, count);
  return scatter(zeros({count + 1}, i64), places, arange(flags.size()))[Slice{0, count}];
}

Operators indexing_operators() {
  return {
      {"Compress", compress, "axis"},
      {"Gather", gather, "axis"},
      {"GatherElements", [](Op op) -> Results { return index(op[0], element_subscripts(op)); }, "axis"},
      {"GatherND",
       [](Op op) -> Results { return index(op[0], tuple_subscripts(op[1], op.get("batch_dims", 0))); },
       "batch_dims"},
      {"NonZero", non_zero},
      {"OneHot", one_hot_axis, "axis"},
      {"ReverseSequence", reverse_sequence, "batch_axis time_axis"},
      {"Scatter", scatter_elements, "axis"},
      {"ScatterElements", scatter_elements, "axis reduction"},
      {"ScatterND",
       [](Op op) -> Results { return update(op[0], tuple_subscripts(op[1], 0), op[2], reduction_of(op)); },
       "reduction"},
      {"Slice", slice, "axes ends starts"},
      {"TensorScatter", tensor_scatter, "axis mode"},
      {"Unique", unique, "axis sorted"},
  };
}

}  // namespace tenweld::onnx
