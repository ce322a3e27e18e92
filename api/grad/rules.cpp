// Throughout, g is the cotangent of the result y, and x is the first operand.
#include "api/grad/rules.h"

#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/manipulation.h>
#include <tenweld/reduction.h>
#include <tenweld/sorting.h>

#include <algorithm>
#include <numbers>

#include "api/ops/primitives.h"
#include "ir/invariant.h"

namespace tenweld::detail {
namespace {

constexpr OpName op = "grad";

Tensor unary_gradient(Op primitive, const Tensor& g, const Tensor& x, const Tensor& y) {
  constexpr double erf_scale = 2 * std::numbers::inv_sqrtpi;
  switch (primitive) {
    case Op::cast: return g.astype(x.dtype());
    case Op::negate: return -g;
    case Op::abs: return g * sign(x);
    case Op::sqrt: return g / (2 * y);
    case Op::exp: return g * y;
    case Op::expm1: return g * (y + 1);
    case Op::log: return g / x;
    case Op::log1p: return g / (x + 1);
    case Op::log2: return g / (x * std::numbers::ln2);
    case Op::log10: return g / (x * std::numbers::ln10);
    case Op::sin: return g * cos(x);
    case Op::cos: return -g * sin(x);
    case Op::tan: return g * (1 + square(y));
    case Op::asin: return g / sqrt((1 - x) * (1 + x));
    case Op::acos: return -g / sqrt((1 - x) * (1 + x));
    case Op::atan: return g / (1 + square(x));
    case Op::sinh: return g * cosh(x);
    case Op::cosh: return g * sinh(x);
    case Op::tanh: return g * ((1 - y) * (1 + y));
    case Op::asinh: return g / hypot(x, 1);
    case Op::acosh: return g / (sqrt(x - 1) * sqrt(x + 1));
    case Op::atanh: return g / ((1 - x) * (1 + x));
    case Op::erf: return g * (erf_scale * exp(-square(x)));
    case Op::erfc: return g * (-erf_scale * exp(-square(x)));
    case Op::bitcast:
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::round: return {};
    default: ir::broken("a unary op has no gradient rule");
  }
}

Tensor binary_gradient(Op primitive, const Tensor& g, const Tensor& a, const Tensor& b, const Tensor& y,
                       bool first) {
  const Tensor& own = first ? a : b;
  const Tensor& other = first ? b : a;
  switch (primitive) {
    case Op::add: return g;
    case Op::subtract: return first ? g : -g;
    case Op::multiply: return g * other;
    case Op::divide: return first ? g / b : -g * (y / b);
    case Op::floor_divide: return {};
    case Op::remainder: return first ? g : -g * floor_divide(a, b);
    case Op::maximum:
    case Op::minimum: return where(own == y, where(other == y, g * 0.5, g), 0);
    case Op::pow:
      return first ? g * (b * pow(a, where(b == 0, 1, b) - 1)) : g * (y * log(where(a == 0, 1, a)));
    case Op::hypot: return g * (own / where(y == 0, 1, y));
    case Op::atan2: {
      const Tensor length = hypot(a, b);
      return g * ((first ? b : -a) / length / length);
    }
    default: ir::broken("a binary op has no gradient rule");
  }
}

class StructuralRule {
 public:
  StructuralRule(const Tape::Entry& entry, const Tensor& cotangent, int input)
      : node_(node_of(entry.result)),
        operands_(entry.inputs),
        x_(entry.inputs.front()),
        y_(entry.result),
        g_(cotangent),
        input_(input) {}

  [[nodiscard]] Tensor gradient() const {
    switch (node_.op) {
      case Op::reshape: return reshaped(g_, x_.shape());
      case Op::permute: return moveaxis(g_, axis_range(0, g_.ndim()), axes());
      case Op::broadcast: return g_;
      case Op::slice: return of_slice();
      case Op::window: return of_window();
      case Op::pad: return of_pad();
      case Op::concat: return of_concat();
      case Op::reduce: return of_reduce();
      case Op::scan: return of_scan();
      case Op::gather: return added_at(addressing(y_.shape(), 1), g_);
      case Op::scatter: return of_scatter();
      case Op::update: {
        const Region region(node_.attributes, operands_[1].shape());
        return input_ == 0 ? updated(g_, region, 0) : sliced(g_, region);
      }
      case Op::sort: return added_at(Addressing::along(argsort(x_), x_.ndim() - 1, false), g_);
      default: ir::broken("an op has no gradient rule");
    }
  }

