#include "tests/reference/interpreter.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>

#include "ir/invariant.h"

namespace tenweld::reference {
namespace {

using ir::Op;

template <typename Visit>
void for_each_position(const Sizes& shape, const Visit& visit) {
  Sizes position(shape.size());
  for (std::int64_t left = element_count(shape); left > 0; --left) {
    visit(position);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (++position[axis] < shape[axis]) break;
      position[axis] = 0;
    }
  }
}

// coordinate(axis) gives the position along each of the array's axes.
template <typename Coordinate>
std::int64_t offset_in(const Array& array, const Coordinate& coordinate) {
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    const std::int64_t along = coordinate(axis);
    if (along < 0 || along >= array.shape[axis]) ir::broken("the graph reads outside an operand");
    offset = offset * array.shape[axis] + along;
  }
  return offset;
}

template <typename Coordinate>
const Element& element_at(const Array& array, const Coordinate& coordinate) {
  return array.elements[offset_in(array, coordinate)];
}

const Element& broadcast_at(const Array& array, const Sizes& position) {
  const std::size_t skipped = position.size() - array.shape.size();
  return element_at(array,
                    [&](std::size_t axis) { return array.shape[axis] == 1 ? 0 : position[skipped + axis]; });
}

// The offsets of all positions that are 0 outside `axes`.
Sizes offsets_along(const Sizes& shape, const Sizes& axes) {
  const Sizes strides = row_major_strides(shape);
  Sizes walked(shape.size(), 1);
  for (const std::int64_t axis : axes) walked[axis] = shape[axis];
  Sizes offsets;
  for_each_position(walked, [&](const Sizes& position) {
    offsets.push_back(std::inner_product(position.begin(), position.end(), strides.begin(), std::int64_t{0}));
  });
  return offsets;
}

// Calls visit(row, first offset, offsets from it) for each row along `axes`, in row-major order.
template <typename Visit>
void for_each_row(const Array& array, const Sizes& axes, const Visit& visit) {
  Sizes kept;
  for (std::int64_t axis = 0; axis < std::ssize(array.shape); ++axis) {
    if (!std::ranges::contains(axes, axis)) kept.push_back(axis);
  }
  const Sizes firsts = offsets_along(array.shape, kept);
  if (firsts.empty()) return;  // a row may be huge all the same
  const Sizes within = offsets_along(array.shape, axes);
  std::vector<Element> row(within.size());
  for (const std::int64_t first : firsts) {
    std::ranges::transform(within, row.begin(),
                           [&](std::int64_t offset) { return array.elements[first + offset]; });
    visit(row, first, within);
  }
}

struct Call {
  const ir::Graph& graph;
  std::span<const std::int64_t> symbols;
  std::span<const std::uint64_t> parameters;
  std::span<const void* const> inputs;
  std::vector<Array> values;
};

class NodeInterpreter {
 public:
  NodeInterpreter(const Call& call, const ir::Node& node)
      : call_(call),
        node_(node),
        attributes_(evaluate(call.graph, call.symbols, node.attributes)),
        result_{node.dtype, evaluate(call.graph, call.symbols, node.shape)} {}

  Array run() {
    result_.elements.reserve(element_count(result_.shape));
    switch (node_.op) {
      case Op::input: input(); break;
      case Op::reshape: result_.elements = operand(0).elements; break;
      case Op::reduce: reduce_rows(); break;
      case Op::scan:
      case Op::sort:
      case Op::argsort: map_rows(); break;
      case Op::scatter: scatter(); break;
      case Op::update: update(); break;
      default:
        for_each_position(result_.shape,
                          [&](const Sizes& position) { result_.elements.push_back(at(position)); });
    }
    if (node_.op == Op::gather || node_.op == Op::scatter) check_indices();
    ir::invariant(std::ssize(result_.elements) == element_count(result_.shape), "a node's shape is wrong");
    return std::move(result_);
  }

  [[nodiscard]] IndexError index_error() const { return index_error_; }

 private:
  [[nodiscard]] const Array& operand(std::size_t place) const { return call_.values[node_.operands[place]]; }

