// The graph as text and as Graphviz DOT.
#include <fmt/core.h>

#include "ir/graph.h"
#include "ir/printable.h"

namespace tenweld::ir {
namespace {

// Graphviz reads both backslash escapes and HTML entities in a quoted label.
std::string dot_escaped(std::string_view text) {
  std::string result;
  for (const char character : printable(text)) {
    if (character == '"' || character == '\\') result += '\\';
    result += character;
    if (character == '&') result += "amp;";
  }
  return result;
}

// What a node says beyond its label, operands and type, after a space.
std::string details(const Graph& graph, const Node& node) {
  std::string text;
  if (node.op == Op::literal) text = " " + to_string(Literal{node.dtype, node.bits});
  if (node.op == Op::parameter || node.op == Op::input) text = fmt::format(" {}", node.bits);
  if (node.op == Op::input && node.bits < graph.inputs.size()) {
    const Input& input = graph.inputs[node.bits];
    if (!input.name.empty()) text += fmt::format(" \"{}\"", input.name);
    if (input.constant) text += " constant";
    if (input.donated_to >= 0) text += fmt::format(" donated to output {}", input.donated_to);
    if (!node.attributes.empty()) text += " strides";
  }
  if (!node.attributes.empty()) text += " " + to_string(node.attributes);
  if ((node.op == Op::gather || node.op == Op::scatter) && node.bits != 0) text += " wrapping";
  return text;
}

std::string type_text(const Node& node) { return std::string(name(node.dtype)) + to_string(node.shape); }

std::string references(const std::vector<NodeId>& ids) {
  std::string text;
  for (const NodeId id : ids) text += fmt::format("{}%{}", text.empty() ? " " : ", ", id);
  return text;
}

}  // namespace

std::string label(const Operation& operation) {
  if (operation.op == Op::reduce) return std::string(name(operation.combiner));
  const std::string_view op = info(operation.op).name;
  if (operation.combiner == Combiner::replace) return std::string(op);
  return fmt::format("{}_{}", op, name(operation.combiner));
}

std::string to_string(const Graph& graph) {
  std::string text;
  NodeId id = 0;
  for (const Node& node : graph.nodes()) {
    text += printable(fmt::format("%{}: {} = {}{}{}", id++, type_text(node), label(node),
                                  references(node.operands), details(graph, node)));
    text += '\n';
  }
  return text + "return" + references(graph.outputs) + "\n";
}

std::string to_dot(const Graph& graph) {
  std::string text = "digraph tenweld {\n  node [shape=box];\n";
  NodeId id = 0;
  for (const Node& node : graph.nodes()) {
    text += fmt::format("  n{} [label=\"{}\\n{}\"];\n", id, dot_escaped(label(node) + details(graph, node)),
                        dot_escaped(type_text(node)));
    for (const NodeId operand : node.operands) text += fmt::format("  n{} -> n{};\n", operand, id);
    ++id;
  }
  for (std::size_t slot = 0; slot < graph.outputs.size(); ++slot) {
    text += fmt::format("  output{0} [label=\"output {0}\", shape=ellipse];\n  n{1} -> output{0};\n", slot,
                        graph.outputs[slot]);
  }
  return text + "}\n";
}

}  // namespace tenweld::ir
