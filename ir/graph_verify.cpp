// The rule of each primitive. Extents that a builder assumed equal may be different expressions, so a rule
// about sizes fails only when it fails for every value of the symbols.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "ir/graph.h"

namespace tenweld::ir {
namespace {

bool may_be_at_most(const Index& a, const Index& b) { return !provably_less_equal(b + 1, a); }
bool may_equal(const Index& a, const Index& b) {
  return a == b || (may_be_at_most(a, b) && may_be_at_most(b, a));
}
bool may_match(const Shape& a, const Shape& b) { return std::ranges::equal(a, b, may_equal); }

bool may_broadcast(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), [](const Index& extent, const Index& target) {
           return extent == 1 || may_equal(extent, target);
         });
}

bool may_be_empty(const Shape& shape) {
  return std::ranges::any_of(shape, [](const Index& extent) { return may_be_at_most(extent, 0); });
}

bool may_lie_within(const Index& position, const Index& extent) {
  return may_be_at_most(0, position) && may_be_at_most(position + 1, extent);
}

class NodeVerifier {
 public:
  NodeVerifier(const Graph& graph, NodeId id) : graph_(graph), id_(id), node_(graph[id]) {}

  void verify() const {
    for (const NodeId operand : node_.operands) {
      require(operand >= 0 && operand < id_, "operands come before their users");
    }
    require(node_.shape.size() <= max_rank, "the rank is at most 16");
    for (const Index& extent : node_.shape) {
      require(may_be_at_most(0, extent), "no extent is negative");
      require_known_symbols(extent);
    }
    for (const Index& attribute : node_.attributes) require_known_symbols(attribute);
    if (is_elementwise(node_.op)) return elementwise();
    if (node_.op < Op::reshape) return leaf();

    require(!node_.operands.empty(), "it has an operand");
    const bool gives_positions = node_.op == Op::argsort || finds_position(node_.combiner);
    require(node_.dtype == (gives_positions ? DType::i64 : operand(0).dtype),
            "it gives its operand's dtype, or i64 for positions");
    switch (node_.op) {
      case Op::reshape: return reshape();
      case Op::permute: return permute();
      case Op::broadcast: return broadcast();
      case Op::slice: return slice();
      case Op::window: return window();
      case Op::pad: return pad();
      case Op::concat: return concat();
      case Op::reduce: return reduce();
      case Op::scan: return scan();
      case Op::gather: return indexed_access(1, node_.shape);
      case Op::scatter: return scatter();
      case Op::update: return update();
      default: return sort();
    }
  }

 private:
  void require(bool holds, std::string_view rule) const {
    if (holds) return;
    std::string operands;
    for (const NodeId id : node_.operands) {
      if (id >= 0 && id < id_)
        operands += fmt::format(" {}{}", name(graph_[id].dtype), to_string(graph_[id].shape));
    }
    throw std::logic_error(fmt::format("node {} ({}{} -> {}{}, attributes {}) breaks the rule that {}", id_,
                                       label(node_), operands, name(node_.dtype), to_string(node_.shape),
                                       to_string(node_.attributes), rule));
  }

  void require_known_symbols(const Index& index) const {
    if (index.is_constant()) return;
    for_each_atom(index, [&](const Atom& atom) {
      require(atom->kind != AtomNode::Kind::symbol || std::ranges::count(graph_.symbols, atom) == 1,
              "the graph lists each symbol once");
    });
  }

  void require_counts(std::size_t operands, std::size_t attributes) const {
    require(node_.operands.size() == operands, "it has the op's number of operands");
    require(node_.attributes.size() == attributes, "it has the op's number of attributes");
  }

  [[nodiscard]] const Node& operand(std::size_t position) const { return graph_[node_.operands[position]]; }
  [[nodiscard]] const Shape& source() const { return operand(0).shape; }

  [[nodiscard]] std::size_t axis(const Index& attribute, std::size_t rank) const {
    require(attribute.is_constant() && static_cast<std::size_t>(attribute.constant()) < rank,
            "an axis is a constant below the rank");
    return attribute.constant();
  }

