// Operators that read a tensor between its elements: Resize, GridSample and RoiAlign.
#include <cmath>

#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

// One of the elements that a sample is a weighted sum of.
struct Tap {
  Tensor position, weight;
};

// The weights fall to 0 at a distance of 1, or for a cubic, 2. `stretch` widens them.
std::vector<Tap> taps_around(Op op, const Tensor& place, std::optional<double> cubic, double stretch = 1) {
  const double reach = std::ceil((cubic ? 2 : 1) * stretch);
  if (!(reach <= 1024)) fail<UnsupportedError>("its filter is over 2048 elements wide");
  op.spend(static_cast<std::int64_t>(reach));
  std::vector<Tap> taps;
  for (auto offset = static_cast<int>(1 - reach); offset <= reach; ++offset) {
    const Tensor position = floor(place) + offset;
    const Tensor d = abs(position - place) / stretch;
    const double a = cubic.value_or(0);
    taps.push_back({position, !cubic ? maximum(1 - d, 0)
                                     : where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1,
                                             where(d < 2, ((d - 5) * d + 8) * d * a - 4 * a, 0))});
  }
  return taps;
}

Tensor is_inside(const Tensor& position, const Dim& extent) {
  return position >= 0 && position <= extent - 1;
}
Tensor clamped(const Tensor& position, const Dim& extent) {
  return clip(position.astype(i64), 0, extent - 1);
}

Tensor sum_of(const std::vector<Tensor>& terms) {
  return std::accumulate(terms.begin() + 1, terms.end(), terms.front(), add);
}

// How one axis changes.
struct Scaling {
  int axis;
  Dim from, to;
  std::optional<double> scale;  // if it is stated; otherwise it is to / from
  double start = 0, end = 1;    // of the region that is read
};

// A scale with a short binary fraction keeps a symbolic size symbolic.
Dim scaled_size(const Dim& extent, double scale) {
  constexpr int steps = 1024;
  if (!(scale > 0 && scale <= INT32_MAX)) fail("it got the scale {}", scale);
  if (scale * steps == std::floor(scale * steps))
    return extent * static_cast<std::int64_t>(scale * steps) / steps;
  return static_cast<std::int64_t>(
      std::min(static_cast<float>(extent.value()) * static_cast<float>(scale), 0x1p62F));
}

std::string_view coordinate_mode(Op op) {
  if (op.opset() < 11) return "asymmetric";
  return op.choice("coordinate_transformation_mode",
                   {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                    "tf_half_pixel_for_nn", "tf_crop_and_resize"});
}

void keep_aspect_ratio(std::vector<Scaling>& scalings, bool not_larger) {
  std::vector<double> scales;
  for (const Scaling& each : scalings)
    scales.push_back(static_cast<double>(Call::narrow(each.to.value())) /
                     std::max<std::int64_t>(each.from.value(), 1));
  for (Scaling& each : scalings) {
    each.scale = not_larger ? std::ranges::min(scales) : std::ranges::max(scales);
    each.to = std::llround(*each.scale * each.from.value());
  }
}

std::vector<Scaling> scalings_of(Op op) {
  const Tensor x = op[0];
  const std::vector<int> axes =
      op.find("axes") != nullptr ? Call::axes(op.list("axes"), x.ndim()) : axes_between(0, x.ndim());
  const bool has_sizes = op.has(3) && op[3].size() != 0;
  const Shape sizes = has_sizes ? op.sizes(3) : Shape();
  const std::vector<double> scales = has_sizes                      ? std::vector<double>()
                                     : op.find("scales") != nullptr ? op.attribute("scales").reals
                                                                    : op.reals(op.opset() < 11 ? 1 : 2);
  const bool crops = coordinate_mode(op) == "tf_crop_and_resize";
  const std::vector<double> region = crops ? op.reals(1) : std::vector<double>();
  if (sizes.size() + scales.size() != axes.size() || (crops && region.size() != 2 * axes.size()))
    fail("its scales, sizes or region don't suit {} axes", axes.size());
  std::vector<Scaling> scalings;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const Dim& extent = x.shape(axes[at]);
    scalings.push_back({axes[at], extent, has_sizes ? sizes[at] : scaled_size(extent, scales[at]),
                        has_sizes ? std::nullopt : std::optional(scales[at]), crops ? region[at] : 0,
                        crops ? region[axes.size() + at] : 1});
  }
  const std::string_view policy =
      op.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (has_sizes && policy != "stretch") keep_aspect_ratio(scalings, policy == "not_larger");
  return scalings;
}

