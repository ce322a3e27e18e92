#include "tests/random_programs/generator.h"

#include <algorithm>
#include <array>

#include "tests/random_programs/memory.h"

namespace tenweld::proof {

using FillingKind = Filling::Kind;

Program random_program(std::uint64_t seed) { return Generator(seed).finish(); }

Generator::Generator(std::uint64_t seed)
    : random_(seed),
      usual_dtype_(random_.one_in(2) ? DType::f32 : static_cast<DType>(random_.below(ir::dtype_count))),
      usual_kind_(random_.pick({FillingKind::small, FillingKind::small, FillingKind::small,
                                FillingKind::ordinary, FillingKind::special})) {
  program.seed = seed;
}

Program Generator::finish() {
  choose_settings();
  choose_extents();
  // Faults hide where a few features meet again and again, which an even mix seldom gives.
  for (int count = random_.pick({0, 2, 3}); count > 0; --count) favourites_.push_back(any_move());
  const Shape first = any_shape();
  results_.push_back(fresh_input(usual_dtype_, first, {usual_kind_}));
  for (int moves = random_.pick({1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 9}); moves > 0; --moves) make_move();
  choose_outputs();
  return program;
}

void Generator::choose_settings() {
  ir::Target& target = program.settings.target;
  target = random_.pick(runnable_targets());
  if (random_.one_in(2)) target = with_tiny_caches(target);
  const auto passes = compiler::pass_names();
  for (int off = random_.pick({0, 0, 0, 0, 0, 0, 1, 1, 1, 4}); off > 0; --off) {
    program.settings.disabled.emplace(passes[random_.below(std::ssize(passes))]);
  }
  program.threads = random_.one_in(8) ? 3 : 1;
  program.optimise_c = random_.one_in(8);
}

void Generator::choose_extents() {
  const bool symbolic = random_.one_in(3);
  program.calls.resize(symbolic ? 3 : 1);
  const std::int64_t scale = random_.below(16);
  most_elements_ = scale < 13 ? 20'000 : 400'000;
  const auto draw_size = [&](int place) -> std::int64_t {
    if (random_.one_in(symbolic ? 12 : 40)) return 0;
    if (scale == 15 && place == 0) return random_.between(1000, random_.pick({5000, 70'000}));
    if (scale >= 13 && place < 2) return random_.between(40, random_.pick({100, 600}));
    if (scale < 3 || random_.one_in(3)) return random_.between(1, 7);
    const std::int64_t width = random_.pick({4, 8, 8, 12, 16, 16, 24, 32, 48, 64});
    return width + random_.pick({-1, 0, 0, 1, 3});
  };
  for (int place = 0; place < 4; ++place) {
    std::vector<std::int64_t> sizes(program.calls.size());
    for (std::int64_t& size : sizes) size = draw_size(place);
    extents_.push_back(symbolic && random_.one_in(2) ? symbol_for(sizes) : sizes.front());
  }
}

const Generator::Move& Generator::any_move() {
  using G = Generator;
  // clang-format off
  static const std::vector<Move> moves{
      {&G::elementwise, 6, 0}, {&G::arithmetic, 6, 0},   {&G::conversion, 2, 0}, {&G::broadcast, 2, 0},
      {&G::masked, 3, 1},      {&G::reshaped, 4, 1},     {&G::permuted, 4, 2},   {&G::sliced, 4, 1},
      {&G::windowed, 1, 1},    {&G::padded, 3, 1},       {&G::reduced, 7, 1},    {&G::scanned, 2, 1},
      {&G::sorted, 1, 1},      {&G::concatenated, 3, 1}, {&G::gathered, 3, 1},   {&G::looked_up, 3, 0},
      {&G::scattered, 2, 1},   {&G::updated, 3, 1},      {&G::multiplied, 6, 2}, {&G::all_pairs, 2, 2},
      {&G::normalised, 4, 1},  {&G::attention, 2, 2},    {&G::convolved, 2, 2},  {&G::stencil, 2, 1},
      {&G::one_hot_sum, 1, 1}, {&G::rejoined, 3, 0},     {&G::banded, 2, 2},
      {&G::quantised_product, 2, 1}};
  // clang-format on
  constexpr int heaviest = 7;
  while (true) {
    const Move& move = random_.pick(moves);
    if (random_.below(heaviest) < move.weight) return move;
  }
}

void Generator::make_move() {
  const Program before = program;
  for (int attempt = 0; attempt < 8; ++attempt) {
    const Move move = favourites_.empty() || random_.one_in(4) ? any_move() : random_.pick(favourites_);
    const NodeId x = random_.one_in(4) ? random_.pick(results_) : results_.back();
    const NodeId result = (this->*move.make)(with_rank(x, move.least_rank));
    const auto& nodes = program.graph.nodes();
    const bool fits =
        std::all_of(nodes.begin() + std::ssize(before.graph.nodes()), nodes.end(), [&](const ir::Node& node) {
          double count = 1;
          for (const Index& extent : node.shape)
            count *= static_cast<double>(std::max<std::int64_t>(largest(extent), 1));
          return node.shape.size() <= 7 && count <= static_cast<double>(most_elements_);
        });
    if (fits) return results_.push_back(result);
    program = before;
  }
}

void Generator::choose_outputs() {
  ir::Graph& graph = program.graph;
  std::vector<bool> used(graph.nodes().size());
  for (const ir::Node& node : graph.nodes()) {
    for (const NodeId operand : node.operands) used[operand] = true;
  }
  graph.outputs = {results_.back()};
  results_.pop_back();
  for (const NodeId result : results_) {
    if (used[result] ? random_.one_in(12) : !random_.one_in(6)) graph.outputs.push_back(result);
  }
  if (random_.one_in(10)) graph.outputs.push_back(static_cast<NodeId>(random_.below(std::ssize(used))));

  for (int slot = 0; slot < std::ssize(graph.outputs); ++slot) {
    const ir::Node& output = graph[graph.outputs[slot]];
    for (const ir::Node& node : graph.nodes()) {
      if (node.op != Op::input || node.dtype != output.dtype || node.shape != output.shape) continue;
      ir::Input& input = graph.inputs[node.bits];
      if (input.constant || input.donated_to >= 0 || !node.attributes.empty() || random_.one_in(3)) continue;
      input.donated_to = slot;
      break;
    }
  }
}

std::int64_t Generator::smallest(const Index& index) const { return std::ranges::min(values(index)); }
std::int64_t Generator::largest(const Index& index) const { return std::ranges::max(values(index)); }

Index Generator::symbol_for(const std::vector<std::int64_t>& values) {
  ir::Interval interval{0, ir::largest_extent};
  if (random_.one_in(4)) interval.low = std::ranges::min(values);
  if (random_.one_in(4)) interval.high = std::ranges::max(values);
  return symbol(values, interval, random_.one_in(2) ? ir::default_hint : random_.pick(values));
}

Index Generator::extent() { return random_.one_in(6) ? random_.between(1, 4) : random_.pick(extents_); }

Shape Generator::any_shape() {
  Shape shape;
  const int rank = random_.pick({1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 0});
  for (const std::int64_t place : random_.permutation(std::ssize(extents_))) {
    const Shape longer = joined(shape, {extents_[place]});
    if (std::ssize(shape) < rank && largest(product(longer)) <= most_elements_ / 4) shape = longer;
  }
  return shape;
}

DType Generator::any_dtype() {
  return random_.one_in(3) ? usual_dtype_ : static_cast<DType>(random_.below(ir::dtype_count));
}

FillingKind Generator::any_kind() {
  return random_.one_in(8) ? random_.pick({FillingKind::small, FillingKind::ordinary, FillingKind::special})
                           : usual_kind_;
}

// Transposed, with gaps, reversed or repeating.
Shape Generator::any_strides(const Shape& shape) {
  Shape strides(shape.size());
  Index stride = random_.pick({1, 1, 1, 2, 3});
  for (const std::int64_t axis : random_.permutation(std::ssize(shape))) {
    const int direction = random_.pick({1, 1, 1, 1, 1, 1, -1, 0});
    strides[axis] = direction == 0 && smallest(shape[axis]) == 0 ? stride : stride * direction;
    stride = stride * shape[axis] + random_.pick({0, 0, 5});
  }
  return strides;
}

Shape Generator::narrowed(Shape shape) {
  if (random_.one_in(2)) return shape;
  for (Index& extent : shape) extent = random_.one_in(3) ? 1 : extent;
  if (random_.one_in(2)) shape.erase(shape.begin(), shape.begin() + random_.below(std::ssize(shape)));
  return shape;
}

NodeId Generator::fresh_input(DType dtype, Shape shape, const Filling& filling) {
  const Shape strides = random_.one_in(5) ? any_strides(shape) : Shape{};
  const NodeId node = input(dtype, shape, filling, strides);
  const bool is_static = std::ranges::all_of(joined(shape, {filling.low, filling.end}), &Index::is_constant);
  program.graph.inputs.back().constant = is_static && random_.one_in(4);
  return node;
}

NodeId Generator::scalar(DType dtype) {
  const ir::Literal value = draw(any_kind(), dtype, random_);
  switch (random_.below(8)) {
    case 0:
    case 1: return parameter(value);
    case 2: return fresh_input(dtype, {}, {usual_kind_});
    case 3: return cast(size(extent()), dtype);
    default: return literal(value);
  }
}

NodeId Generator::tensor(DType dtype, const Shape& shape) {
  const auto rank = std::ssize(shape);
  const NodeId earlier = random_.pick(results_);
  if (this->shape(earlier) == shape && random_.one_in(2)) return cast(earlier, dtype);
  if (rank >= 2 && random_.one_in(4)) {
    const Axes order = random_.permutation(rank);
    Shape stored(rank);
    for (std::int64_t axis = 0; axis < rank; ++axis) stored[order[axis]] = shape[axis];
    return permute(tensor(dtype, stored), order);
  }
  switch (random_.below(16)) {
    case 0: return cast(tensor(any_dtype(), shape), dtype);
    case 1: return cast(arithmetic(tensor(dtype, shape)), dtype);
    case 2: return rank > 0 ? cast(iota(shape, random_.below(rank)), dtype) : scalar(dtype);
    case 3: return literal(draw(any_kind(), dtype, random_), shape);
    case 4:
    case 5: return rank > 0 ? pieced_together(dtype, shape) : scalar(dtype);
    default: return fresh_input(dtype, shape, {any_kind()});
  }
}

// Padded, concatenated, sliced, gathered or reshaped to that shape.
NodeId Generator::pieced_together(DType dtype, const Shape& shape) {
  const std::int64_t axis = random_.below(std::ssize(shape));
  const auto of_length = [&](const Index& length) {
    Shape own = shape;
    own[axis] = length;
    return tensor(dtype, own);
  };
  const Index& whole = shape[axis];
  const Index front = random_.one_in(2) ? floor_div(whole, 2) : min(whole, 1);
  switch (random_.below(5)) {
    case 0: {
      const NodeId fill = scalar(dtype);
      return pad(of_length(whole - front), axis, front, 0, fill);
    }
    case 1: return concat({of_length(front), of_length(whole - front)}, axis);
    case 2: return slice(of_length(2 * whole + 1), axis, 1, whole, 2);
    case 3: {
      const Index choices = extent() + 1;
      const NodeId table = of_length(choices);
      return take(table, axis, indices({whole}, choices, false));
    }
    default: return reshape(tensor(dtype, {shape.rbegin(), shape.rend()}), shape);
  }
}

NodeId Generator::partner(DType dtype, const Shape& shape) {
  if (random_.one_in(4)) return scalar(dtype);
  Shape own = narrowed(shape);
  // Sizes that a call checks to be equal are different symbols in the graph.
  for (Index& extent : own) {
    if (program.calls.size() > 1 && extent != 1 && random_.one_in(10)) extent = symbol_for(values(extent));
  }
  return tensor(dtype, own);
}

NodeId Generator::with_rank(NodeId x, std::int64_t least) {
  while (rank(x) < least) {
    const NodeId other = tensor(dtype(x), joined({extent()}, shape(x)));
    x = apply(dtype(x) == DType::boolean ? Op::bit_xor : Op::add, {other, x});
  }
  return x;
}

NodeId Generator::as_number(NodeId x) { return dtype(x) == DType::boolean ? cast(x, DType::i32) : x; }
NodeId Generator::as_float(NodeId x) { return is_float(dtype(x)) ? x : cast(x, DType::f32); }

}  // namespace tenweld::proof
