#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/indexing.h>
#include <tenweld/manipulation.h>
#include <tenweld/sorting.h>

#include <algorithm>

#include "api/ops/primitives.h"

namespace tenweld {

using namespace detail;

namespace {

// Descending order is the ascending order of the reversed axis, reversed, which keeps it stable.
Tensor ordered(Op primitive, const Tensor& x, int axis, bool descending) {
  const OpName op = ir::info(primitive).name;
  axis = normalize_axis(op, axis, x.ndim());
  const Tensor rows = swapaxes(descending ? flip(x, axis) : x, axis, -1);
  Tensor result = swapaxes(
      make_node(op, {primitive, primitive == Op::sort ? x.dtype() : i64, rows.shape()}, {rows}), axis, -1);
  if (!descending) return result;
  return primitive == Op::sort ? flip(result, axis) : (x.shape(axis) - 1) - flip(result, axis);
}

Tensor sorts_before(const Tensor& a, const Tensor& b) { return a < b || (isnan(b) && !isnan(a)); }

Tensor element_at(OpName op, const Tensor& vector, const Tensor& positions) {
  return gathered(op, vector, Addressing::taking(vector.shape(), positions, 0, false));
}

// Where each run of equal values starts in a sorted vector.
Tensor starts_run(const Tensor& sorted) {
  if (sorted.size() == 0) return sorted.astype(boolean);
  return padded_along(sorted[Slice{1, end}] != sorted[Slice{0, -1}], 0, 1, 0, true);
}

}  // namespace

Tensor sort(const Tensor& x, int axis, bool descending) { return ordered(Op::sort, x, axis, descending); }
Tensor argsort(const Tensor& x, int axis, bool descending) {
  return ordered(Op::argsort, x, axis, descending);
}

TopK top_k(const Tensor& x, const Dim& k, int axis, bool largest) {
  axis = normalize_axis("top_k", axis, x.ndim());
  static constexpr std::string_view rule = "got k = {} for axis {} of {}; it must be from 0 to that size";
  require_at_most(0, k, "top_k", rule, k, axis, x.shape());
  require_at_most(k, x.shape(axis), "top_k", rule, k, axis, x.shape());
  const Tensor indices =
      k == 1 && largest ? argmax(x, axis, true) : sliced_along(argsort(x, axis, largest), axis, 0, k);
  return {gathered("top_k", x, Addressing::along(indices, axis, false)), indices};
}

// A binary search, with one step for each bit of the length.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, Side side) {
  if (sorted.ndim() != 1)
    fail<ShapeError>("searchsorted", "got the shape {}; it searches a vector", sorted.shape());
  const Dim& length = sorted.shape(0);
  const std::int64_t longest = std::clamp<std::int64_t>(to_ir(length).interval().high, 0, ir::largest_extent);
  // A symbolic length may turn out to be 0, and the first element is read even then.
  const Tensor table = length.is_constant() ? sorted : padded_along(sorted, 0, 0, 1);
  Tensor passed = zeros(values.shape(), i64);
  for (auto step = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(longest)); step > 0; step /= 2) {
    const Tensor candidate = minimum(passed + step, length);
    const Tensor last = element_at("searchsorted", table, maximum(candidate - 1, 0));
    passed = where(side == Side::left ? sorts_before(last, values) : !sorts_before(values, last), candidate,
                   passed);
  }
  return passed;
}

Tensor isin(const Tensor& x, const Tensor& candidates) {
  if (candidates.ndim() == 0) return x == candidates;
  const Tensor sorted = sort(flatten(candidates));
  const Tensor position = searchsorted(sorted, x);
  return position < sorted.shape(0) && element_at("isin", padded_along(sorted, 0, 0, 1), position) == x;
}

Unique unique_all(const Tensor& x) {
  require_concrete("unique", x);
  const Tensor flat = flatten(x);
  const Tensor order = argsort(flat);
  const Tensor sorted = element_at("unique", flat, order);
  eval({order, sorted});
  const Tensor is_first = starts_run(sorted);
  const Tensor starts = nonzero(is_first).front();
  return {element_at("unique", sorted, starts), element_at("unique", order, starts),
          reshaped(scatter(zeros_like(order), order, cumulative_sum(is_first) - 1), x.shape()),
          diff(starts, 0, 1, {}, flat.size())};
}

Tensor unique_values(const Tensor& x) {
  require_concrete("unique", x);
  const Tensor sorted = sort(flatten(x));
  eval(sorted);
  return sorted[starts_run(sorted)];
}

}  // namespace tenweld