// Where each element of the result lies along the input's axis, in f64.
Tensor places_of(std::string_view mode, const Scaling& scaling) {
  const Tensor at = arange(scaling.to, f64);
  const Tensor from = full({}, scaling.from, f64);
  const Tensor to = full({}, scaling.to, f64);
  const Tensor unrounded = scaling.scale ? from * *scaling.scale : to;
  const auto shrunk = [&](const Tensor& x) { return x * from / unrounded; };
  if (mode == "asymmetric") return shrunk(at);
  if (mode == "tf_half_pixel_for_nn") return shrunk(at + 0.5);
  if (mode == "align_corners") return where(to == 1, 0, at * (from - 1) / (to - 1));
  if (mode == "tf_crop_and_resize") {
    return (scaling.start +
            (scaling.end - scaling.start) * where(unrounded == 1, 0.5, at / (unrounded - 1))) *
           (from - 1);
  }
  const Tensor centred = shrunk(at + 0.5) - 0.5;
  if (mode == "half_pixel_symmetric") return centred + from / 2 * (1 - to / unrounded);
  return mode == "pytorch_half_pixel" ? where(to == 1, 0, centred) : centred;
}

Tensor resize_nearest(Op op, const Tensor& x, const Scaling& scaling, const Tensor& places) {
  std::string_view rounding =
      op.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (op.opset() < 11) rounding = scaling.scale.value_or(1) < 1 ? "ceil" : "floor";
  // A whole factor repeats each element, which needs no gather.
  const Dim factor = scaling.to / maximum(scaling.from, Dim(1));
  const bool repeats = coordinate_mode(op) == "asymmetric"
                           ? rounding == "floor"
                           : coordinate_mode(op) == "half_pixel" && rounding.starts_with("round");
  const Dim whole = scaling.scale ? static_cast<std::int64_t>(*scaling.scale) : factor;
  if (repeats && whole.is_constant() && whole * scaling.from == scaling.to &&
      scaling.scale.value_or(whole.value()) == whole.value())
    return repeat(x, whole.value(), scaling.axis);
  const Tensor nearest = rounding == "floor"                ? floor(places)
                         : rounding == "ceil"               ? ceil(places)
                         : rounding == "round_prefer_floor" ? ceil(places - 0.5)
                                                            : floor(places + 0.5);
  return take(x, clamped(nearest, scaling.from), scaling.axis);
}

Tensor resize_smoothly(Op op, const Tensor& x, const Scaling& scaling, const Tensor& places, bool is_cubic) {
  double stretch = 1;
  if (op.flag("antialias"))
    stretch = std::max(1.0, scaling.scale ? 1 / *scaling.scale
                                          : static_cast<double>(scaling.from.value()) / scaling.to.value());
  const auto cubic = is_cubic ? std::optional(op.get("cubic_coeff_a", -0.75)) : std::nullopt;
  const std::vector<Tap> taps = taps_around(op, places, cubic, stretch);
  std::vector<Tensor> weights;
  for (const auto& [position, weight] : taps)
    weights.push_back(op.flag("exclude_outside") ? where(is_inside(position, scaling.from), weight, 0)
                                                 : weight);
  const Tensor total = op.flag("exclude_outside") || stretch > 1 ? sum_of(weights) : 1;
  std::vector<Tensor> terms;
  for (std::size_t at = 0; at < taps.size(); ++at) {
    terms.push_back(take(x, clamped(taps[at].position, scaling.from), scaling.axis) *
                    along((weights[at] / total).astype(x.dtype()), scaling.axis, x.ndim()));
  }
  return sum_of(terms);
}

