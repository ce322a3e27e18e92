// Stages as text: a line for each value, under the loops that it lies in.
#include <fmt/format.h>

#include <array>
#include <map>

#include "ir/printable.h"
#include "ir/stages.h"

namespace tenweld::ir {
namespace {

using Kind = ExprNode::Kind;

class KernelPrinter {
 public:
  std::string print(const Kernel& kernel) {
    std::string text = fmt::format("{}kernel over {}\n", kernel.setup ? "set-up " : "", axes(kernel.shared));
    for (const Stage& stage : kernel.stages) {
      constexpr std::array kinds{"map", "scan", "update", "sort", "argsort", "check"};
      text += fmt::format("  {} {}\n", kinds[static_cast<int>(stage.kind)], axes(stage.axes));
      for (const Expr node : stage.nodes()) {
        const std::string value = definition(node);
        const bool is_leaf = node->operands.empty();
        spellings_[node] = is_leaf ? value : fmt::format("v{}", named_values_++);
        if (!is_leaf) text += fmt::format("    {} = {}\n", spellings_[node], value);
      }
      for (const Store& store : stage.stores) {
        text += fmt::format("    {} {}= {}\n", definition(store.place),
                            store.combiner == Combiner::replace ? "" : name(store.combiner),
                            spellings_[store.value]);
      }
    }
    return text;
  }

 private:
  std::string atom(const AtomNode& node) {
    constexpr std::array functions{"", "div", "mod", "min", "max"};
    if (node.kind != AtomNode::Kind::symbol) {
      return fmt::format("{}({}, {})", functions[static_cast<int>(node.kind)], index(node.left),
                         index(node.right));
    }
    if (node.value != nullptr) return spellings_[node.value];
    if (!node.extent) return printable(node.name);
    return fmt::format("{}{}", node.name, numbers_.emplace(node.id, numbers_.size()).first->second);
  }

  std::string index(const Index& value) {
    return spell(value, [&](const AtomNode& node) { return atom(node); });
  }

  std::string axes(const std::vector<Axis>& list) {
    std::vector<std::string> texts;
    for (const Axis& axis : list)
      texts.push_back(fmt::format("{} < {}", atom(*axis.symbol), index(axis.extent)));
    return fmt::format("({})", fmt::join(texts, ", "));
  }

  std::string definition(Expr node) {
    std::vector<std::string> arguments;
    for (const Index& value : node->indices) arguments.push_back(index(value));
    if (node->is(Kind::condition) || node->is(Kind::guard)) arguments[0] += " >= 0";
    for (const Expr operand : node->operands) arguments.push_back(spellings_[operand]);
    for (const Index& condition : node->conditions) arguments.push_back("if " + index(condition) + " >= 0");
    const auto call = [&](std::string_view function) {
      return fmt::format("{}({})", function, fmt::join(arguments, ", "));
    };
    switch (node->kind) {
      case Kind::literal: return to_string(node->literal());
      case Kind::parameter: return fmt::format("parameter{}", node->bits);
      case Kind::index: return call(name(node->dtype));
      case Kind::condition: return call("");
      case Kind::guard: return call("guard");
      case Kind::load: return fmt::format("a{}[{}]", node->array(), fmt::join(arguments, ", "));
      case Kind::apply: return call(node->op == Op::cast ? name(node->dtype) : info(node->op).name);
      case Kind::reduce: return call(name(node->combiner)) + " over " + axes(node->axes);
      case Kind::scan: return "running " + call(name(node->combiner));
      case Kind::checked: return call("checked");
      case Kind::dot: return call("dot");
      default: return call("after");
    }
  }

  std::unordered_map<Expr, std::string> spellings_;
  std::map<std::uint64_t, std::size_t> numbers_;
  int named_values_ = 0;
};

}  // namespace

std::string to_string(const Kernel& kernel) { return KernelPrinter().print(kernel); }

std::string to_string(const Program& program) {
  constexpr std::array storages{"input", "output", "temporary", "prepared", "tile"};
  std::map<int, const Array*> used;
  std::string kernels;
  for (const Kernel& kernel : program.kernels) {
    for (const int array : kernel.arrays_read()) used[array] = &program.arrays[array];
    for (const int array : kernel.arrays_written()) used[array] = &program.arrays[array];
    kernels += to_string(kernel);
  }
  std::string text;
  for (const auto& [number, array] : used) {
    text += fmt::format("a{}: {} {}{}\n", number, storages[static_cast<int>(array->storage)],
                        name(array->dtype), printable(to_string(array->shape)));
  }
  return text + kernels;
}

}  // namespace tenweld::ir
