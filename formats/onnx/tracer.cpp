#include "formats/onnx/tracer.h"

#include <algorithm>

#include "formats/contents.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/sizes.h"

namespace tenweld::onnx {
namespace {

using formats::shown;

std::string label(const Node& node) {
  const std::string& name = node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
  return fmt::format("{} {}", plain_name(node.op.name), shown(name));
}

}  // namespace

const Attribute* Frame::resolve(const Attribute& attribute) const {
  if (attribute.reference.empty()) return &attribute;
  const auto found = attributes.find(attribute.reference);
  return found == attributes.end() ? nullptr : found->second;
}

Value* Scope::find(const std::string& name) {
  for (Scope* scope = this; scope != nullptr; scope = scope->outer) {
    const auto found = scope->values.find(name);
    if (found == scope->values.end()) continue;
    return found->second.tensor.has_value() || found->second.items ? &found->second : nullptr;
  }
  fail("no input, initializer or earlier node gives {}", shown(name));
}

std::vector<Tensor> Tracer::model(const std::vector<Spec>& specs, const std::vector<Tensor>& inputs) {
  const Frame frame{opset_of(definition_.main, definition_)};
  Scope scope{frame};
  for (int at = 0; at < std::ssize(specs); ++at) {
    Value& value = scope.values[specs[at].name] = inputs[at];
    value.reads_inputs = true;
    value.argument = at;
  }
  std::vector<Tensor> outputs;
  for (const Value& output : walk(definition_.main.body, scope)) {
    if (output.items) fail<UnsupportedError>("an output is a sequence; it must be a tensor");
    outputs.push_back(output.tensor);
  }
  return outputs;
}

Results Tracer::subgraph(const Graph& graph, Scope& outer, std::vector<Value> arguments) {
  Scope scope{outer.frame, &outer};
  if (arguments.size() != graph.inputs.size())
    fail("its graph takes {} inputs, and gets {}", graph.inputs.size(), arguments.size());
  for (std::size_t at = 0; at < arguments.size(); ++at)
    scope.values[graph.inputs[at].name] = std::move(arguments[at]);
  return walk(graph, scope);
}

Results Tracer::expand(const Function& function, const Node& node, const Frame& caller,
                       const std::vector<Value*>& inputs) {
  Frame frame{opset_of(function, definition_)};
  for (const auto& [name, attribute] : function.defaults) frame.attributes[name] = &attribute;
  for (const auto& [name, attribute] : node.attributes) {
    if (const Attribute* const given = caller.resolve(attribute)) frame.attributes[name] = given;
  }
  const std::vector<Port>& parameters = function.body.inputs;
  if (inputs.size() > parameters.size())
    fail("it takes {} inputs, and gets {}", parameters.size(), inputs.size());
  Scope scope{frame};
  for (std::size_t at = 0; at < parameters.size(); ++at)
    scope.values[parameters[at].name] = at < inputs.size() && inputs[at] != nullptr ? *inputs[at] : Value();
  return walk(function.body, scope);
}

Results Tracer::walk(const Graph& graph, Scope& scope) {
  if (++depth_ > deepest_nesting) fail("graphs and functions nest more than {} deep", deepest_nesting);
  spend(1 + std::ssize(graph.initializers));
  scope.values.insert(graph.initializers.begin(), graph.initializers.end());
  for (const Node& node : graph.nodes) {
    try {
      visit(node, scope);
    } catch (Question& question) {
      if (question.asker.empty()) question.asker = label(node);
      throw;
    } catch (const Error&) {
      rethrow_within(label(node) + ": ");
    }
  }
  Results results;
  for (const Port& output : graph.outputs) {
    const Value* const value = scope.find(output.name);
    if (value == nullptr) fail("the output {} is an input that was left out", shown(output.name));
    results.push_back(*value);
  }
  --depth_;
  return results;
}

void Tracer::visit(const Node& node, Scope& scope) {
  spend(1);
  std::vector<Value*> inputs;
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? nullptr : scope.find(name));
  Results results;
  if (const auto function = definition_.functions.find(node.op); function != definition_.functions.end()) {
    results = expand(function->second, node, scope.frame, inputs);
  } else {
    const Call call(*this, scope, node, inputs);
    results = find_operator(node.op)->apply(call);
    follow_sizes(call, results, [&](std::vector<Value*> others) {
      return find_operator(node.op)->apply(Call(*this, scope, node, std::move(others)));
    });
  }
  const bool reads_inputs =
      std::ranges::any_of(inputs, [](const Value* input) { return input != nullptr && input->reads_inputs; });
  for (std::size_t at = 0; at < node.outputs.size(); ++at) {
    if (node.outputs[at].empty()) continue;
    if (at >= results.size()) fail<UnsupportedError>("it has no output {}", at);
    results[at].reads_inputs |= reads_inputs && !results[at].sizes;
    if (!scope.values.emplace(node.outputs[at], std::move(results[at])).second)
      fail("{} already has a value", shown(node.outputs[at]));
  }
}

void Tracer::settle(Value& value) {
  if (!value.tensor.is_traced()) {
    value = Value::of_constant(contiguous(value.tensor));
  } else if (has_symbols_ && !value.reads_inputs) {
    fail<ShapeError>("it needs a value that is computed from symbolic sizes");
  } else if (answers_.empty()) {
    throw Question{value};
  } else {
    value = Value::of_constant(answers_.front());
    answers_ = answers_.subspan(1);
  }
}

void Tracer::spend(std::int64_t steps) {
  if (steps > most_traced_nodes - steps_)
    fail<UnsupportedError>("with functions and loops expanded, the model has over {} nodes",
                           most_traced_nodes);
  steps_ += std::max<std::int64_t>(steps, 0);
}

}  // namespace tenweld::onnx
