// Operators that make tensors, read their shapes, or rearrange them.
#include <cmath>

#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

Value vector_of(const Shape& sizes) { return Value::of_sizes(sizes, {sizes.size()}); }

Results constant(Op op) {
  const auto listed = [&](std::string_view name, const auto& numbers, DType dtype) {
    const Tensor all = tensor(numbers);
    const Tensor shaped = name.ends_with('s') ? all : tensor(numbers, {});
    return Value::of_constant(
        from_writer(shaped.shape(), dtype, [&](void* data) { shaped.copy_to(data, dtype); }));
  };
  for (const std::string_view name : {"value_int", "value_ints"}) {
    if (op.find(name) != nullptr) return listed(name, op.attribute(name).integers, i64);
  }
  for (const std::string_view name : {"value_float", "value_floats"}) {
    if (op.find(name) != nullptr) return listed(name, op.attribute(name).reals, f32);
  }
  if (!op.attribute("value").tensor) fail("its value is no tensor");
  return *op.attribute("value").tensor;
}

Results constant_of_shape(Op op) {
  const Shape shape = op.sizes(0);
  const Value fill = op.find("value") != nullptr ? constant(op).front() : Value(zeros({}));
  Value result = broadcast_to(reshape(fill.tensor, {}), shape);
  const Dim count = result.tensor.size();
  if (fill.sizes && count.is_constant() && count.value() <= most_known_elements)
    result.sizes.emplace(count.value(), fill.sizes->front());
  return result;
}

Results eye_like(Op op) {
  const Tensor x = op.of_rank(0, 2);
  return eye(x.shape(0), x.shape(1), op.get("k", 0), op.dtype("dtype", x.dtype()));
}

Results range(Op op) {
  const DType dtype = op[0].dtype();
  if (is_float(dtype) && !(op.value(0).sizes && op.value(1).sizes && op.value(2).sizes)) {
    const double start = op.real(0);
    const double stop = op.real(1);
    const double step = op.real(2);
    // The count is rounded as the model's own arithmetic would be.
    const double steps =
        dtype == f64 ? (stop - start) / step : static_cast<float>(stop - start) / static_cast<float>(step);
    return (float_arange(0, std::ceil(steps), 1, f64) * step + start).astype(dtype);
  }
  const Dim start = op.size(0);
  const Dim stop = op.size(1);
  const std::int64_t step = op.integer(2);
  Value result = arange(start, stop, step, dtype);
  const Dim count = result.tensor.size();
  if (!count.is_constant() || count.value() > most_known_elements) return result;
  result.sizes.emplace();
  for (std::int64_t at = 0; at < count.value(); ++at) result.sizes->push_back(start + Dim(at) * step);
  return result;
}

Results shape(Op op) {
  const int rank = op[0].ndim();
  const auto clamped = [&](int axis) { return std::clamp(axis < 0 ? axis + rank : axis, 0, rank); };
  const int start = clamped(op.get("start", 0));
  return vector_of(sizes_between(op[0], start, std::max(start, clamped(op.get("end", rank)))));
}

// A size of 0 stands for the input's own. One that is symbolic and turns out to be 0 stays 0.
Results reshape_to(Op op) {
  Shape shape = op.sizes(1);
  for (int axis = 0; axis < std::ssize(shape) && !op.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = op[0].shape(axis);
  }
  return reshape(op[0], shape);
}

Results flatten_to_matrix(Op op) {
  const Tensor x = op[0];
  const int given = op.get("axis", 1);
  const int axis = given < 0 ? given + x.ndim() : given;
  return reshape(x, {element_count(sizes_between(x, 0, axis)), element_count(sizes_from(x, axis))});
}

Results squeeze_axes(Op op) {
  const std::optional<Integers> axes = op.listed_axes(1);
  if (axes && !axes->empty()) return squeeze(op[0], Call::axes(*axes, op[0].ndim()));
  if (!op[0].size().is_constant())
    fail<ShapeError>("which axes of {} have the size 1 is not known", op[0].shape());
  return squeeze(op[0]);
}

Results unsqueeze_axes(Op op) {
  const std::optional<Integers> axes = op.listed_axes(1);
  if (!axes || axes->size() > max_rank) fail("it needs a list of at most {} axes", max_rank);
  return expand_dims(op[0], Call::axes(*axes, op[0].ndim() + static_cast<int>(axes->size())));
}

Results permute(Op op) {
  return op.find("perm") != nullptr ? permute_dims(op[0], Call::axes(op.list("perm"), op[0].ndim()))
                                    : transpose(op[0]);
}

Results concatenate(Op op) {
  const Tensor result = concat(op.tensors(), op.get("axis"));
  Shape sizes;
  for (int input = 0; input < op.count(); ++input) {
    if (!op.value(input).sizes || std::ssize(sizes) > most_known_elements) return result;
    sizes = joined(std::move(sizes), *op.value(input).sizes);
  }
  if (result.ndim() != 1 || std::ssize(sizes) > most_known_elements) return result;
  Value known = is_float(result.dtype()) ? result : Value::of_sizes(sizes, result.shape(), result.dtype());
  known.sizes = std::move(sizes);
  return known;
}

Results split_axis(Op op) {
  const int axis = Call::axis(op.get("axis", 0), op[0].ndim());
  const Integers listed = op.list("split");
  Shape sizes = op.has(1) ? op.sizes(1) : Shape(listed.begin(), listed.end());
  if (sizes.empty() && op.output_count() > 0) {
    const Dim extent = op[0].shape(axis);
    sizes.assign(op.output_count(), ceil_div(extent, op.output_count()));
    sizes.back() = extent - sizes.front() * (op.output_count() - 1);
  }
  return split_sizes(op[0], sizes, axis);
}

