#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/manipulation.h>

#include <cmath>

#include "api/ops/primitives.h"

namespace tenweld {

using namespace detail;

namespace {

// For each element of a matrix, the row in which the k-th diagonal crosses its column, and its own row.
std::pair<Tensor, Tensor> diagonal_and_row(const Dim& rows, const Dim& columns, const Dim& k) {
  const Tensor column = iota({1, columns}, 1);
  return {k == 0 ? column : column - k, iota({rows, 1}, 0)};
}

}  // namespace

Tensor full(const Shape& shape, const Tensor& value, std::optional<DType> dtype) {
  check_shape("full", shape);
  require_broadcastable("full", value.shape(), shape);
  const Tensor fill = cast("full", value, dtype.value_or(value.dtype()));
  const Node& node = node_of(fill);
  if (node.op == Op::literal && plain_value(value))
    return make_literal({to_ir(node.dtype), node.bits}, shape);
  return make_node("full", {Op::broadcast, node.dtype, shape}, {fill});
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }
Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }
Tensor empty(const Shape& shape, DType dtype) { return zeros(shape, dtype); }

Tensor full_like(const Tensor& x, const Tensor& value, std::optional<DType> dtype) {
  return full(x.shape(), value, dtype.value_or(x.dtype()));
}
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) { return full_like(x, 0, dtype); }
Tensor ones_like(const Tensor& x, std::optional<DType> dtype) { return full_like(x, 1, dtype); }
Tensor empty_like(const Tensor& x, std::optional<DType> dtype) { return zeros_like(x, dtype); }

Tensor arange(const Dim& stop, DType dtype) { return arange(0, stop, 1, dtype); }

Tensor arange(const Dim& start, const Dim& stop, std::int64_t step, DType dtype) {
  if (step == 0) fail<ValueError>("arange", "the step must not be 0");
  const Dim count = step > 0 ? ceil_div(stop - start, step) : ceil_div(start - stop, -Dim(step));
  Tensor values = iota({maximum(count, Dim(0))}, 0);
  if (step != 1) values *= step;
  if (start != 0) values += start;
  return values.astype(dtype);
}

Tensor float_arange(double start, double stop, double step, DType dtype) {
  const double count = std::ceil((stop - start) / step);
  if (step == 0 || !(count <= ir::largest_extent)) {
    fail<ValueError>("arange", "from {} to {} in steps of {} is not a length of at most {}", start, stop,
                     step, ir::largest_extent);
  }
  // A step that dwarfs the range still takes the start.
  const bool has_start = step > 0 ? start < stop : start > stop;
  if (count <= 1) return full({has_start ? 1 : 0}, start, dtype);
  return (arange(static_cast<std::int64_t>(count), f64) * step + start).astype(dtype);
}

Tensor linspace(double start, double stop, const Dim& count, bool endpoint, DType dtype) {
  check_shape("linspace", {count});
  const Dim intervals = maximum(endpoint ? count - 1 : count, Dim(1));
  const Tensor position = iota({count}, 0);
  const Tensor values =
      where(position == intervals, stop, position.astype(f64) * ((stop - start) / Tensor(intervals)) + start);
  return (is_integer(dtype) ? floor(values) : values).astype(dtype);
}

Tensor eye(const Dim& rows, const std::optional<Dim>& columns, const Dim& k, DType dtype) {
  check_shape("eye", {rows, columns.value_or(rows)});
  const auto [diagonal, row] = diagonal_and_row(rows, columns.value_or(rows), k);
  return (diagonal == row).astype(dtype);
}

Tensor tril(const Tensor& x, const Dim& k) {
  require_rank("tril", x, 2);
  const auto [diagonal, row] = diagonal_and_row(x.shape(-2), x.shape(-1), k);
  return where(diagonal <= row, x, false);
}

Tensor triu(const Tensor& x, const Dim& k) {
  require_rank("triu", x, 2);
  const auto [diagonal, row] = diagonal_and_row(x.shape(-2), x.shape(-1), k);
  return where(diagonal >= row, x, false);
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, std::string_view indexing) {
  if (indexing != "xy" && indexing != "ij") {
    fail<ValueError>("meshgrid", R"(got the indexing "{}"; it is "xy" or "ij")", indexing);
  }
  const auto rank = static_cast<int>(vectors.size());
  std::vector<Tensor> grids;
  for (int at = 0; at < rank; ++at) {
    const int axis = indexing == "xy" && rank >= 2 && at < 2 ? 1 - at : at;
    grids.push_back(reshaped(vectors[at], with_extent(Shape(rank, 1), axis, vectors[at].size())));
  }
  return broadcast_arrays(grids);
}

}  // namespace tenweld
