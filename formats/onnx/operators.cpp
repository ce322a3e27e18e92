#include "formats/onnx/operators.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/contents.h"
#include "formats/onnx/read.h"

namespace tenweld::onnx {
namespace {

const std::map<std::string_view, Operator>& table() {
  static const auto operators = [] {
    std::map<std::string_view, Operator> all;
    for (const auto family : {control_operators, convolution_operators, elementwise_operators,
                              indexing_operators, layer_operators, quantized_operators, recurrent_operators,
                              reduction_operators, sampling_operators, shape_operators, signal_operators}) {
      for (const Operator& each : family()) all.emplace(each.name, each);
    }
    return all;
  }();
  return operators;
}

std::int64_t version_of(const std::string& domain, const Function& function, const Definition& definition) {
  if (function.opsets.contains(domain)) return function.opsets.at(domain);
  return definition.main.opsets.contains(domain) ? definition.main.opsets.at(domain) : 0;
}

bool understands(const Operator& op, const std::string& attribute) {
  // Before opset 6, this was a hint about memory.
  return attribute == "consumed_inputs" ||
         fmt::format(" {} ", op.attributes).contains(fmt::format(" {} ", attribute));
}

// Only the functions that are called count.
class Survey {
 public:
  explicit Survey(const Definition& definition) : missing(definition.unsupported), definition_(definition) {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows
    for (std::size_t at = 0; at < reached_.size(); ++at) add(reached_[at]->body, *reached_[at]);
  }

  std::set<std::string> missing;

 private:
  void add(const Graph& graph, const Function& owner) {
    for (const Node& node : graph.nodes) {
      for (const auto& [name, attribute] : node.attributes) {
        if (attribute.graph) add(*attribute.graph, owner);
      }
      const auto function = definition_.functions.find(node.op);
      if (function == definition_.functions.end()) {
        add(node, version_of(node.op.domain, owner, definition_));
      } else if (seen_.insert(&function->second).second) {
        reached_.push_back(&function->second);
      }
    }
  }

  void add(const Node& node, std::int64_t opset) {
    const auto lacks = [&](const std::string& detail) {
      const std::string name = node.op.domain.empty() ? node.op.name : node.op.domain + "." + node.op.name;
      missing.insert(fmt::format("{}{} (opset {})", plain_name(name), detail, opset));
    };
    const Operator* const op = find_operator(node.op);
    if (op == nullptr || opset < op->since || opset > newest_opset) return lacks("");
    for (const auto& [name, attribute] : node.attributes) {
      if (!understands(*op, name)) lacks(" with the attribute " + plain_name(name));
      if (name != "to" || attribute.integers.size() != 1 || !attribute.reference.empty()) continue;
      try {
        dtype_from_onnx(attribute.integers.front());
      } catch (const UnsupportedError& error) {
        missing.insert(error.what());
      }
    }
  }

  const Definition& definition_;
  std::vector<const Function*> reached_{&definition_.main};
  std::set<const Function*> seen_;
};

}  // namespace

const Operator* find_operator(const OperatorId& id) {
  const auto found = table().find(id.name);
  return id.domain.empty() && found != table().end() ? &found->second : nullptr;
}

std::int64_t opset_of(const Function& function, const Definition& definition) {
  return version_of("", function, definition);
}

void require_supported(const Definition& definition) {
  const std::int64_t opset = opset_of(definition.main, definition);
  if (definition.main.opsets.empty()) fail("it is cut short, or names no opset");
  const Survey survey(definition);
  if (survey.missing.empty()) return;
  fail<UnsupportedError>(
      "not supported: {}{}", fmt::join(survey.missing, "; "),
      opset > newest_opset ? fmt::format("; the newest known opset is {}", newest_opset) : "");
}

std::string plain_name(const std::string& name) {
  const std::string quoted = formats::shown(name);
  return !name.empty() && quoted == '"' + name + '"' ? name : quoted;
}

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const auto& [name, op] : table()) names.emplace_back(name);
  return names;
}

}  // namespace tenweld::onnx
