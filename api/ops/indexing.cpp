#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/indexing.h>
#include <tenweld/manipulation.h>
#include <tenweld/program.h>

#include <algorithm>

#include "api/ops/primitives.h"
#include "ir/graph.h"

namespace tenweld {

using namespace detail;

namespace {

// Further from 0 than any extent, and far from overflow.
std::int64_t tamed(std::int64_t number) {
  return std::clamp(number, -2 * ir::largest_extent, 2 * ir::largest_extent);
}

// A slice's bound as a position between `lowest` and `highest`. Only the side that `is_stop` says can
// lengthen the slice is clamped, which keeps a symbolic length simple; the other makes it empty.
Dim position_of(OpName op, const Dim& bound, const Dim& extent, bool forward, bool is_stop) {
  const Dim lowest = forward ? 0 : -1;
  const Dim highest = extent + lowest;
  if (!bound.is_constant()) {
    static constexpr std::string_view rule = "the slice bound {} is out of range for an axis of size {}";
    require_at_most<IndexError>(0, bound, op, rule, bound, extent);
    require_at_most<IndexError>(bound, highest, op, rule, bound, extent);
    return bound;
  }
  const Dim given = tamed(bound.value());
  if (bound.value() < 0) return forward != is_stop ? maximum(extent + given, lowest) : extent + given;
  return forward == is_stop ? minimum(given, highest) : given;
}

// What subscripts pick: a region, reshaped to drop integers' axes and to add new ones, and then indexed.
class Selection {
 public:
  Selection(OpName op, const Shape& source, const Subscripts& subscripts)
      : region(source), op_(op), source_(source) {
    int skipped = static_cast<int>(source.size());
    int ellipses = 0;
    for (const Subscript& subscript : subscripts) {
      const auto* tensor = std::get_if<Tensor>(&subscript.item);
      if (tensor != nullptr) skipped -= tensor->dtype() == boolean ? tensor->ndim() : 1;
      if (std::holds_alternative<Dim>(subscript.item) || std::holds_alternative<Slice>(subscript.item))
        --skipped;
      if (std::holds_alternative<Ellipsis>(subscript.item)) ++ellipses;
    }
    if (skipped < 0)
      fail<IndexError>(op, "got {} indices for the shape {}", std::ssize(source) - skipped, source);
    if (ellipses > 1) fail<IndexError>(op, "got {} ellipses; there may be one", ellipses);
    skipped_ = skipped;
    for (const Subscript& subscript : subscripts)
      std::visit([&](const auto& item) { add(item); }, subscript.item);
    if (ellipses == 0) add(ellipsis);
    if (!addressing.indices.empty()) arrange_indices();
  }

  [[nodiscard]] Tensor view(const Tensor& x) const { return reshaped(sliced(x, region), view_shape); }
  [[nodiscard]] bool is_basic() const { return addressing.indices.empty(); }
  [[nodiscard]] const Shape& shape() const { return is_basic() ? view_shape : addressing.shape; }

  Region region;
  Shape view_shape;
  Addressing addressing{.wraps = true};

 private:
  // NumPy puts the indices' axes where the indices stood if they are adjacent, and otherwise first. Integers
  // count as indices for this.
  void note_index() {
    if (!first_index_at_) first_index_at_ = static_cast<int>(view_shape.size());
    separated_ = separated_ || passed_indices_;
  }
  void keep(const Dim& extent) {
    passed_indices_ = first_index_at_.has_value();
    view_shape.push_back(extent);
    addressing.axes.emplace_back(0);
  }

  void add(NewAxis /*axis*/) { keep(1); }

  void add(Ellipsis /*rest*/) {
    passed_indices_ = first_index_at_.has_value();
    for (int count = 0; count < skipped_; ++count) keep(source_[axis_++]);
  }

  void add(const Dim& given) {
    const Dim& extent = source_[axis_];
    const Dim position =
        !given.is_constant() ? given : tamed(given.value()) + (given.value() < 0 ? extent : 0);
    static constexpr std::string_view rule = "index {} is out of range for axis {} of {}";
    require_at_most<IndexError>(0, position, op_, rule, given, axis_, source_);
    require_at_most<IndexError>(position + 1, extent, op_, rule, given, axis_, source_);
    note_index();
    region.set(axis_++, position, 1);
  }

