#include "compiler/kernel_key.h"

#include <algorithm>
#include <unordered_map>

namespace tenweld::compiler {
namespace {

using ir::Expr;
using Kind = ir::ExprNode::Kind;

class KeyWriter {
 public:
  explicit KeyWriter(const ir::Program& program) : program_(program) {}

  KernelKey run(const ir::Kernel& kernel) && {
    put(kernel.setup, kernel.shared, kernel.stages);
    return std::move(key_);
  }

 private:
  template <typename... Items>
  void put(const Items&... items) {
    (write(items), ...);
  }

  template <typename Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  void write(Number number) {
    key_.text.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  template <typename Item>
  void write(const std::vector<Item>& items) {
    write(items.size());
    for (const Item& item : items) write(item);
  }
  void write(const std::string& text) { key_.text.append(text) += '\0'; }
  void write(const ir::Index& index) { put(index.constant(), index.terms()); }
  void write(const ir::Term& term) { put(term.coefficient, term.factors); }
  void write(const ir::Axis& axis) { put(axis.symbol, axis.extent, axis.ordered); }
  void write(const ir::Store& store) { put(store.place, store.value, store.combiner); }
  void write(const ir::Stage& stage) { put(stage.kind, stage.halo, stage.ops, stage.axes, stage.stores); }

  // Writes the thing's number, and says whether its description has yet to follow.
  bool is_new(const void* thing) {
    const auto [entry, added] = numbers_.emplace(thing, numbers_.size());
    write(entry->second);
    return added;
  }

  void write(const ir::Atom& atom) {
    write(atom->kind);
    if (atom->kind != ir::AtomNode::Kind::symbol) return put(atom->left, atom->right);
    if (!is_new(atom.get())) return;
    put(std::ranges::find(program_.symbols, atom) - program_.symbols.begin(), atom->name, atom->hint,
        atom->interval.low, atom->interval.high, atom->extent.value_or(-1), atom->value != nullptr);
    if (atom->value != nullptr) write(atom->value);
  }

  void write(Expr node) {
    if (!is_new(node)) return;
    put(node->kind, node->dtype, node->op, node->combiner, node->axes, node->indices, node->conditions,
        node->operands);
    if (node->is(Kind::load)) {
      write_array(node->array());
    } else if (node->is(Kind::parameter)) {
      write(key_.parameters.size());
      key_.parameters.push_back(static_cast<int>(node->bits));
    } else {
      write(node->bits);
    }
  }

  void write_array(int number) {
    const ir::Array& array = program_.arrays[number];
    if (!is_new(&array)) return;
    key_.arrays.push_back(number);
    put(array.storage, array.dtype, array.shape, array.strides, array.constant, array.shares >= 0,
        array.storage == ir::Storage::output && program_.in_place[array.slot] >= 0);
    if (array.shares >= 0) write_array(array.shares);
  }

  const ir::Program& program_;
  KernelKey key_;
  std::unordered_map<const void*, int> numbers_;
};

}  // namespace

KernelKey key_of(const ir::Program& program, const ir::Kernel& kernel) {
  return KeyWriter(program).run(kernel);
}

}  // namespace tenweld::compiler
