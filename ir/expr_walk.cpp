// Walks over expressions. They recurse: the passes that build expressions cap their size.
#include <algorithm>
#include <array>
#include <unordered_set>

#include "ir/expr.h"

namespace tenweld::ir {
namespace {

// Most expressions are small, and a search of so few is quicker than a hash table.
class NodeSet {
 public:
  bool insert(Expr node) {
    const auto end = few_.begin() + count_;
    if (std::find(few_.begin(), end, node) != end) return false;
    if (count_ == few_.size()) return rest_.insert(node).second;
    few_[count_++] = node;
    return true;
  }

 private:
  std::array<Expr, 32> few_{};
  std::size_t count_ = 0;
  std::unordered_set<Expr> rest_;
};

void collect(Expr node, const std::function<bool(Expr)>& enter, NodeSet& seen, std::vector<Expr>& order) {
  if (!seen.insert(node)) return;
  if (!enter || enter(node)) {
    for (const Expr operand : node->operands) collect(operand, enter, seen, order);
    for (const Symbol& position : node->positions) collect(position->value, enter, seen, order);
  }
  order.push_back(node);
}

}  // namespace

Rewriter::Rewriter(Bindings bindings) : bindings_(std::move(bindings)) {}

Expr Rewriter::operator()(Expr node) {
  const auto is_free = [&](const auto& binding) { return node->depends_on(binding.first); };
  if (!rule_ && std::ranges::none_of(bindings_, is_free)) return node;
  if (const auto found = done_.find(node); found != done_.end()) return found->second;
  Expr result = rule_ ? rule_(node, *this) : nullptr;
  if (result == nullptr) result = with_rewritten_parts(node);
  done_.emplace(node, result);
  return result;
}

Index Rewriter::operator()(const Index& index) {
  if (index.is_constant()) return index;
  return recombine(substitute(index, [&](const Symbol& symbol) -> std::optional<Index> {
    if (symbol->value != nullptr) {
      const Expr value = (*this)(symbol->value);
      if (value == symbol->value) return std::nullopt;
      return value->pool->position(value, symbol->extent.value_or(largest_extent));
    }
    const auto found = std::ranges::find(bindings_, symbol, &Bindings::value_type::first);
    return found != bindings_.end() ? std::optional(found->second) : std::nullopt;
  }));
}

Expr Rewriter::with_rewritten_parts(Expr node) {
  ExprNode changed{node->kind,     node->dtype,   node->op,         node->combiner, node->bits,
                   node->operands, node->indices, node->conditions, node->axes};
  for (Expr& operand : changed.operands) operand = (*this)(operand);
  if (!bindings_.empty() || !node->positions.empty()) {
    for (Index& index : changed.indices) index = (*this)(index);
    for (Index& condition : changed.conditions) condition = (*this)(condition);
    for (Axis& axis : changed.axes) axis.extent = (*this)(axis.extent);
  } else if (changed.operands == node->operands) {
    return node;
  }
  return node->pool->make(std::move(changed));
}

std::vector<Expr> parts(Expr node) {
  std::vector<Expr> result = node->operands;
  for (const Symbol& position : node->positions) result.push_back(position->value);
  return result;
}

std::vector<Expr> nodes_of(std::span<const Expr> roots, const std::function<bool(Expr)>& enter) {
  NodeSet seen;
  std::vector<Expr> order;
  order.reserve(16);
  for (const Expr root : roots) collect(root, enter, seen, order);
  return order;
}

}  // namespace tenweld::ir