 private:
  [[nodiscard]] std::vector<int> axes() const {
    const Sizes attributes = to_sizes(node_.attributes);
    return {attributes.begin(), attributes.end()};
  }

  [[nodiscard]] Addressing addressing(const Shape& walked, int first_index) const {
    return {walked, node_.attributes, {operands_.begin() + first_index, operands_.end()}, node_.bits != 0};
  }

  [[nodiscard]] Tensor added_at(const Addressing& where, const Tensor& values) const {
    return scattered(op, zeros_like(x_), where, values, Combiner::sum);
  }

  // A pad fuses with its neighbours, and an update doesn't.
  [[nodiscard]] Tensor of_slice() const {
    Shape starts;
    for (std::size_t at = 0; at < node_.attributes.size(); at += 2) {
      const Dim& start = node_.attributes[at];
      const bool fits =
          always_at_most(0, start) && always_at_most(start + y_.shape()[at / 2], x_.shape()[at / 2]);
      if (node_.attributes[at + 1] != 1 || !fits)
        return updated(zeros_like(x_), {node_.attributes, y_.shape()}, g_);
      starts.push_back(start);
    }
    return padded(g_, starts, x_.shape(), 0);
  }

  // Each element of x sums its place in every window that covers it.
  [[nodiscard]] Tensor of_window() const {
    constexpr std::int64_t most_shifts = 8;
    const auto axis = static_cast<int>(node_.attributes[0].value());
    const std::int64_t step = node_.attributes[1].value();
    const std::int64_t dilation = node_.attributes[2].value();
    const Dim& count = y_.shape(axis);
    const Dim& size = y_.shape(-1);
    const Tensor by_window = moveaxis(g_, -1, axis + 1);
    if (size == step && dilation == 1) {
      return padded_along(flatten(by_window, axis, axis + 1), axis, 0, x_.shape(axis) - count * size);
    }
    if (!always_at_most(size, most_shifts) || !size.is_constant()) {
      const Tensor positions = iota({count, 1}, 0) * step + iota({size}, 0) * dilation;
      return added_at(Addressing::taking(x_.shape(), positions, axis, false), by_window);
    }
    const Dim covered = (count - 1) * step + 1;
    Tensor total;
    Dim start = 0;
    for (const Tensor& part : unstack(g_, -1)) {
      const Tensor spaced = sliced_along(spread(part, axis, step), axis, 0, covered);
      const Tensor shifted = padded_along(spaced, axis, start, x_.shape(axis) - covered - start);
      total = total.has_value() ? total + shifted : shifted;
      start = start + dilation;
    }
    return total;
  }

  [[nodiscard]] Tensor of_pad() const {
    Region inside(y_.shape());
    for (int axis = 0; axis < x_.ndim(); ++axis) inside.set(axis, node_.attributes[axis], x_.shape(axis));
    return input_ == 0 ? sliced(g_, inside) : updated(g_, inside, 0);
  }

  [[nodiscard]] Tensor of_concat() const {
    const int axis = axes().front();
    Dim start = 0;
    for (int earlier = 0; earlier < input_; ++earlier) start = start + operands_[earlier].shape(axis);
    return sliced_along(g_, axis, start, operands_[input_].shape(axis));
  }

  [[nodiscard]] Tensor of_reduce() const {
    const std::vector<int> dropped = axes();
    Tensor g = expand_dims(g_, dropped);
    if (node_.combiner == Combiner::sum) return g;
    if (node_.combiner == Combiner::product) return g * product_of_others(dropped);
    const Tensor wins = x_ == expand_dims(y_, dropped);
    return where(wins, g / sum(wins, dropped, true, x_.dtype()), 0);
  }