  void add(const Slice& slice) {
    if (slice.step == 0) fail<ValueError>(op_, "a slice's step must not be 0");
    const Dim& extent = source_[axis_];
    const std::int64_t step = tamed(slice.step);
    const bool forward = step > 0;
    const Dim start = slice.start ? position_of(op_, *slice.start, extent, forward, false)
                      : forward   ? 0
                                  : extent - 1;
    const Dim stop = slice.stop ? position_of(op_, *slice.stop, extent, forward, true)
                     : forward  ? extent
                                : -1;
    const Dim length = maximum(ceil_div(forward ? stop - start : start - stop, std::abs(step)), Dim(0));
    region.set(axis_++, start, length, step);
    keep(length);
  }

  void add(const Tensor& indices) {
    if (indices.dtype() == boolean) return add_mask(indices);
    if (const auto position = plain_dim(indices)) return add(*position);
    if (!is_integer(indices.dtype()))
      fail<IndexError>(op_, "got {} indices; they must be integers or bool", indices.dtype());
    add_indices(indices, source_[axis_++]);
  }

  void add_indices(const Tensor& indices, const Dim& extent) {
    note_index();
    view_shape.push_back(extent);
    addressing.axes.emplace_back(ir::indexed);
    addressing.indices.push_back(indices);
  }

  void add_mask(const Tensor& mask) {
    require_concrete(op_, mask);
    if (mask.ndim() == 0) return add_indices(nonzero(flatten(mask)).front(), 1);
    const std::vector<Tensor> positions = nonzero(mask);
    for (int at = 0; at < mask.ndim(); ++at, ++axis_) {
      if (mask.shape(at) != source_[axis_] && mask.shape(at) != 0) {
        fail<IndexError>(op_, "a mask of the shape {} doesn't match axis {} of {}", mask.shape(), axis_,
                         source_);
      }
      add_indices(positions[at], source_[axis_]);
    }
  }

  void arrange_indices() {
    Shape block;
    for (const Tensor& indices : addressing.indices)
      block = detail::broadcast_shapes(op_, block, indices.shape());
    const int block_at = separated_ ? 0 : first_index_at_.value_or(0);
    for (std::size_t axis = 0; axis < view_shape.size(); ++axis) {
      if (addressing.axes[axis] == ir::indexed) continue;
      const auto kept = std::ssize(addressing.shape);
      addressing.axes[axis] = kept < block_at ? kept : kept + std::ssize(block);
      addressing.shape.push_back(view_shape[axis]);
    }
    for (Tensor& indices : addressing.indices) {
      Shape aligned = indices.shape();
      aligned.insert(aligned.end(), addressing.shape.size() - block_at, 1);
      indices = reshaped(indices, std::move(aligned));
    }
    addressing.shape.insert(addressing.shape.begin() + block_at, block.begin(), block.end());
  }

  OpName op_;
  const Shape& source_;
  int axis_ = 0;
  int skipped_ = 0;
  std::optional<int> first_index_at_;
  bool passed_indices_ = false;
  bool separated_ = false;
};

Combiner combiner_of(Combine combine) {
  static_assert(static_cast<Combiner>(Combine::min) == Combiner::min &&
                static_cast<Combiner>(Combine::add) == Combiner::sum);
  return static_cast<Combiner>(combine);
}

Tensor combined(const Tensor& old, const Tensor& value, Combine combine) {
  switch (combine) {
    case Combine::add: return old + value;
    case Combine::multiply: return old * value;
    case Combine::max: return maximum(old, value);
    case Combine::min: return minimum(old, value);
    default: return value;
  }
}

// As NumPy assigns, leading axes of 1 may go.
Tensor fitted(OpName op, const Tensor& value, DType dtype, const Shape& shape) {
  Shape own = value.shape();
  while (own.size() > shape.size() && own.front() == 1) own.erase(own.begin());
  require_broadcastable(op, own, shape);
  return broadcasted(reshaped(cast(op, value, dtype), own), shape);
}

void require_same_rank(OpName op, const Tensor& x, const Tensor& indices) {
  if (x.ndim() == indices.ndim()) return;
  fail<ShapeError>(op, "got the shape {} and indices of {}; they must have one rank", x.shape(),
                   indices.shape());
}

// Branch-free, since a mask is often random.
Tensor flat_positions(const Tensor& mask) {
  const Tensor flags = contiguous(mask);
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(node_of(flags).storage.data),
                        flags.size().value());
  const std::int64_t count = count_nonzero(flags).item<std::int64_t>();
  return from_writer({count}, i64, [&](void* data) {
    auto* positions = static_cast<std::int64_t*>(data);
    for (std::int64_t at = 0, found = 0; found < count && at < std::ssize(bytes);
         found += bytes[at++] != 0 ? 1 : 0) {
      positions[found] = at;
    }
  });
}

}  // namespace

