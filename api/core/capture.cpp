// `words` is a list of records. Each is a Header, a number, and then:
//   record    number             then
//   node      how many operands  its shape and its attributes as dims, and its operands' ids
//   strides   the input's slot   the strides as dims
//   donation  the input's slot   the output
//   output    the node's id
//   order     the output         its axes, from outermost in memory to innermost, as dims
// Dims are a word with two bits for each one's Form, and then the values of the fixed ones.
#include "api/core/capture.h"

#include <algorithm>

namespace tenweld::detail {
namespace {

enum class Record : std::uint8_t { node, strides, donation, output, order };
enum class Form : std::uint8_t { fixed, size, symbolic };

struct Header {
  Record record;
  Op op;
  DType dtype;
  Combiner combiner;
  std::uint8_t rank;
  std::uint8_t attributes;
  std::uint16_t bits;
};

std::int64_t word(Header header) { return std::bit_cast<std::int64_t>(header); }

// A bit for each attribute that must stay a constant: axes and steps.
std::uint64_t fixed_attributes(Op op) {
  if (op == Op::size || op == Op::pad) return 0;
  return op == Op::slice || op == Op::update ? 0xaaaaaaaa : 0xffffffff;
}

std::uint64_t equal_to(const Shape& dims, std::int64_t value) {
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at < dims.size(); ++at) {
    if (dims[at].is_constant() && dims[at].value() == value) bits |= std::uint64_t{1} << at;
  }
  return bits;
}

ir::NodeId in_order(ir::Graph& graph, ir::NodeId id, const ir::Shape& order) {
  if (order.empty()) return id;
  ir::Node permuted{{.op = Op::permute, .dtype = graph[id].dtype, .attributes = order}, {id}};
  for (const ir::Index& axis : order) permuted.shape.push_back(graph[id].shape[axis.constant()]);
  return graph.add(std::move(permuted));
}

class Reader {
 public:
  Reader(const Capture& capture, std::span<const ir::Index> sizes) : capture_(capture), sizes_(sizes) {}

  [[nodiscard]] bool done() const { return word_ == capture_.words.size(); }
  std::int64_t word() { return capture_.words[word_++]; }

  ir::Shape dims(int count) {
    ir::Shape dims;
    for (auto forms = count == 0 ? 0 : static_cast<std::uint64_t>(word()); std::ssize(dims) < count;
         forms >>= 2) {
      switch (static_cast<Form>(forms & 3)) {
        case Form::fixed: dims.emplace_back(word()); break;
        case Form::size: dims.push_back(sizes_[size_++]); break;
        case Form::symbolic: dims.push_back(to_ir(capture_.symbolic[symbolic_++])); break;
      }
    }
    return dims;
  }

 private:
  const Capture& capture_;
  std::span<const ir::Index> sizes_;
  std::size_t word_ = 0, size_ = 0, symbolic_ = 0;
};

}  // namespace

Capture::Capture(const Walk& walk, std::span<const Tensor> outputs) {
  const std::size_t count = walk.order().size();
  words.reserve(6 * count);
  sizes.reserve(3 * count);
  scalars.reserve(count);
  std::vector<int> ids(count);
  int next_id = 0;
  for (const Tensor* tensor : walk.order()) {
    const Node& node = node_of(*tensor);
    ids[node.position] = node.is_alias() ? ids[node_of(node.operands.front()).position] : next_id++;
    if (!node.is_alias()) put_node(*tensor, ids);
  }
  for (const Tensor& output : outputs) {
    words.insert(words.end(), {word({Record::output}), ids[node_of(output).position]});
  }
}

void Capture::put_node(const Tensor& tensor, std::span<const int> ids) {
  const Node& node = node_of(tensor);
  const auto rank = static_cast<std::uint8_t>(node.shape.size());
  if (node.is_evaluated() || node.op == Op::input) {
    words.insert(words.end(), {word({Record::node, Op::input, node.dtype, Combiner::replace, rank}), 0});
    put_dims(node.shape, equal_to(node.shape, 1));
    inputs.push_back({tensor});
    const Sizes& strides = node.storage.strides;
    if (!strides.empty())
      set_strides(static_cast<int>(inputs.size()) - 1, Shape(strides.begin(), strides.end()));
    return;
  }
  const bool is_scalar = node.op == Op::literal || node.op == Op::parameter;
  if (node.op == Op::parameter && node.traced) traced_parameters.emplace_back(tensor, scalars.size());
  if (node.op == Op::parameter) parameter_positions.push_back(static_cast<int>(scalars.size()));
  if (is_scalar) scalars.push_back(node.bits);
  words.push_back(word({Record::node, node.op, node.dtype, node.combiner, rank,
                        static_cast<std::uint8_t>(node.attributes.size()),
                        static_cast<std::uint16_t>(is_scalar ? 0 : node.bits)}));
  words.push_back(std::ssize(node.operands));
  put_dims(node.shape, equal_to(node.shape, 1));
  put_dims(node.attributes, fixed_attributes(node.op));
  for (const Tensor& operand : node.operands) words.push_back(ids[node_of(operand).position]);
}

