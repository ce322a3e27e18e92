// A model as plain data, so that only the reader sees protobuf.
#pragma once

#include <set>

#include "formats/onnx/value.h"

namespace tenweld::onnx {

struct Graph;

// A single number or text is a list of one.
struct Attribute {
  Integers integers;
  std::vector<double> reals;
  std::vector<std::string> texts;
  std::optional<Value> tensor;
  std::shared_ptr<const Graph> graph;
  std::string reference;  // in a function's body: the caller's attribute that it stands for
};
using Attributes = std::map<std::string, Attribute, std::less<>>;

// An operator or a function. ONNX's own domain is the empty one.
struct OperatorId {
  std::string domain, name, overload;

  auto operator<=>(const OperatorId&) const = default;
};

struct Node {
  std::string name;
  OperatorId op;
  std::vector<std::string> inputs, outputs;  // an empty name leaves out an optional one
  Attributes attributes;
};

struct Graph {
  std::vector<Port> inputs, outputs;
  std::map<std::string, Value> initializers;
  std::vector<Node> nodes;
};

using Opsets = std::map<std::string, std::int64_t>;  // by domain

struct Function {
  Graph body;
  Attributes defaults;
  Opsets opsets;
};

struct Definition {
  Function main;
  std::map<OperatorId, Function> functions;
  Metadata metadata;
  std::set<std::string> unsupported;  // what the reader had to leave out
};

// The limits on a model.
inline constexpr int deepest_nesting = 64;  // of subgraphs and function calls
inline constexpr std::int64_t most_traced_nodes = 500'000;

}  // namespace tenweld::onnx
