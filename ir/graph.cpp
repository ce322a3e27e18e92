#include "ir/graph.h"

#include "ir/hash.h"

namespace tenweld::ir {

NodeId Graph::add(Node node) {
  std::uint64_t hash =
      mix(static_cast<std::uint64_t>(node.op) << 8 | static_cast<std::uint64_t>(node.dtype), node.bits);
  for (const Index& extent : node.shape) hash = mix(hash, extent.hash());
  for (const Index& attribute : node.attributes) hash = mix(hash, attribute.hash());
  for (const NodeId operand : node.operands) hash = mix(hash, operand);

  for (auto [candidate, end] = by_hash_.equal_range(hash); candidate != end; ++candidate) {
    if (nodes_[candidate->second] == node) return candidate->second;
  }
  const auto id = static_cast<NodeId>(nodes_.size());
  nodes_.push_back(std::move(node));
  by_hash_.emplace(hash, id);
  return id;
}

}  // namespace tenweld::ir