void Capture::put_dims(std::span<const Dim> dims, std::uint64_t fixed) {
  if (dims.empty()) return;
  const std::size_t forms = words.size();
  words.push_back(0);
  for (std::size_t at = 0; at < dims.size(); ++at) {
    Form form = Form::size;
    if (!dims[at].is_constant()) {
      form = Form::symbolic;
      symbolic.push_back(dims[at]);
    } else if ((fixed >> at & 1) != 0) {
      form = Form::fixed;
      words.push_back(dims[at].value());
    } else {
      sizes.push_back(dims[at].value());
    }
    words[forms] |= static_cast<std::int64_t>(static_cast<std::uint64_t>(form) << 2 * at);
  }
}

void Capture::set_strides(int slot, const Shape& strides) {
  words.insert(words.end(),
               {word({.record = Record::strides, .rank = static_cast<std::uint8_t>(strides.size())}), slot});
  put_dims(strides, equal_to(strides, 0) | equal_to(strides, 1));
}

void Capture::set_order(int output, const Sizes& order) {
  if (order.empty()) return;
  words.insert(words.end(),
               {word({.record = Record::order, .rank = static_cast<std::uint8_t>(order.size())}), output});
  put_dims(Shape(order.begin(), order.end()), fixed_attributes(Op::permute));
}

void Capture::donate(int slot, int output) {
  words.insert(words.end(), {word({Record::donation}), slot, output});
}

ir::Graph Capture::to_graph(std::span<const ir::Index> size_expressions,
                            const std::vector<bool>& is_parameter) const {
  ir::Graph graph;
  graph.symbols = symbols;
  for (const Input& input : inputs) graph.inputs.push_back({input.name, input.constant});

  std::vector<ir::Node> nodes;
  std::vector<ir::Shape> strides(inputs.size());
  std::vector<ir::Shape> orders;
  for (Reader reader(*this, size_expressions); !reader.done();) {
    const auto header = std::bit_cast<Header>(reader.word());
    const auto number = static_cast<int>(reader.word());
    switch (header.record) {
      case Record::node: {
        ir::Node& node =
            nodes.emplace_back(ir::Node{{header.op, to_ir(header.dtype), header.combiner, header.bits}});
        node.shape = reader.dims(header.rank);
        node.attributes = reader.dims(header.attributes);
        while (std::ssize(node.operands) < number)
          node.operands.push_back(static_cast<ir::NodeId>(reader.word()));
        break;
      }
      case Record::strides: strides[number] = reader.dims(header.rank); break;
      case Record::donation: graph.inputs[number].donated_to = static_cast<int>(reader.word()); break;
      case Record::output:
        graph.outputs.push_back(number);
        orders.emplace_back();
        break;
      case Record::order: orders[number] = reader.dims(header.rank); break;
    }
  }

  std::vector<ir::NodeId> ids;
  std::size_t slot = 0;
  std::size_t scalar = 0;
  for (ir::Node& node : nodes) {
    for (ir::NodeId& operand : node.operands) operand = ids[operand];
    if (node.op == Op::input) {
      node.attributes = strides[slot];
      node.bits = slot++;
    } else if (node.op == Op::literal && !is_parameter[scalar]) {
      node.bits = scalars[scalar++];
    } else if (node.op == Op::literal || node.op == Op::parameter) {
      const ir::Node parameter{{.op = Op::parameter, .dtype = node.dtype, .bits = scalar++}};
      if (node.shape.empty()) {
        node = parameter;
      } else {
        node = {{.op = Op::broadcast, .dtype = node.dtype, .shape = node.shape}};
        node.operands.push_back(graph.add(parameter));
      }
    }
    ids.push_back(graph.add(std::move(node)));
  }
  for (std::size_t at = 0; at < orders.size(); ++at)
    graph.outputs[at] = in_order(graph, ids[graph.outputs[at]], orders[at]);
  return graph;
}

ir::Graph Capture::to_graph() const {
  return to_graph(ir::Shape(sizes.begin(), sizes.end()), std::vector<bool>(scalars.size()));
}

}  // namespace tenweld::detail
