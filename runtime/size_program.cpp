#include "runtime/size_program.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/interval.h"
#include "ir/invariant.h"
#include "runtime/error.h"

namespace tenweld::runtime {

SizeProgram::SizeProgram(std::vector<ir::Symbol> symbols)
    : symbols_(std::move(symbols)), initial_values_(symbols_.size()) {}

int SizeProgram::add(const ir::Index& index) {
  std::optional<int> sum;
  for (const ir::Term& term : index.terms()) {
    int product = add_atom(term.factors.front());
    for (const ir::Atom& factor : std::span(term.factors).subspan(1)) {
      product = add_instruction(Code::multiply, product, add_atom(factor));
    }
    if (term.coefficient != 1)
      product = add_instruction(Code::multiply, product, add_constant(term.coefficient));
    sum = sum ? add_instruction(Code::add, *sum, product) : product;
  }
  if (!sum) return add_constant(index.constant());
  return index.constant() == 0 ? *sum : add_instruction(Code::add, *sum, add_constant(index.constant()));
}

int SizeProgram::add_constant(std::int64_t constant) {
  const auto [entry, is_new] = constants_.emplace(constant, initial_values_.size());
  if (is_new) initial_values_.push_back(constant);
  return entry->second;
}

int SizeProgram::add_atom(const ir::Atom& atom) {
  if (atom->kind != ir::AtomNode::Kind::symbol) {
    const int left = add(atom->left);
    return add_instruction(Code::atom, left, add(atom->right), atom->kind);
  }
  const auto symbol = std::ranges::find(symbols_, atom);
  ir::invariant(symbol != symbols_.end(), "a size mentions a symbol that no call passes");
  return static_cast<int>(symbol - symbols_.begin());
}

int SizeProgram::add_instruction(Code code, int left, int right, ir::AtomNode::Kind atom) {
  const auto [entry, is_new] = results_.emplace(std::tuple(code, atom, left, right), initial_values_.size());
  if (is_new) {
    instructions_.push_back({code, atom, left, right, entry->second});
    initial_values_.push_back(0);
  }
  return entry->second;
}

void SizeProgram::evaluate(std::span<const std::int64_t> symbol_values, std::int64_t* values) const {
  ir::invariant(symbol_values.size() == symbols_.size(), "a call must pass every symbol");
  std::ranges::copy(initial_values_, values);
  std::ranges::copy(symbol_values, values);
  for (const Instruction& instruction : instructions_) {
    const std::int64_t left = values[instruction.left];
    const std::int64_t right = values[instruction.right];
    std::int64_t* const result = &values[instruction.result];
    if (instruction.code == Code::atom) {
      *result = ir::apply(instruction.atom, left, right);
    } else if (instruction.code == Code::add ? __builtin_add_overflow(left, right, result)
                                             : __builtin_mul_overflow(left, right, result)) {
      throw Error(fmt::format("a size overflows 64 bits: {} {} {}", left,
                              instruction.code == Code::add ? '+' : '*', right));
    }
  }
}

}  // namespace tenweld::runtime