Results resize(Op op) {
  const std::string_view mode = op.choice("mode", {"nearest", "linear", "cubic"});
  const DType dtype = op[0].dtype();
  const bool rounds = mode != "nearest" && !is_float(dtype);
  Tensor x = rounds ? op[0].astype(f32) : widened(op[0]);
  std::optional<Tensor> outside;
  for (const Scaling& scaling : scalings_of(op)) {
    if (scaling.to == scaling.from && scaling.scale.value_or(1) == 1 && scaling.start == 0 &&
        scaling.end == 1)
      continue;
    // ONNX's tests for these opsets and its runtimes disagree on whether the corner is at the rounded size.
    if (coordinate_mode(op) == "align_corners" && op.opset() < 19 &&
        std::fmod(scaling.scale.value_or(1), 1) != 0 &&
        static_cast<float>(*scaling.scale * scaling.from.value()) != static_cast<float>(scaling.to.value())) {
      fail<UnsupportedError>(
          "before opset 19, align_corners is ambiguous with a scale that gives no whole size");
    }
    const Tensor places = places_of(coordinate_mode(op), scaling);
    x = mode == "nearest" ? resize_nearest(op, x, scaling, places)
                          : resize_smoothly(op, x, scaling, places, mode == "cubic");
    if (coordinate_mode(op) == "tf_crop_and_resize")
      outside = outside.value_or(false) || along(!is_inside(places, scaling.from), scaling.axis, x.ndim());
  }
  if (outside) x = where(*outside, full({}, op.get("extrapolation_value", 0.0), x.dtype()), x);
  return (rounds ? round(x) : x).astype(dtype);
}

// The weighted elements of x [batch, channels, spatial...] for each way to choose one tap on every spatial
// axis. `items` says which of the batch, and all broadcast to the samples' shape. Channels come last.
std::vector<Tensor> weighted_corners(Op op, const Tensor& x, const Tensor& items,
                                     const std::vector<std::vector<Tap>>& taps) {
  std::vector<std::pair<Subscripts, Tensor>> corners{{{items}, 1}};
  for (const std::vector<Tap>& along_axis : taps) {
    op.spend(std::ssize(corners) * std::ssize(along_axis) * 8);
    std::vector<std::pair<Subscripts, Tensor>> longer;
    for (const auto& [subscripts, weight] : corners) {
      for (const Tap& tap : along_axis) {
        longer.emplace_back(subscripts, weight * tap.weight);
        longer.back().first.emplace_back(
            clamped(tap.position, x.shape(1 + static_cast<int>(subscripts.size()))));
      }
    }
    corners = std::move(longer);
  }
  std::vector<Tensor> terms;
  for (const auto& [subscripts, weight] : corners)
    terms.push_back(index(moveaxis(x, 1, -1), subscripts) * expand_dims(weight, -1));
  return terms;
}

Results grid_sample(Op op) {
  const Tensor grid = widened(op.of_rank(1, op[0].ndim()));
  const int rank = static_cast<int>(sizes_from(grid, 2).size());
  if (grid.shape(-1) != rank) fail<ShapeError>("the grid {} must end in {} coordinates", grid.shape(), rank);
  const std::string_view mode = op.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string_view padding = op.choice("padding_mode", {"zeros", "border", "reflection"});
  const double margin = op.flag("align_corners") ? 0 : 0.5;
  std::vector<std::vector<Tap>> taps;
  for (int axis = 0; axis < rank; ++axis) {
    const Dim extent = op[0].shape(2 + axis);
    const Tensor width = full({}, extent - 1, grid.dtype()) + 2 * margin;
    const Tensor place = (grid(ellipsis, rank - 1 - axis) + 1) / 2 * width - margin;
    if (mode == "nearest") {
      taps.push_back({{round(place), ones_like(place)}});
    } else {
      taps.push_back(taps_around(op, place, mode.ends_with("cubic") ? std::optional(-0.75) : std::nullopt));
    }
    for (auto& [position, weight] : taps.back()) {
      if (padding == "zeros") weight = where(is_inside(position, extent), weight, 0);
      if (padding == "reflection") position = width - abs((position + margin) % (2 * width) - width) - margin;
    }
  }
  const Tensor samples = sum_of(weighted_corners(op, widened(op[0]), positions(grid(ellipsis, 0), 0), taps));
  return moveaxis(samples, -1, 1).astype(op[0].dtype());
}

