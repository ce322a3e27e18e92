#include "compiler/simplify.h"

#include <algorithm>
#include <optional>

#include "ir/fold.h"

namespace tenweld::compiler {
namespace {

using ir::Graph;
using ir::Node;
using ir::NodeId;
using ir::Op;

std::optional<ir::Literal> constant_value(const Graph& graph, const Node& node) {
  if (node.op == Op::size && node.attributes[0].is_constant()) {
    return ir::Literal::from_integer(node.dtype, node.attributes[0].constant());
  }
  if (!ir::is_elementwise(node.op) && !ir::is_view(node.op)) return std::nullopt;
  std::vector<ir::Literal> values;
  for (const NodeId operand : node.operands) {
    if (graph[operand].op != Op::literal) return std::nullopt;
    values.push_back({graph[operand].dtype, graph[operand].bits});
  }
  return ir::is_view(node.op) ? values[0] : ir::fold(node.op, node.dtype, values);
}

bool copies_first_operand(const Graph& graph, const Node& node) {
  if (node.operands.empty()) return false;
  const Node& first = graph[node.operands.front()];
  const Node& last = graph[node.operands.back()];
  if (first.dtype != node.dtype || first.shape != node.shape) return false;
  switch (node.op) {
    case Op::cast:
    case Op::bitcast:
    case Op::reshape:
    case Op::broadcast: return true;
    case Op::permute: return std::ranges::is_sorted(node.attributes, {}, &ir::Index::constant);
    default:
      return ir::is_elementwise(node.op) && last.op == Op::literal &&
             ir::is_right_identity(node.op, {last.dtype, last.bits});
  }
}

NodeId add_simplified(Graph& graph, Node node) {
  if (const auto value = constant_value(graph, node)) {
    return graph.add({{.op = Op::literal, .dtype = node.dtype, .bits = value->bits, .shape = node.shape}});
  }
  if (node.op == Op::reshape && graph[node.operands[0]].op == Op::reshape) {
    node.operands = graph[node.operands[0]].operands;
  }
  return copies_first_operand(graph, node) ? node.operands[0] : graph.add(std::move(node));
}

// Passes each node that an output needs through `add`.
template <typename Add>
Graph rebuild(const Graph& graph, const Add& add) {
  const std::size_t count = graph.nodes().size();
  std::vector<bool> needed(count);
  for (const NodeId output : graph.outputs) needed[output] = true;
  for (std::size_t id = count; id-- > 0;) {
    if (!needed[id]) continue;
    for (const NodeId operand : graph.nodes()[id].operands) needed[operand] = true;
  }

  Graph result;
  result.inputs = graph.inputs;
  result.symbols = graph.symbols;
  std::vector<NodeId> renamed(count);
  for (std::size_t id = 0; id < count; ++id) {
    if (!needed[id]) continue;
    Node node = graph.nodes()[id];
    for (NodeId& operand : node.operands) operand = renamed[operand];
    renamed[id] = add(result, std::move(node));
  }
  for (const NodeId output : graph.outputs) result.outputs.push_back(renamed[output]);
  return result;
}

}  // namespace

Graph simplify(const Graph& graph) {
  return rebuild(rebuild(graph, add_simplified),
                 [](Graph& into, Node node) { return into.add(std::move(node)); });
}

}  // namespace tenweld::compiler