  void require_shape(const Shape& expected) const {
    require(may_match(node_.shape, expected), "its shape follows from its operands");
  }

  void require_combiner(Combiner first, Combiner last) const {
    require(node_.combiner >= first && node_.combiner <= last, "the op takes its combiner");
    const bool arithmetic = node_.combiner == Combiner::sum || node_.combiner == Combiner::product;
    require(!arithmetic || node_.dtype != DType::boolean, "sums and products take numbers");
  }

  void leaf() const {
    switch (node_.op) {
      case Op::input:
        require_counts(0, node_.attributes.empty() ? 0 : node_.shape.size());
        return require(node_.bits < graph_.inputs.size(), "the graph lists each input");
      case Op::parameter: require_counts(0, 0); return require_shape({});
      case Op::literal: return require_counts(0, 0);
      case Op::size:
        require_counts(0, 1);
        require_shape({});
        break;
      default: require_counts(0, 1); static_cast<void>(axis(node_.attributes[0], node_.shape.size()));
    }
    require(node_.dtype == DType::i64, "it gives i64");
  }

  void elementwise() const {
    const OpInfo& op = info(node_.op);
    require_counts(op.arity, 0);
    const DType taken = operand(op.arity - 1).dtype;
    require(accepts(node_.op, taken), "the op takes its operands' dtype");
    for (int position = 0; position < op.arity; ++position) {
      const bool is_condition = node_.op == Op::select && position == 0;
      require(operand(position).dtype == (is_condition ? DType::boolean : taken),
              "operands have one dtype, and a condition is bool");
      require(may_broadcast(operand(position).shape, node_.shape), "operands broadcast to the result");
    }
    if (op.gives != Gives::stated) {
      require(node_.dtype == (op.gives == Gives::same ? taken : DType::boolean), "it gives the op's dtype");
    }
    require(node_.op != Op::bitcast ||
                (size_of(node_.dtype) == size_of(taken) && accepts(Op::bitcast, node_.dtype)),
            "a bitcast gives a number of the same width");
  }

  void reshape() const {
    require_counts(1, 0);
    require(may_equal(product(source()), product(node_.shape)), "a reshape keeps the number of elements");
  }

  void permute() const {
    require_counts(1, source().size());
    Shape expected;
    for (const Index& attribute : node_.attributes) {
      expected.push_back(source()[axis(attribute, source().size())]);
      require(std::ranges::count(node_.attributes, attribute) == 1, "a permutation names each axis once");
    }
    require_shape(expected);
  }

  void broadcast() const {
    require_counts(1, 0);
    require(may_broadcast(source(), node_.shape), "its operand broadcasts to the result");
  }

  void require_region(const Shape& lengths) const {
    require(lengths.size() == source().size(), "a slice keeps the rank");
    for (std::size_t at = 0; at < lengths.size(); ++at) {
      const Index& first = node_.attributes[2 * at];
      const Index& step = node_.attributes[2 * at + 1];
      require(step.is_constant() && step != 0, "a step is a constant other than 0");
      const Index last = first + (lengths[at] - 1) * step;
      require(may_be_empty(lengths) ||
                  (may_lie_within(first, source()[at]) && may_lie_within(last, source()[at])),
              "a slice lies within its operand");
    }
  }

  void slice() const {
    require_counts(1, 2 * source().size());
    require_region(node_.shape);
  }

  void require_values_written() const {
    require(node_.operands.size() >= 2 && operand(1).dtype == node_.dtype, "it writes values of its dtype");
    require_shape(source());
  }

  void update() const {
    require_counts(2, 2 * source().size());
    require_values_written();
    require_region(operand(1).shape);
  }

  void window() const {
    require_counts(1, 3);
    require(node_.shape.size() == source().size() + 1, "a window adds one axis");
    const std::size_t along = axis(node_.attributes[0], source().size());
    Shape expected = source();
    expected[along] = node_.shape[along];
    expected.push_back(node_.shape.back());
    require_shape(expected);
    const Index last =
        (expected[along] - 1) * node_.attributes[1] + (expected.back() - 1) * node_.attributes[2];
    require(may_be_empty(expected) || may_lie_within(last, source()[along]),
            "windows lie within their operand");
  }

