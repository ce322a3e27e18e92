// The generator's moves that spell out what users write, since the passes look for these shapes.
#include <cmath>

#include "tests/random_programs/generator.h"

namespace tenweld::proof {

NodeId Generator::multiplied(NodeId x) {
  x = as_number(x);
  if (random_.one_in(5)) return random_.one_in(2) ? matmul(x, transpose(x)) : matmul(transpose(x), x);
  const Shape source = shape(x);
  const Shape batch = random_.one_in(2) ? Shape{} : narrowed({source.begin(), source.end() - 2});
  const bool on_the_left = !random_.one_in(4);
  const Shape matrix = on_the_left ? Shape{source.back(), extent()} : Shape{extent(), source.end()[-2]};
  NodeId other = tensor(dtype(x), joined(batch, matrix));
  if (size_of(dtype(x)) <= 2 && !random_.one_in(4)) {
    const DType wide = is_float(dtype(x)) ? DType::f32 : DType::i32;
    x = cast(x, wide);
    other = cast(other, wide);
  }
  const NodeId result = on_the_left ? matmul(x, other) : matmul(other, x);
  if (random_.one_in(6))
    return apply(Op::select, {index_predicate(shape(result)), result, number(dtype(x), 1)});
  return random_.one_in(3) ? arithmetic(result) : result;
}

// Distances, nearest points, forces and min-plus products.
NodeId Generator::all_pairs(NodeId x) {
  x = as_number(x);
  const std::int64_t inner = rank(x);
  const NodeId others = random_.one_in(3) ? x : tensor(dtype(x), {extent(), shape(x).back()});
  const NodeId gaps = apply(Op::subtract, {insert_axis(x, inner - 1), insert_axis(others, rank(others) - 2)});
  if (random_.one_in(4)) return reduce(random_.pick({Combiner::min, Combiner::max}), gaps, {inner});
  const NodeId squares = apply(Op::multiply, {gaps, gaps});
  const NodeId distances = reduce(Combiner::sum, squares, {inner});
  if (random_.one_in(3)) return distances;
  if (random_.one_in(2))
    return reduce(random_.pick({Combiner::argmin, Combiner::min}), distances, {inner - 1});
  NodeId weights = apply(Op::add, {insert_axis(distances, inner), number(dtype(x), 1)});
  if (is_float(dtype(x)))
    weights = apply(Op::pow, {weights, number(dtype(x), random_.pick({-1.5, -1.0, 0.5, 2.0, -3.0}))});
  return reduce(Combiner::sum, apply(Op::multiply, {gaps, weights}), {inner - 1});
}

// An integer sum over each block, inside a scaled float sum over the blocks.
NodeId Generator::quantised_product(NodeId x) {
  const Index block = shape(x).back();
  const Shape rows{extent(), rank(x) > 1 ? shape(x).end()[-2] : extent()};
  NodeId weights = tensor(random_.pick({DType::i8, DType::u8}), joined(rows, {block}));
  if (block.is_constant() && block.constant() % 2 == 0 && random_.one_in(2)) {
    // Two to a byte.
    const NodeId bytes = tensor(DType::u8, joined(rows, {1, block.constant() / 2}));
    const NodeId shifts = cast(apply(Op::multiply, {iota({2, 1}, 0), size(4)}), DType::u8);
    weights = reshape(apply(Op::bit_and, {apply(Op::shift_right, {bytes, shifts}), number(DType::u8, 15)}),
                      shape(weights));
  }
  weights = cast(weights, DType::i32);
  const NodeId levels = cast(cast(rank(x) > 1 ? insert_axis(x, rank(x) - 2) : x, DType::i8), DType::i32);
  const NodeId products = apply(Op::multiply, {levels, weights});
  const NodeId blocks = cast(reduce(Combiner::sum, products, {rank(products) - 1}), DType::f32);
  const NodeId scaled = apply(Op::multiply, {blocks, cast(tensor(DType::f16, rows), DType::f32)});
  return reduce(Combiner::sum, scaled, {rank(scaled) - 1});
}

NodeId Generator::normalised(NodeId x) {
  const std::int64_t axis = random_.one_in(3) ? random_.below(rank(x)) : rank(x) - 1;
  if (random_.one_in(3)) return softmax(as_float(x), axis);
  if (random_.one_in(2)) {
    // Exact in every dtype.
    x = as_number(x);
    const NodeId centred = apply(Op::subtract, {x, reduce_keeping(combiner_for(x, Combiner::min), x, axis)});
    return random_.one_in(2)
               ? centred
               : apply(Op::add, {centred, reduce_keeping(combiner_for(x, Combiner::min), centred, axis)});
  }
  x = as_float(x);
  const NodeId count = cast(size(shape(x)[axis]), dtype(x));
  const auto mean = [&](NodeId terms) {
    return apply(Op::divide, {reduce_keeping(Combiner::sum, terms, axis), count});
  };
  if (random_.one_in(2)) x = apply(Op::subtract, {x, mean(x)});
  const NodeId variance = apply(Op::add, {mean(apply(Op::multiply, {x, x})), number(dtype(x), 0.125)});
  return arithmetic(apply(Op::divide, {x, apply(Op::sqrt, {variance})}));
}

NodeId Generator::attention(NodeId x) {
  x = as_float(x);
  const Shape source = shape(x);
  const Index queries = source.end()[-2];
  const Index length = random_.one_in(2) ? queries : extent();
  const Shape heads = joined(narrowed({source.begin(), source.end() - 2}), {length});
  const NodeId keys = tensor(dtype(x), joined(heads, {source.back()}));
  const NodeId values = tensor(dtype(x), joined(heads, {extent()}));
  NodeId scores = apply(Op::multiply, {matmul(x, transpose(keys)), number(dtype(x), 0.125)});
  if (!random_.one_in(3)) {
    const NodeId last_seen = apply(Op::add, {iota({queries, 1}, 0), size(max(length - queries, 0))});
    const NodeId causal = apply(Op::less_equal, {iota({length}, 0), last_seen});
    const NodeId visible = random_.one_in(4) ? index_predicate({queries, length}) : causal;
    scores = apply(Op::select, {visible, scores, number(dtype(x), -INFINITY)});
  }
  return matmul(random_.one_in(4) ? scores : softmax(scores, rank(scores) - 1), values);
}

// Over the last one or two axes, with channels before them.
NodeId Generator::convolved(NodeId x) {
  x = as_number(x);
  const std::int64_t spatial = rank(x) > 2 ? random_.between(1, 2) : 1;
  const std::int64_t channel = rank(x) - spatial - 1;
  Shape filter{shape(x)[channel]};
  Axes taps;
  for (std::int64_t axis = channel + 1; axis <= channel + spatial; ++axis) {
    if (!random_.one_in(3))
      x = pad(x, axis, random_.between(0, 2), random_.between(0, 1), number(dtype(x), 0));
  }
  for (std::int64_t axis = channel + 1; axis <= channel + spatial; ++axis) {
    const std::int64_t width = random_.between(1, 3);
    x = window(x, axis, width, random_.pick({1, 1, 2}));
    filter.insert(filter.begin() + 1, 1);
    filter.emplace_back(width);
    taps.push_back(rank(x) - 1);
  }
  const bool depthwise = random_.one_in(4);
  if (!depthwise) {
    x = insert_axis(x, channel);
    filter.insert(filter.begin(), extent());
    taps.insert(taps.begin(), channel);
    for (std::int64_t& axis : taps) ++axis;
  }
  NodeId result = reduce(Combiner::sum, apply(Op::multiply, {x, tensor(dtype(x), filter)}), taps);
  if (random_.one_in(2)) result = apply(Op::maximum, {result, number(dtype(x), 0)});
  return random_.one_in(3) ? convolved(result) : result;
}

NodeId Generator::stencil(NodeId x) {
  x = as_number(x);
  for (std::int64_t rounds = random_.between(1, 3); rounds > 0; --rounds) {
    const std::int64_t axis = random_.below(rank(x));
    const std::int64_t shift = random_.between(1, 2);
    if (random_.one_in(3)) x = pad(x, axis, shift, 0, number(dtype(x), 0));
    const Index length = max(shape(x)[axis] - shift, 0);
    x = apply(Op::subtract, {slice(x, axis, shift, length), slice(x, axis, 0, length)});
  }
  return x;
}

// Ids out of range select nothing.
NodeId Generator::one_hot_sum(NodeId x) {
  x = as_number(x);
  const std::int64_t axis = random_.below(rank(x));
  const Index choices = shape(x)[axis];
  const DType id_dtype = random_.one_in(3) ? any_dtype() : DType::i64;
  const NodeId ids =
      fresh_input(id_dtype, joined({extent()}, Shape(rank(x), 1)), {Filling::Kind::range, -2, choices + 2});
  const NodeId positions = cast(iota(joined({choices}, Shape(rank(x) - axis - 1, 1)), 0), id_dtype);
  const NodeId other = random_.one_in(6) ? scalar(dtype(x)) : number(dtype(x), 0);
  const NodeId chosen = apply(Op::select, {apply(Op::equal, {positions, ids}), x, other});
  return reduce(random_.one_in(6) ? Combiner::max : Combiner::sum, chosen, {axis + 1});
}

// The value becomes indices into another, as in a binary search.
NodeId Generator::looked_up(NodeId x) {
  if (random_.one_in(4)) {
    const NodeId bytes = fresh_input(DType::u8, shape(x), {Filling::Kind::range, 0, 256});
    return take(tensor(dtype(x), {256}), 0, random_.one_in(2) ? bytes : cast(bytes, DType::i64));
  }
  const NodeId table = random_.one_in(2) ? with_rank(random_.pick(results_), 1)
                                         : pieced_together(usual_dtype_, {extent() + 1});
  const std::int64_t axis = random_.below(rank(table));
  const NodeId positive = apply(Op::maximum, {cast(x, DType::i64), size(0)});
  return take(table, axis, apply(Op::minimum, {positive, size(shape(table)[axis] - 1)}));
}

// A diagonal, or a band beside it: where a row is read depends on which row it is.
NodeId Generator::banded(NodeId x) {
  const Shape source = shape(x);
  const std::int64_t rows = random_.below(rank(x) - 1);
  const Shape result = joined({source.begin(), source.end() - 1}, {random_.pick({1, 1, 3, 20})});
  const NodeId wanted = apply(Op::add, {iota(result, rows), iota(result, rank(x) - 1)});
  const NodeId last = size(max(source.back() - 1, 0));
  Shape walkers;
  for (std::int64_t axis = 0; axis + 1 < rank(x); ++axis) walkers.emplace_back(axis);
  return derive(Op::gather, {x, apply(Op::minimum, {wanted, last})}, result, joined(walkers, {ir::indexed}));
}

// The value meets an earlier one, as in a residual connection. Axes that differ are reduced away.
NodeId Generator::rejoined(NodeId x) {
  x = as_number(x);
  NodeId earlier = cast(random_.pick(results_), dtype(x));
  if (rank(earlier) > 1 && random_.one_in(3)) earlier = transpose(earlier);
  for (std::int64_t from_end = 1; from_end <= std::min(rank(x), rank(earlier)); ++from_end) {
    const Index own = shape(x).end()[-from_end];
    if (own == 1 || own == shape(earlier).end()[-from_end]) continue;
    earlier = reduce_keeping(combiner_for(x, Combiner::min), earlier, rank(earlier) - from_end);
  }
  return apply(Op::subtract, {x, earlier});
}

}  // namespace tenweld::proof