  // Without dividing, so that it holds where x is 0.
  [[nodiscard]] Tensor product_of_others(const std::vector<int>& dropped) const {
    const std::vector<int> last = axis_range(x_.ndim() - static_cast<int>(dropped.size()), x_.ndim());
    const Tensor moved = moveaxis(x_, dropped, last);
    const Tensor rows = flatten(moved, last.front());
    const auto of_earlier = [&](const Tensor& values) {
      return sliced_along(cumulative_prod(values, -1, true), last.front(), 0, rows.shape(-1));
    };
    return moveaxis(reshaped(of_earlier(rows) * flip(of_earlier(flip(rows, -1)), -1), moved.shape()), last,
                    dropped);
  }

  [[nodiscard]] Tensor of_scan() const {
    const int axis = axes().front();
    const auto sum_from_here = [&](const Tensor& values) {
      return flip(cumulative_sum(flip(values, axis), axis), axis);
    };
    if (node_.combiner == Combiner::sum) return sum_from_here(g_);
    if (node_.combiner == Combiner::product) {
      const Tensor is_zero = x_ == 0;
      const Tensor is_first_zero = is_zero && cumulative_sum(is_zero, axis) == 1;
      const Tensor at_first_zero = sum_from_here(g_ * cumulative_prod(where(is_first_zero, 1, x_), axis));
      return where(is_first_zero, at_first_zero, sum_from_here(g_ * y_) / where(is_zero, 1, x_));
    }
    const Tensor winner = cumulative_max(where(x_ == y_, iota(x_.shape(), axis), 0), axis);
    return added_at(Addressing::along(winner, axis, false), g_);
  }

  [[nodiscard]] Tensor of_scatter() const {
    const Tensor& values = operands_[1];
    const Addressing targets = addressing(values.shape(), 2);
    const auto read = [&](const Tensor& source) { return gathered(op, source, targets); };
    const auto write = [&](const Tensor& into, const Tensor& written) {
      return scattered(op, into, targets, written, node_.combiner);
    };
    switch (node_.combiner) {
      case Combiner::sum: return input_ == 0 ? g_ : read(g_);
      case Combiner::replace: {
        if (input_ == 0) return write(g_, 0);
        const Tensor number = reshaped(iota({values.size()}, 0), values.shape());
        return where(read(write(zeros_like(x_, i64), number)) == number, read(g_), 0);
      }
      case Combiner::product: {
        if (input_ == 0) return write(g_, values);
        const Tensor is_zero = (values == 0).astype(x_.dtype());
        const Tensor nonzero = values + is_zero;
        return where(read(added_at(targets, is_zero)) == is_zero, read(g_ * write(x_, nonzero)) / nonzero, 0);
      }
      default: {
        const Tensor value_wins = values == read(y_);
        const Tensor share = g_ / (added_at(targets, value_wins) + (x_ == y_));
        return input_ == 0 ? where(x_ == y_, share, 0) : where(value_wins, read(share), 0);
      }
    }
  }

  const Node& node_;
  const std::vector<Tensor>& operands_;
  const Tensor& x_;
  const Tensor& y_;
  const Tensor& g_;
  int input_;
};

}  // namespace

Tensor primitive_gradient(const Tape::Entry& entry, const Tensor& cotangent, int input) {
  const Op primitive = node_of(entry.result).op;
  const std::vector<Tensor>& operands = entry.inputs;
  if (!ir::is_elementwise(primitive)) return StructuralRule(entry, cotangent, input).gradient();
  if (primitive == Op::select)
    return input == 1 ? where(operands[0], cotangent, 0) : where(operands[0], 0, cotangent);
  if (primitive == Op::fma) return input == 2 ? cotangent : cotangent * operands[1 - input];
  if (operands.size() == 1) return unary_gradient(primitive, cotangent, operands[0], entry.result);
  return binary_gradient(primitive, cotangent, operands[0], operands[1], entry.result, input == 0);
}

}  // namespace tenweld::detail