  void pad() const {
    require_counts(2, source().size());
    require(operand(1).shape.empty() && operand(1).dtype == node_.dtype, "the fill is a scalar of its dtype");
    require(node_.shape.size() == source().size(), "padding keeps the rank");
    for (std::size_t at = 0; at < source().size(); ++at) {
      const Index& before = node_.attributes[at];
      require(may_be_at_most(0, before) && may_be_at_most(before + source()[at], node_.shape[at]),
              "its operand lies within the result");
    }
  }

  void concat() const {
    require_counts(node_.operands.size(), 1);
    const std::size_t along = axis(node_.attributes[0], node_.shape.size());
    Index total = 0;
    for (std::size_t position = 0; position < node_.operands.size(); ++position) {
      Shape part = operand(position).shape;
      require(operand(position).dtype == node_.dtype && part.size() == node_.shape.size(),
              "operands have its dtype and rank");
      total = total + part[along];
      part[along] = node_.shape[along];
      require_shape(part);
    }
    require(may_equal(total, node_.shape[along]), "the joined extent is the sum of its operands'");
  }

  void reduce() const {
    require_counts(1, finds_position(node_.combiner) ? 1 : node_.attributes.size());
    require_combiner(Combiner::sum, Combiner::argmin);
    Shape expected = source();
    std::size_t following = expected.size();
    for (const auto& attribute : node_.attributes | std::views::reverse) {
      const std::size_t dropped = axis(attribute, source().size());
      require(dropped < following, "reduced axes ascend");
      expected.erase(expected.begin() + static_cast<std::ptrdiff_t>(dropped));
      following = dropped;
    }
    require_shape(expected);
  }

  void scan() const {
    require_counts(1, 1);
    require_combiner(Combiner::sum, Combiner::min);
    static_cast<void>(axis(node_.attributes[0], source().size()));
    require_shape(source());
  }

  void indexed_access(std::size_t first_index, const Shape& walked) const {
    require_counts(first_index + std::ranges::count(node_.attributes, indexed), source().size());
    for (std::size_t at = 0; at < source().size(); ++at) {
      if (node_.attributes[at] == indexed) continue;
      require(may_be_at_most(walked[axis(node_.attributes[at], walked.size())], source()[at]),
              "an axis that is not indexed is walked within its extent");
    }
    for (std::size_t position = first_index; position < node_.operands.size(); ++position) {
      require(is_integer(operand(position).dtype), "indices are integers");
      require(may_broadcast(operand(position).shape, walked),
              "indices broadcast to the values that they move");
    }
  }

  void scatter() const {
    require_values_written();
    require_combiner(Combiner::replace, Combiner::min);
    indexed_access(2, operand(1).shape);
  }

  void sort() const {
    require_counts(1, 0);
    require(!source().empty(), "it has an axis to sort");
    require_shape(source());
  }

  const Graph& graph_;
  NodeId id_;
  const Node& node_;
};

void verify_donation(const Graph& graph, const Node& input) {
  const int output = graph.inputs[input.bits].donated_to;
  if (output < 0) return;
  const Node* taker = output < std::ssize(graph.outputs) ? &graph[graph.outputs[output]] : nullptr;
  if (taker == nullptr || taker->dtype != input.dtype || !may_match(taker->shape, input.shape) ||
      !input.attributes.empty() || graph.inputs[input.bits].constant) {
    throw std::logic_error(
        fmt::format("input {} is donated to output {}, so it must be row-major, not constant, and of that "
                    "shape and dtype",
                    input.bits, output));
  }
}

}  // namespace

void verify(const Graph& graph) {
  const auto count = static_cast<NodeId>(graph.nodes().size());
  for (const NodeId output : graph.outputs) {
    if (output < 0 || output >= count) throw std::logic_error(fmt::format("output {} is no node", output));
  }
  for (NodeId id = 0; id < count; ++id) {
    NodeVerifier(graph, id).verify();
    if (graph[id].op == Op::input) verify_donation(graph, graph[id]);
  }
}

}  // namespace tenweld::ir
