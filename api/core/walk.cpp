#include "api/core/walk.h"

namespace tenweld::detail {
namespace {

std::mutex graph_mutex;
std::uint64_t last_walk = 0;

}  // namespace

GraphLock::GraphLock() : ForkSafeLock(graph_mutex) {}

Walk::Walk(const GraphLock& /*lock*/, std::span<const Tensor> roots) : roots_(roots) {
  struct Visit {
    const Tensor* tensor;
    std::size_t next_operand;
  };
  constexpr std::size_t usual_size = 64;
  const std::uint64_t walk = ++last_walk;
  std::vector<Visit> path;
  path.reserve(usual_size);
  order_.reserve(usual_size);
  const auto enter = [&](const Tensor& tensor) {
    if (std::exchange(node_of(tensor).walk, walk) != walk) path.push_back({&tensor, 0});
  };
  for (const Tensor& root : roots) {
    for (enter(root); !path.empty();) {
      Node& node = node_of(*path.back().tensor);
      if (path.back().next_operand < node.operands.size()) {
        enter(node.operands[path.back().next_operand++]);
        continue;
      }
      node.position = static_cast<int>(order_.size());
      order_.push_back(path.back().tensor);
      path.pop_back();
    }
  }
}

std::vector<bool> Walk::held_outside() const {
  std::vector<long> uses(order_.size());
  for (const Tensor* tensor : order_) {
    for (const Tensor& operand : node_of(*tensor).operands) ++uses[node_of(operand).position];
  }
  std::vector<bool> held(order_.size());
  for (std::size_t at = 0; at < held.size(); ++at)
    held[at] = Access::node(*order_[at]).use_count() > uses[at];
  return held;
}

std::vector<Tensor> Walk::frontier(bool (*is_old)(const Node&)) const {
  std::vector<Tensor> found;
  std::vector<bool> reached(order_.size());
  for (const Tensor& root : roots_) reached[node_of(root).position] = true;
  for (std::size_t at = order_.size(); at-- > 0;) {
    const Tensor* tensor = order_[at];
    const Node& node = node_of(*tensor);
    if (!reached[node.position] || node.is_evaluated()) continue;
    if (node.worth_storing() && is_old(node)) {
      found.push_back(*tensor);
    } else {
      for (const Tensor& operand : node.operands) reached[node_of(operand).position] = true;
    }
  }
  return found;
}

}  // namespace tenweld::detail
