#pragma once

#include <tenweld/tensor.h>

#include <utility>

namespace tenweld {

// One size may be -1, which stands for whatever is left.
Tensor reshape(const Tensor& x, const Shape& shape);
// Merges the axes from `first` to `last`, both included.
Tensor flatten(const Tensor& x, int first = 0, int last = -1);
// The axes are positions in the result.
Tensor expand_dims(const Tensor& x, const Axes& axes = 0);
// By default, every axis whose size is the constant 1.
Tensor squeeze(const Tensor& x, const Axes& axes = {});

Tensor permute_dims(const Tensor& x, const std::vector<int>& axes);
// By default, reverses the axes.
Tensor transpose(const Tensor& x, const Axes& axes = {});
Tensor matrix_transpose(const Tensor& x);
Tensor swapaxes(const Tensor& x, int a, int b);
Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);

Shape broadcast_shapes(const Shape& a, const Shape& b);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors);

// With no axis, they are flattened first.
Tensor concat(const std::vector<Tensor>& tensors, std::optional<int> axis = 0);
Tensor stack(const std::vector<Tensor>& tensors, int axis = 0);
std::vector<Tensor> unstack(const Tensor& x, int axis = 0);
// Into equal parts, or parts of the given sizes.
std::vector<Tensor> split(const Tensor& x, int parts, int axis = 0);
std::vector<Tensor> split_sizes(const Tensor& x, const Shape& sizes, int axis = 0);

Tensor flip(const Tensor& x, const Axes& axes = {});
// One shift for all the axes, or one for each. With no axes, x rolls as if it were flat.
Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes = {});
Tensor tile(const Tensor& x, const Shape& repetitions);
// `repeats` is a plain integer, a Dim, or a Tensor of counts, which is evaluated. With no axis, x is
// flattened first.
Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<int> axis = {});

// The counts before and after: one pair for all the axes, or one for each.
using PadWidths = std::vector<std::pair<Dim, Dim>>;
enum class PadMode : std::uint8_t { edge, reflect, symmetric, wrap };
Tensor pad(const Tensor& x, const PadWidths& widths, const Tensor& value = false);
Tensor pad(const Tensor& x, const PadWidths& widths, PadMode mode);

// Adds a last axis of `size`: result[.., i, .., w] = x[.., i * step + w * dilation, ..].
Tensor sliding_window(const Tensor& x, const Dim& size, int axis = -1, std::int64_t step = 1,
                      std::int64_t dilation = 1);
// Drops both axes, and adds the diagonal as the last.
Tensor diagonal(const Tensor& x, const Dim& offset = 0, int axis1 = 0, int axis2 = 1);

}  // namespace tenweld
