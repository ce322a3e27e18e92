#include <algorithm>

#include "tests/random_programs/sweep.h"

namespace tenweld::proof {
namespace {

using ir::NodeId;
using Edit = std::function<void(Program&)>;

// Rebuilds the graph with one node replaced, and without the nodes that no output then needs.
void replace_node(Program& program, NodeId replaced, const ir::Node& replacement) {
  const ir::Graph old = program.graph;
  std::vector<ir::Node> nodes = old.nodes();
  nodes[replaced] = replacement;
  std::vector<bool> needed(nodes.size());
  for (const NodeId output : old.outputs) needed[output] = true;
  for (std::size_t id = nodes.size(); id-- > 0;) {
    for (const NodeId operand : nodes[id].operands) needed[operand] = needed[operand] || needed[id];
  }
  ir::Graph& graph = program.graph = {};
  graph.inputs = old.inputs;
  graph.symbols = old.symbols;
  std::vector<NodeId> new_id(nodes.size());
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    for (NodeId& operand : nodes[id].operands) operand = new_id[operand];
    if (needed[id]) new_id[id] = graph.add(nodes[id]);
    if (!needed[id] && nodes[id].op == ir::Op::input) graph.inputs[nodes[id].bits].donated_to = -1;
  }
  for (const NodeId output : old.outputs) graph.outputs.push_back(new_id[output]);
}

void keep_outputs(Program& program, const std::vector<NodeId>& outputs) {
  for (ir::Input& input : program.graph.inputs) {
    if (input.donated_to < 0) continue;
    const auto kept = std::ranges::find(outputs, program.graph.outputs[input.donated_to]);
    input.donated_to = kept == outputs.end() ? -1 : static_cast<int>(kept - outputs.begin());
  }
  program.graph.outputs = outputs;
  replace_node(program, 0, program.graph[0]);
}

void add_node_edits(const ir::Graph& graph, NodeId id, std::vector<Edit>& edits) {
  const ir::Node& node = graph[id];
  const ir::Node plain_input{
      {.op = ir::Op::input, .dtype = node.dtype, .bits = graph.inputs.size(), .shape = node.shape}};
  const bool is_unusual_input =
      node.op == ir::Op::input && (!node.attributes.empty() || graph.inputs[node.bits].constant ||
                                   graph.inputs[node.bits].donated_to >= 0);
  if (is_unusual_input || !node.operands.empty()) {
    edits.emplace_back([=](Program& program) {
      program.graph.inputs.emplace_back();
      if (is_unusual_input) program.graph.inputs[node.bits] = {};
      program.fillings.push_back(is_unusual_input ? program.fillings[node.bits] : Filling{});
      replace_node(program, id, plain_input);
    });
  }
  for (const NodeId operand : node.operands) {
    if (graph[operand].dtype != node.dtype || graph[operand].shape != node.shape) continue;
    edits.emplace_back([=](Program& program) { replace_node(program, id, program.graph[operand]); });
  }
}

// Each makes the program strictly simpler, the boldest first.
std::vector<Edit> edits_of(const Program& original) {
  std::vector<Edit> edits;
  const ir::Graph& graph = original.graph;
  const auto count = static_cast<NodeId>(graph.nodes().size());
  if (original.optimise_c) edits.emplace_back([](Program& program) { program.optimise_c = false; });
  for (NodeId id = 0; id < count; ++id) {
    if (graph[id].operands.empty() || (id == count - 1 && graph.outputs == std::vector{id})) continue;
    edits.emplace_back([=](Program& program) { keep_outputs(program, {id}); });
  }
  for (std::int64_t slot = 0; slot < std::ssize(graph.outputs) && graph.outputs.size() > 1; ++slot) {
    std::vector<NodeId> others = graph.outputs;
    others.erase(others.begin() + slot);
    edits.emplace_back([=](Program& program) { keep_outputs(program, others); });
  }
  for (NodeId id = count; id-- > 0;) add_node_edits(graph, id, edits);
  for (std::size_t call = 0; call < original.calls.size() && original.calls.size() > 1; ++call) {
    edits.emplace_back([=](Program& program) { program.calls = {program.calls[call]}; });
  }
  for (const std::string& pass : original.settings.disabled) {
    edits.emplace_back([=](Program& program) { program.settings.disabled.erase(pass); });
  }
  if (original.threads > 1) edits.emplace_back([](Program& program) { program.threads = 1; });
  return edits;
}

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& still_fails) {
  for (bool shrunk = true; shrunk;) {
    shrunk = false;
    std::vector<Edit> edits = edits_of(program);
    for (std::size_t next = 0; next < edits.size();) {
      Program smaller = program;
      edits[next](smaller);
      if (!still_fails(smaller)) {
        ++next;
        continue;
      }
      program = std::move(smaller);
      edits = edits_of(program);
      shrunk = true;
    }
  }
  return program;
}

}  // namespace tenweld::proof