Tensor Tensor::operator[](const Subscript& subscript) const { return index(*this, {subscript}); }

Tensor index(const Tensor& x, const Subscripts& subscripts) {
  // A mask over all of x picks from it as from a vector, with no division to find each axis's position.
  const auto* mask = subscripts.size() == 1 ? std::get_if<Tensor>(&subscripts.front().item) : nullptr;
  if (mask != nullptr && mask->dtype() == boolean && x.ndim() > 1 && mask->shape() == x.shape())
    return flatten(x)[flatten(*mask)];
  const Selection selection("index", x.shape(), subscripts);
  return selection.is_basic() ? selection.view(x)
                              : gathered("index", selection.view(x), selection.addressing);
}

Tensor update(const Tensor& x, const Subscripts& subscripts, const Tensor& value, Combine combine) {
  // Updates don't fuse with each other, so a loop of them runs one small program a step, and not a long one.
  if (node_of(x).is_update && !x.is_traced() && !is_tracing()) eval(x);
  // One value under a mask needs no positions, so it can be traced.
  const auto* mask = subscripts.size() == 1 ? std::get_if<Tensor>(&subscripts.front().item) : nullptr;
  if (mask != nullptr && mask->dtype() == boolean && mask->shape() == x.shape() && value.ndim() == 0) {
    return where(*mask, combined(x, cast("update", value, x.dtype()), combine), x).astype(x.dtype());
  }
  const Selection selection("update", x.shape(), subscripts);
  const Tensor old = selection.view(x);
  const Tensor values = fitted("update", value, x.dtype(), selection.shape());
  const Tensor part = selection.is_basic()
                          ? combined(old, values, combine)
                          : scattered("update", old, selection.addressing, values, combiner_of(combine));
  return updated(x, selection.region, reshaped(part, selection.region.lengths));
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  if (!axis) return take(flatten(x), indices, 0);
  return gathered("take", x,
                  Addressing::taking(x.shape(), indices, normalize_axis("take", *axis, x.ndim()), true));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  static constexpr OpName op = "take_along_axis";
  require_same_rank(op, x, indices);
  axis = normalize_axis(op, axis, x.ndim());
  const Shape shape = detail::broadcast_shapes(op, with_extent(x.shape(), axis, 1), indices.shape());
  return gathered(op, broadcasted(x, with_extent(shape, axis, x.shape(axis))),
                  Addressing::along(broadcasted(indices, shape), axis, true));
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& values, int axis, Combine combine) {
  require_same_rank("scatter", x, indices);
  axis = normalize_axis("scatter", axis, x.ndim());
  const Shape shape = with_extent(x.shape(), axis, indices.shape(axis));
  require_broadcastable("scatter", indices.shape(), shape);
  return scattered("scatter", x, Addressing::along(broadcasted(indices, shape), axis, true),
                   fitted("scatter", values, x.dtype(), shape), combiner_of(combine));
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& values, int axis) {
  return scatter(x, indices, values, axis, Combine::add);
}

std::vector<Tensor> nonzero(const Tensor& x) {
  require_concrete("nonzero", x);
  require_rank("nonzero", x, 1);
  std::vector<Tensor> positions(x.ndim());
  positions.front() = flat_positions(flatten(x.astype(boolean)));
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    positions[axis] = positions.front() % x.shape(axis);
    positions.front() = floor_divide(positions.front(), x.shape(axis));
  }
  return positions;
}

}  // namespace tenweld
