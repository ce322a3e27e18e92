#pragma once

#include "api/core/node.h"
#include "runtime/fork.h"

namespace tenweld::detail {

// Guards what evaluation changes in the nodes that threads share. Drop no Tensor under it: the owner of
// borrowed memory may run any code.
class GraphLock : runtime::ForkSafeLock {
 public:
  GraphLock();
};

// Each node that the roots wait on, once, operands first. An evaluated node is a leaf. It is valid until the
// lock is released or another Walk starts.
class Walk {
 public:
  Walk(const GraphLock& lock, std::span<const Tensor> roots);

  [[nodiscard]] const std::vector<const Tensor*>& order() const { return order_; }
  // By position: true if a Tensor outside the walked graph points to the node.
  [[nodiscard]] std::vector<bool> held_outside() const;
  // Where the nodes that `is_old` picks meet the others, or the roots: the nearest that are worth storing.
  [[nodiscard]] std::vector<Tensor> frontier(bool (*is_old)(const Node&)) const;

 private:
  std::span<const Tensor> roots_;
  std::vector<const Tensor*> order_;
};

}  // namespace tenweld::detail