Results affine_grid(Op op) {
  const Tensor theta = op.of_rank(0, 3);
  const Shape size = op.sizes(1);
  const int rank = static_cast<int>(size.size()) - 2;
  if (rank != 2 && rank != 3) fail<ShapeError>("the size {} must have 4 or 5 axes", size);
  std::vector<Tensor> coordinates{ones({}, f64)};
  for (int axis = 0; axis < rank; ++axis) {
    const Dim& extent = size[2 + axis];
    const Tensor steps = op.flag("align_corners") ? linspace(-1, 1, extent, true, f64)
                                                  : (arange(extent, f64) * 2 + 1) / extent - 1;
    coordinates.insert(coordinates.begin(), along(steps, axis, rank));
  }
  const Tensor points = stack(broadcast_arrays(coordinates), -1).astype(theta.dtype());
  return matmul(points, expand_dims(matrix_transpose(theta), axes_between(1, rank)));
}

// Samples have the axes [region, bin row, bin column, row in the bin, column in the bin].
Results roi_align(Op op) {
  const Tensor x = widened(op.of_rank(0, 4));
  const bool is_centred = op.opset() >= 16 && op.choice("coordinate_transformation_mode",
                                                        {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const Tensor corners = widened(op.of_rank(1, 2)) * op.get("spatial_scale", 1.0) - (is_centred ? 0.5 : 0);
  const int ratio = op.get("sampling_ratio", 0);
  std::vector<std::vector<Tap>> taps;
  Tensor samples_a_bin = 1;
  Tensor is_sample = true;
  for (const int axis : {0, 1}) {
    const int bins = op.get(axis == 0 ? "output_height" : "output_width", 1);
    const Tensor start = along(corners(all, 1 - axis), 0, 5);
    const Tensor length = along(corners(all, 3 - axis), 0, 5) - start;
    const Tensor bin = (is_centred ? length : maximum(length, 1)) / bins;
    const Tensor count = ratio > 0 ? full_like(bin, ratio) : ceil(bin);
    Value most = max(pad(flatten(count), {{0, 1}}, 1)).astype(i64);
    const Tensor sample = along(arange(ratio > 0 ? ratio : op.decide(most), x.dtype()), 3 + axis, 5);
    const Tensor place =
        start + along(arange(bins, x.dtype()), 1 + axis, 5) * bin + (sample + 0.5) * bin / count;
    const Dim& extent = x.shape(2 + axis);
    taps.push_back(taps_around(op, clip(place, 0, extent - 1), std::nullopt));
    for (Tap& tap : taps.back()) tap.weight = where(place >= -1 && place <= extent, tap.weight, 0);
    samples_a_bin *= count;
    is_sample = is_sample && sample < count;
  }
  const std::vector<Tensor> terms = weighted_corners(op, x, along(op[2], 0, 5), taps);
  const Tensor counts = expand_dims(is_sample, -1);
  const Tensor pooled =
      op.choice("mode", {"avg", "max"}) == "avg"
          ? sum(where(counts, sum_of(terms) / expand_dims(samples_a_bin, -1), 0), {3, 4})
          : where(any(counts, {3, 4}), max(where(counts, stack(terms), -INFINITY), {0, 4, 5}), 0);
  return moveaxis(pooled, -1, 1).astype(op[0].dtype());
}

}  // namespace

Operators sampling_operators() {
  return {
      {"AffineGrid", affine_grid, "align_corners"},
      {"GridSample", grid_sample, "align_corners mode padding_mode"},
      {"Resize", resize,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
       "keep_aspect_ratio_policy mode nearest_mode"},
      {"RoiAlign", roi_align,
       "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale"},
      {"Upsample", resize, "mode scales", 7},
  };
}

}  // namespace tenweld::onnx