  Element at(const Sizes& position) {
    switch (node_.op) {
      case Op::parameter: return Element::of({node_.dtype, call_.parameters[node_.bits]});
      case Op::literal: return Element::of({node_.dtype, node_.bits});
      case Op::size: return {.integer = attributes_[0]};
      case Op::iota: return {.integer = position[attributes_[0]]};
      case Op::broadcast: return broadcast_at(operand(0), position);
      case Op::permute:
        return element_at(operand(0), [&](std::int64_t axis) {
          return position[std::ranges::find(attributes_, axis) - attributes_.begin()];
        });
      case Op::slice: return operand(0).elements[sliced_offset(position)];
      case Op::window:
        return element_at(operand(0), [&](std::int64_t axis) {
          if (axis != attributes_[0]) return position[axis];
          return position[axis] * attributes_[1] + position.back() * attributes_[2];
        });
      case Op::pad: return padded(position);
      case Op::concat: return concatenated(position);
      case Op::gather: {
        const auto offset = indexed_offset(position);
        return offset ? operand(0).elements[*offset] : Element::anything();
      }
      default: return elementwise(position);
    }
  }

  void input() {
    const Sizes strides = attributes_.empty() ? row_major_strides(result_.shape) : attributes_;
    for_each_position(result_.shape, [&](const Sizes& position) {
      const auto offset =
          std::inner_product(position.begin(), position.end(), strides.begin(), std::int64_t{0});
      result_.elements.push_back(Element::of(load(node_.dtype, call_.inputs[node_.bits], offset)));
    });
  }

  [[nodiscard]] Element elementwise(const Sizes& position) const {
    const std::size_t arity = node_.operands.size();
    std::array<Element, 3> operands;
    for (std::size_t place = 0; place < arity; ++place)
      operands[place] = broadcast_at(operand(place), position);
    return apply(node_.op, operand(arity - 1).dtype, node_.dtype, {operands.data(), arity});
  }

  [[nodiscard]] std::int64_t sliced_offset(const Sizes& position) const {
    return offset_in(operand(0), [&](std::size_t axis) {
      return attributes_[2 * axis] + position[axis] * attributes_[2 * axis + 1];
    });
  }

  [[nodiscard]] Element padded(const Sizes& position) const {
    const auto inner = [&](std::size_t axis) { return position[axis] - attributes_[axis]; };
    for (std::size_t axis = 0; axis < position.size(); ++axis) {
      if (inner(axis) < 0 || inner(axis) >= operand(0).shape[axis]) return operand(1).elements[0];
    }
    return element_at(operand(0), inner);
  }

  [[nodiscard]] Element concatenated(const Sizes& position) const {
    const std::int64_t joined = attributes_[0];
    std::int64_t along = position[joined];
    std::size_t part = 0;
    while (along >= operand(part).shape[joined]) along -= operand(part++).shape[joined];
    return element_at(operand(part),
                      [&](std::int64_t axis) { return axis == joined ? along : position[axis]; });
  }

  void reduce_rows() {
    for_each_row(operand(0), attributes_,
                 [&](const auto& row, std::int64_t /*first*/, const Sizes& /*within*/) {
                   result_.elements.push_back(reduce(node_.combiner, operand(0).dtype, row));
                 });
  }

  void map_rows() {
    const ir::DType dtype = operand(0).dtype;
    const bool scans = node_.op == Op::scan;
    result_.elements.resize(operand(0).elements.size());
    const Sizes axis{scans ? attributes_[0] : std::ssize(result_.shape) - 1};
    for_each_row(operand(0), axis, [&](const auto& row, std::int64_t first, const Sizes& within) {
      const std::vector<Element> mapped = scans                  ? reduce_prefixes(node_.combiner, dtype, row)
                                          : node_.op == Op::sort ? sort(dtype, row)
                                                                 : argsort(dtype, row);
      for (std::size_t at = 0; at < row.size(); ++at)
        result_.elements[first + within[at]] = mapped[scans ? at + 1 : at];
    });
  }

  void update() {
    result_.elements = operand(0).elements;
    auto value = operand(1).elements.begin();
    for_each_position(operand(1).shape,
                      [&](const Sizes& position) { result_.elements[sliced_offset(position)] = *value++; });
  }

