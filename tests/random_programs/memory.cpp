#include "tests/random_programs/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ir/invariant.h"
#include "tests/reference/interpreter.h"

namespace tenweld::proof {
namespace {

using ir::Literal;
using Placement = GuardedBuffer::Placement;

Literal draw_special(ir::DType dtype, Random& random) {
  const Literal highest = Literal::highest(dtype);
  if (random.one_in(4)) return random.one_in(2) ? highest : Literal::lowest(dtype);
  if (!is_float(dtype))
    return Literal::from_integer(dtype, random.pick({-1, 7, 8, 16, 31, 32, 63, 64, 128, 255, 65536}));
  if (random.one_in(4)) return {dtype, random.pick<std::uint64_t>({1, 3, highest.bits - 1})};
  return Literal::from_double(
      dtype, random.pick<double>({NAN, NAN, -0.0, -0.0, 0.5, -2.5, 1e-9, 100, -200, 3e9, -1e19}));
}

Placement draw_placement(Random& random) {
  return random.pick(
      {Placement::at_end, Placement::at_end, Placement::at_end, Placement::at_start, Placement::misaligned});
}

struct FilledInput {
  GuardedBuffer buffer;
  const void* first_element;
};

FilledInput fill_input(const Program& program, const std::vector<std::int64_t>& symbols, const ir::Node& node,
                       std::uint8_t junk) {
  const auto evaluate = [&](const ir::Shape& shape) {
    return reference::evaluate(program.graph, symbols, shape);
  };
  const reference::Sizes shape = evaluate(node.shape);
  const reference::Sizes strides =
      node.attributes.empty() ? reference::row_major_strides(shape) : evaluate(node.attributes);
  std::int64_t before = 0;
  std::int64_t count = 0;
  if (reference::element_count(shape) > 0) {
    count = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      before += std::max<std::int64_t>(-strides[axis], 0) * (shape[axis] - 1);
      count += std::abs(strides[axis]) * (shape[axis] - 1);
    }
  }

  Random random(program.seed * 1000 + node.bits);
  const Filling& filling = program.fillings[node.bits];
  const reference::Sizes range = evaluate({filling.low, filling.end});
  const std::int64_t width = size_of(node.dtype);
  const GuardedBuffer buffer(count * width, junk, draw_placement(random));
  // One special value in each long row would leave nothing but NaN to compare.
  const int rarity = random.pick({3, 20, 300});
  for (std::int64_t at = 0; at < count; ++at) {
    const bool plain = filling.kind == Filling::Kind::special && !random.one_in(rarity);
    const Literal value =
        filling.kind == Filling::Kind::range
            ? Literal::from_integer(node.dtype, range[0] + random.below(range[1] - range[0]))
            : draw(plain ? Filling::Kind::small : filling.kind, node.dtype, random);
    std::memcpy(&buffer.bytes()[at * width], &value.bits, width);
  }
  return {buffer, buffer.bytes().data() + before * width};
}

}  // namespace

GuardedBuffer::GuardedBuffer(std::int64_t bytes, std::uint8_t junk, Placement placement) : junk_{junk} {
  ir::invariant(bytes >= 0, "a buffer's size is negative");
  const auto size = static_cast<std::size_t>(bytes);
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t inner = (size / page + 1) * page;
  const std::size_t guard = 16 * page;
  void* const mapping = mmap(nullptr, inner + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ir::invariant(mapping != MAP_FAILED, "a buffer doesn't fit in memory");
  mapping_.reset(static_cast<std::byte*>(mapping),
                 [=](std::byte* start) { munmap(start, inner + 2 * guard); });
  accessible_ = {mapping_.get() + guard, inner};
  mprotect(accessible_.data(), inner, PROT_READ | PROT_WRITE);
  std::memset(accessible_.data(), junk, inner);
  const std::size_t gap = placement == Placement::misaligned ? 1 : 0;
  bytes_ = accessible_.subspan(placement == Placement::at_start ? 0 : inner - size - gap, size);
}

bool GuardedBuffer::margins_are_intact() const {
  const auto is_junk = [&](std::byte byte) { return byte == junk_; };
  return std::all_of(accessible_.data(), bytes_.data(), is_junk) &&
         std::all_of(bytes_.data() + bytes_.size(), accessible_.data() + accessible_.size(), is_junk);
}

Literal draw(Filling::Kind kind, ir::DType dtype, Random& random) {
  if (dtype == ir::DType::boolean) return Literal::from_integer(dtype, random.below(2));
  if (kind == Filling::Kind::special) return draw_special(dtype, random);
  if (kind == Filling::Kind::small)
    return Literal::from_integer(dtype, random.below(7) - (is_unsigned(dtype) ? 0 : 3));
  const auto bits = static_cast<std::int64_t>(random.bits());
  if (!is_float(dtype)) return Literal::from_integer(dtype, bits);
  return Literal::from_double(dtype, static_cast<double>(bits) * 0x1p-62);
}

CallMemory::CallMemory(const Program& program, const std::vector<std::int64_t>& symbols,
                       const std::vector<int>& in_place, std::uint8_t junk)
    : symbols(symbols),
      parameters(program.parameters),
      inputs(program.graph.inputs.size(), GuardedBuffer(0, junk)),
      first_elements(inputs.size()) {
  const ir::Graph& graph = program.graph;
  for (const ir::Node& node : graph.nodes()) {
    if (node.op != ir::Op::input) continue;
    const FilledInput input = fill_input(program, symbols, node, junk);
    inputs[node.bits] = input.buffer;
    first_elements[node.bits] = input.first_element;
  }
  Random random(program.seed + junk);
  for (std::size_t slot = 0; slot < graph.outputs.size(); ++slot) {
    const ir::Node& node = graph[graph.outputs[slot]];
    const std::int64_t bytes =
        reference::element_count(reference::evaluate(graph, symbols, node.shape)) * size_of(node.dtype);
    const int donor = slot < in_place.size() ? in_place[slot] : -1;
    ir::invariant(donor < 0 || graph.inputs[donor].donated_to == static_cast<int>(slot),
                  "an output takes memory that was not donated to it");
    outputs.push_back(donor < 0 ? GuardedBuffer(bytes, junk, draw_placement(random)) : inputs[donor]);
    output_addresses.push_back(outputs.back().bytes().data());
  }
}

}  // namespace tenweld::proof
