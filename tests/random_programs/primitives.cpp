// The generator's moves that add one primitive, with what it needs for operands.
#include <algorithm>

#include "tests/random_programs/generator.h"

namespace tenweld::proof {

NodeId Generator::elementwise(NodeId x) {
  // Math functions are half of the table, and are all alike to the compiler.
  const Op last = random_.one_in(3) ? Op::erfc : Op::exp;
  Op op = Op::cast;
  do {
    op = static_cast<Op>(random_.between(static_cast<int>(Op::select), static_cast<int>(last)));
  } while (!accepts(op, dtype(x)));
  std::vector<NodeId> operands{x};
  while (std::ssize(operands) < (op == Op::select ? 2 : info(op).arity)) {
    operands.push_back(random_.one_in(12) ? x : partner(dtype(x), shape(x)));
  }
  if (random_.one_in(3)) std::ranges::reverse(operands);
  if (op == Op::select) operands.insert(operands.begin(), partner(DType::boolean, shape(x)));
  const NodeId result = apply(op, operands);
  if (dtype(result) == dtype(x) || random_.one_in(3)) return result;
  return apply(Op::select, {result, x, partner(dtype(x), shape(x))});
}

NodeId Generator::arithmetic(NodeId x) {
  x = as_number(x);
  const Op op = random_.pick({Op::add, Op::add, Op::subtract, Op::multiply, Op::multiply, Op::maximum});
  return apply(op, {x, partner(dtype(x), shape(x))});
}

NodeId Generator::conversion(NodeId x) {
  const DType to = any_dtype();
  const bool may_bitcast =
      size_of(to) == size_of(dtype(x)) && to != DType::boolean && dtype(x) != DType::boolean;
  return cast(x, to, may_bitcast && random_.one_in(2) ? Op::bitcast : Op::cast);
}

NodeId Generator::broadcast(NodeId x) {
  x = insert_axis(x, random_.below(rank(x) + 1));
  Shape wider = shape(x);
  for (Index& along : wider) along = along == 1 ? extent() : along;
  return derive(Op::broadcast, {x}, wider);
}

// Triangles, bands, stripes and lengths.
NodeId Generator::index_predicate(const Shape& shape) {
  const auto component = [&] {
    const std::int64_t axis = random_.below(std::ssize(shape));
    Shape own(shape.size() - axis, 1);
    own.front() = shape[axis];
    return random_.one_in(3) ? iota(shape, axis) : iota(own, 0);
  };
  NodeId left = component();
  if (random_.one_in(2)) {
    const Op op = random_.pick(
        {Op::add, Op::add, Op::subtract, Op::multiply, Op::remainder, Op::floor_divide, Op::minimum});
    left = apply(op, {left, size(random_.between(-2, 5))});
  }
  NodeId right = random_.one_in(3) ? size(extent()) : component();
  if (random_.one_in(4)) {
    const DType narrow = any_dtype();
    left = cast(left, narrow);
    right = cast(right, narrow);
  }
  const Op comparison =
      random_.pick({Op::less, Op::less, Op::less_equal, Op::less_equal, Op::equal, Op::not_equal});
  const NodeId holds =
      random_.one_in(2) ? apply(comparison, {left, right}) : apply(comparison, {right, left});
  if (!random_.one_in(4)) return holds;
  const Op connective = random_.pick({Op::bit_and, Op::bit_or});
  return random_.one_in(3) ? apply(Op::bit_not, {holds}) : apply(connective, {holds, index_predicate(shape)});
}

NodeId Generator::masked(NodeId x) {
  const NodeId other = random_.one_in(2) ? number(dtype(x), 0) : partner(dtype(x), shape(x));
  const NodeId result = apply(Op::select, {index_predicate(shape(x)), x, other});
  return random_.one_in(3) ? reduced(result) : result;
}

// Joins neighbouring axes, then cuts the joined one where its size allows.
NodeId Generator::reshaped(NodeId x) {
  const Shape source = shape(x);
  const auto first = source.begin() + random_.below(rank(x));
  const auto end = first + 1 + random_.below(source.end() - first);
  const Index total = ir::product({first, end});
  const std::int64_t factor = random_.pick({2, 2, 3, 4, 8, 16});
  Shape middle{total};
  if (random_.one_in(4)) {
    middle.assign(std::reverse_iterator(end), std::reverse_iterator(first));
  } else if (largest(mod(total, factor)) == 0 && !random_.one_in(4)) {
    middle = {floor_div(total, factor), factor};
    if (random_.one_in(2)) std::ranges::reverse(middle);
  }
  if (random_.one_in(5)) middle.insert(middle.begin() + random_.below(2), 1);
  return reshape(x, joined(joined({source.begin(), first}, middle), {end, source.end()}));
}

NodeId Generator::permuted(NodeId x) {
  return random_.one_in(2) ? transpose(x) : permute(x, random_.permutation(rank(x)));
}

Generator::Stretch Generator::stretch_of(const Index& extent) {
  if (random_.one_in(4)) {
    // At an offset known only at the call.
    const std::int64_t length = std::min<std::int64_t>(smallest(extent), random_.pick({1, 1, 2, 9}));
    std::vector<std::int64_t> starts = values(extent - length);
    for (std::int64_t& start : starts) start = random_.between(0, start);
    const Index start = symbol_for(starts);
    return random_.one_in(4) ? Stretch{0, start + length} : Stretch{start, length};
  }
  const std::int64_t step = random_.pick({1, 1, 1, 1, 1, -1, -1, 2, 2, 3, -2, 9});
  const Index skipped = random_.one_in(6) ? floor_div(extent, 2)
                                          : std::min<std::int64_t>(random_.below(3), largest(extent) / 2);
  const Index span = extent - skipped - (largest(extent) > 4 ? random_.below(3) : 0);
  return {step > 0 ? skipped : extent - 1 - skipped, max(0, ceil_div(span, std::abs(step))), step};
}

NodeId Generator::sliced(NodeId x) {
  const std::int64_t axis = random_.below(rank(x));
  const auto [start, length, step] = stretch_of(shape(x)[axis]);
  const NodeId result = slice(x, axis, start, length, step);
  return random_.one_in(4) ? sliced(result) : result;
}

NodeId Generator::updated(NodeId x) {
  Shape lengths = shape(x);
  Shape written;
  Shape read;
  const std::int64_t surely_cut = random_.below(rank(x));
  for (std::int64_t axis = 0; axis < rank(x); ++axis) {
    const Index whole = lengths[axis];
    const Stretch part = axis == surely_cut || random_.one_in(4) ? stretch_of(whole) : Stretch{0, whole};
    lengths[axis] = part.length;
    written = joined(written, {part.start, part.step});
    read = joined(read, random_.pick<Shape>({{part.start, part.step}, {0, 1}, {whole - 1, -1}}));
  }
  // Values that come from x itself must be read before they are overwritten.
  NodeId values = random_.one_in(2) ? derive(Op::slice, {x}, lengths, read) : tensor(dtype(x), lengths);
  if (random_.one_in(3)) values = cast(arithmetic(values), dtype(x));
  return derive(Op::update, {x, values}, shape(x), written);
}

NodeId Generator::windowed(NodeId x) {
  const std::int64_t axis = random_.below(rank(x));
  const Index width = random_.one_in(4) ? max(extent(), 1) : random_.between(1, 3);
  const std::int64_t step = random_.pick({1, 1, 2, 3});
  x = window(x, axis, width, step, random_.pick({1, 1, 2}));
  return random_.one_in(3) ? x : reduce(combiner_for(x, Combiner::argmin), x, {rank(x) - 1});
}

NodeId Generator::padded(NodeId x) {
  Shape wider = shape(x);
  Shape before(wider.size());
  const auto amount = [&] { return random_.one_in(8) ? extent() : random_.below(3); };
  for (std::size_t axis = 0; axis < wider.size(); ++axis) {
    if (wider.size() > 1 && random_.one_in(2)) continue;
    before[axis] = amount();
    wider[axis] = before[axis] + wider[axis] + amount();
  }
  return derive(Op::pad, {x, random_.one_in(2) ? number(dtype(x), 0) : scalar(dtype(x))}, wider, before);
}

NodeId Generator::concatenated(NodeId x) {
  const std::int64_t axis = random_.below(rank(x));
  std::vector<NodeId> parts{x};
  for (int more = random_.pick({1, 1, 1, 1, 2, 2, 0, 9}); more > 0; --more) {
    Shape own = shape(x);
    if (random_.one_in(2)) own[axis] = extent();
    const NodeId part = random_.one_in(4) ? cast(arithmetic(x), dtype(x)) : tensor(dtype(x), own);
    parts.insert(parts.begin() + random_.below(std::ssize(parts) + 1), part);
  }
  return concat(parts, axis);
}

Combiner Generator::combiner_for(NodeId x, Combiner last) {
  const bool is_number = dtype(x) != DType::boolean;
  if (is_number && random_.one_in(2)) return Combiner::sum;
  return static_cast<Combiner>(
      random_.between(static_cast<int>(is_number ? Combiner::sum : Combiner::max), static_cast<int>(last)));
}

NodeId Generator::reduced(NodeId x) {
  const Combiner combiner = combiner_for(x, Combiner::argmin);
  Axes axes = random_.permutation(rank(x));
  axes.resize(finds_position(combiner) || random_.one_in(2) ? 1 : random_.between(1, rank(x)));
  std::ranges::sort(axes);
  const NodeId result = reduce(combiner, x, axes);
  if (!random_.one_in(5)) return result;
  // A sibling over the same axes.
  const NodeId sibling = reduce(combiner_for(x, Combiner::min), x, axes);
  return apply(Op::maximum, {sibling, cast(result, dtype(x))});
}

NodeId Generator::scanned(NodeId x) {
  const std::int64_t axis = random_.below(rank(x));
  return derive(Op::scan, {x}, shape(x), {axis}, combiner_for(x, Combiner::min));
}

NodeId Generator::sorted(NodeId x) { return derive(random_.pick({Op::sort, Op::argsort}), {x}, shape(x)); }

NodeId Generator::indices(const Shape& shape, const Index& extent, bool wraps) {
  const DType dtype = largest(extent) < 120 && random_.one_in(3) ? static_cast<DType>(random_.between(1, 8))
                                                                 : random_.pick({DType::i32, DType::i64});
  const Index low = wraps && is_signed(dtype) ? -extent : 0;
  switch (random_.below(12)) {
    case 0: return fresh_input(dtype, shape, {Filling::Kind::range, low - 1, extent + 1});
    case 1:
    case 2: return cast(apply(Op::remainder, {tensor(DType::i64, shape), size(extent)}), dtype);
    case 3: {
      const NodeId scores = tensor(usual_dtype_, joined(shape, {extent}));
      return reduce(Combiner::argmax, scores, {std::ssize(shape)});
    }
    case 4:
      if (shape.empty()) return size(floor_div(extent, 2));
      return apply(Op::minimum, {iota(shape, random_.below(std::ssize(shape))), size(extent - 1)});
    default: return fresh_input(dtype, shape, {Filling::Kind::range, low, extent});
  }
}

// Any set of axes is indexed, and the others are walked in any order.
NodeId Generator::indexed_access(NodeId x, bool writes) {
  const Shape source = shape(x);
  const std::int64_t surely_indexed = random_.below(rank(x));
  Shape walked;
  Shape attributes;
  for (std::int64_t axis = 0; axis < rank(x); ++axis) {
    const bool is_indexed = axis == surely_indexed || random_.one_in(5);
    attributes.emplace_back(is_indexed ? ir::indexed : std::ssize(walked));
    if (!is_indexed) walked.push_back(random_.one_in(8) ? ceil_div(source[axis], 2) : source[axis]);
    if (axis == surely_indexed && !random_.one_in(6)) walked.push_back(extent());
  }
  if (walked.size() > 1 && random_.one_in(5)) {
    std::ranges::reverse(walked);
    for (Index& axis : attributes) axis = axis == ir::indexed ? axis : std::ssize(walked) - 1 - axis;
  }
  const bool wraps = random_.one_in(2);
  std::vector<NodeId> operands{x};
  if (writes) operands.push_back(tensor(dtype(x), walked));
  for (std::int64_t axis = 0; axis < rank(x); ++axis) {
    if (attributes[axis] == ir::indexed) operands.push_back(indices(narrowed(walked), source[axis], wraps));
  }
  const Combiner combiner = writes && !random_.one_in(3) ? combiner_for(x, Combiner::min) : Combiner::replace;
  return derive(writes ? Op::scatter : Op::gather, operands, writes ? source : walked, attributes, combiner,
                wraps ? 1 : 0);
}

NodeId Generator::gathered(NodeId x) {
  if (random_.one_in(2)) return indexed_access(x, false);
  const std::int64_t axis = random_.one_in(2) ? 0 : random_.below(rank(x));
  const bool wraps = random_.one_in(2);
  return take(x, axis, indices({extent()}, shape(x)[axis], wraps), wraps);
}

NodeId Generator::scattered(NodeId x) { return indexed_access(x, true); }

}  // namespace tenweld::proof