  void scatter() {
    result_.elements = operand(0).elements;
    auto value = operand(1).elements.begin();
    bool known = true;
    for_each_position(operand(1).shape, [&](const Sizes& position) {
      const auto offset = indexed_offset(position);
      if (offset)
        result_.elements[*offset] = join(node_.combiner, node_.dtype, result_.elements[*offset], *value);
      known = known && offset;
      ++value;
    });
    if (!known) std::ranges::fill(result_.elements, Element::anything());
  }

  [[nodiscard]] std::optional<std::int64_t> checked(const Element& index, ir::DType dtype,
                                                    std::int64_t extent) const {
    const bool wraps = node_.bits != 0 && is_signed(dtype) && index.integer < 0;
    const std::int64_t along = index.integer + (wraps ? extent : 0);
    return index.known && along >= 0 && along < extent ? std::optional(along) : std::nullopt;
  }

  [[nodiscard]] std::size_t first_index() const { return node_.op == Op::gather ? 1 : 2; }

  std::optional<std::int64_t> indexed_offset(const Sizes& position) {
    std::size_t next = first_index();
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < attributes_.size(); ++axis) {
      const std::int64_t extent = operand(0).shape[axis];
      if (attributes_[axis] != ir::indexed) {
        offset = offset * extent + position[attributes_[axis]];
        continue;
      }
      const Array& indices = operand(next++);
      const Element& index = broadcast_at(indices, position);
      const auto along = checked(index, indices.dtype, extent);
      if (!along) {
        if (index.known) index_error_ = IndexError::required;
        return std::nullopt;
      }
      offset = offset * extent + *along;
    }
    return offset;
  }

  // An index may be checked even if an empty axis leaves it nothing to select.
  void check_indices() {
    std::size_t next = first_index();
    for (std::size_t axis = 0; axis < attributes_.size(); ++axis) {
      if (attributes_[axis] != ir::indexed) continue;
      const Array& indices = operand(next++);
      for (const Element& index : indices.elements) {
        if (!checked(index, indices.dtype, operand(0).shape[axis]))
          index_error_ = std::max(index_error_, IndexError::permitted);
      }
    }
  }

  const Call& call_;
  const ir::Node& node_;
  Sizes attributes_;
  Array result_;
  IndexError index_error_ = IndexError::forbidden;
};

}  // namespace

Result interpret(const ir::Graph& graph, std::span<const std::int64_t> symbols,
                 std::span<const std::uint64_t> parameters, std::span<const void* const> inputs) {
  Call call{graph, symbols, parameters, inputs};
  Result result;
  for (const ir::Node& node : graph.nodes()) {
    NodeInterpreter interpreter(call, node);
    const bool is_output = std::ranges::count(graph.outputs, std::ssize(call.values)) > 0;
    call.values.push_back(interpreter.run());
    const IndexError strongest = is_output ? IndexError::required : IndexError::permitted;
    result.index_error = std::max(result.index_error, std::min(interpreter.index_error(), strongest));
  }
  for (const ir::NodeId output : graph.outputs) result.outputs.push_back(call.values[output]);
  return result;
}

Sizes evaluate(const ir::Graph& graph, std::span<const std::int64_t> symbols, const ir::Shape& shape) {
  Sizes sizes;
  for (const ir::Index& extent : shape) {
    sizes.push_back(ir::evaluate(extent, [&](const ir::Symbol& symbol) {
      return symbols[std::ranges::find(graph.symbols, symbol) - graph.symbols.begin()];
    }));
  }
  return sizes;
}

std::int64_t element_count(const Sizes& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

Sizes row_major_strides(const Sizes& shape) {
  Sizes strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1}, std::multiplies{});
  return strides;
}

ir::Literal load(ir::DType dtype, const void* array, std::int64_t offset) {
  ir::Literal literal{dtype};
  std::memcpy(&literal.bits, static_cast<const char*>(array) + offset * size_of(dtype), size_of(dtype));
  return literal;
}

}  // namespace tenweld::reference