Results pad_axes(Op op) {
  const Integers listed = op.list("pads");
  const Shape pads = op.opset() < 11 ? Shape(listed.begin(), listed.end()) : op.sizes(1);
  const Tensor x = op[0];
  const std::vector<int> axes = op.has(3) ? Call::axes(op.integers(3), x.ndim()) : axes_between(0, x.ndim());
  if (pads.size() != 2 * axes.size()) fail("it got {} pads for {} axes", pads.size(), axes.size());
  // A negative pad crops. One that is symbolic is taken not to.
  const auto cropped = [](const Dim& pad) { return always_at_most(pad, 0) ? -pad : 0; };
  PadWidths widths(x.ndim(), {0, 0});
  PadWidths cuts = widths;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const auto [before, after] = cuts[axes[at]] = {cropped(pads[at]), cropped(pads[axes.size() + at])};
    widths[axes[at]] = {pads[at] + before, pads[axes.size() + at] + after};
  }
  const auto crop = [&](Tensor whole) {
    for (const int axis : axes) {
      const Dim stop = whole.shape(axis) - cuts[axis].second;
      assume_at_most(cuts[axis].first, stop);
      whole = subscripted(whole, axis, Slice{cuts[axis].first, stop});
    }
    return whole;
  };
  const std::string_view mode = op.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode != "constant")
    return pad(crop(x), widths,
               mode == "edge"   ? PadMode::edge
               : mode == "wrap" ? PadMode::wrap
                                : PadMode::reflect);
  const bool has_fill = op.has(2) && op[2].size() != 0;
  return crop(pad(x, widths, has_fill ? reshape(op[2], {}) : Tensor(op.get("value", 0.0))));
}

Results center_crop_pad(Op op) {
  Tensor x = op[0];
  const Integers sizes = op.integers(1);
  const std::vector<int> axes =
      op.find("axes") != nullptr ? Call::axes(op.list("axes"), x.ndim()) : axes_between(0, x.ndim());
  if (sizes.size() != axes.size()) fail("it got {} sizes for {} axes", sizes.size(), axes.size());
  PadWidths widths(x.ndim(), {0, 0});
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const Dim extent = x.shape(axes[at]);
    const Dim kept = minimum(extent, Dim(sizes[at]));
    x = subscripted(x, axes[at], Slice{(extent - kept) / 2, (extent - kept) / 2 + kept});
    widths[axes[at]] = {(sizes[at] - kept) / 2, ceil_div(sizes[at] - kept, 2)};
  }
  return pad(x, widths);
}

Results depth_to_space(Op op) {
  const Tensor x = op.of_rank(0, 4);
  const Dim block = op.get("blocksize");
  const Dim channels = x.shape(1) / (block * block);
  const Tensor blocks =
      op.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? permute_dims(reshape(x, {x.shape(0), block, block, channels, x.shape(2), x.shape(3)}),
                         {0, 3, 4, 1, 5, 2})
          : permute_dims(reshape(x, {x.shape(0), channels, block, block, x.shape(2), x.shape(3)}),
                         {0, 1, 4, 2, 5, 3});
  return flatten(flatten(blocks, 4, 5), 2, 3);
}

Results space_to_depth(Op op) {
  const Tensor x = op.of_rank(0, 4);
  const Dim block = op.get("blocksize");
  const Tensor blocks =
      reshape(x, {x.shape(0), x.shape(1), x.shape(2) / block, block, x.shape(3) / block, block});
  const bool channels_last = op.choice("mode", {"DCR", "CRD"}) == "DCR";
  return flatten(
      channels_last ? permute_dims(blocks, {0, 3, 5, 1, 2, 4}) : permute_dims(blocks, {0, 1, 3, 5, 2, 4}), 1,
      3);
}

Results triangle(Op op) {
  const Dim k = op.has(1) ? op.size(1) : 0;
  return op.flag("upper", true) ? triu(op[0], k) : tril(op[0], k);
}

}  // namespace

Operators shape_operators() {
  return {
      {"CenterCropPad", center_crop_pad, "axes"},
      {"Concat", concatenate, "axis"},
      {"Constant", constant, "value value_float value_floats value_int value_ints"},
      {"ConstantOfShape", constant_of_shape, "value"},
      {"DepthToSpace", depth_to_space, "blocksize mode"},
      {"Expand",
       [](Op op) -> Results { return broadcast_to(op[0], broadcast_shapes(op[0].shape(), op.sizes(1))); }},
      {"EyeLike", eye_like, "dtype k"},
      {"Flatten", flatten_to_matrix, "axis"},
      {"Identity", [](Op op) -> Results { return op.value(0); }},
      {"Pad", pad_axes, "mode pads value", 2},
      {"Range", range, "stash_type"},
      {"Reshape", reshape_to, "allowzero", 5},
      {"Shape", shape, "start end"},
      {"Size", [](Op op) -> Results { return Value::of_sizes({op[0].size()}, {}); }},
      {"SpaceToDepth", space_to_depth, "blocksize mode"},
      {"Split", split_axis, "axis num_outputs split", 2},
      {"Squeeze", squeeze_axes, "axes"},
      {"Tile", [](Op op) -> Results { return tile(op[0], op.sizes(1)); }, "", 6},
      {"Transpose", permute, "perm"},
      {"Trilu", triangle, "upper"},
      {"Unsqueeze", unsqueeze_axes, "axes"},
  };
}

}  // namespace tenweld::onnx
