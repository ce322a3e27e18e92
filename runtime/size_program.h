#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "ir/index.h"

namespace tenweld::runtime {

// Index expressions flattened into straight-line code. What they have in common is computed once, so all the
// sizes of a call cost a few nanoseconds for each distinct term.
class SizeProgram {
 public:
  enum class Code : std::uint8_t { add, multiply, atom };
  struct Instruction {
    Code code;
    ir::AtomNode::Kind atom;
    int left, right, result;
  };

  explicit SizeProgram(std::vector<ir::Symbol> symbols = {});

  // Where evaluate() will leave the value of the index, which mentions only the program's symbols.
  int add(const ir::Index& index);

  [[nodiscard]] std::size_t value_count() const { return initial_values_.size(); }
  [[nodiscard]] const std::vector<std::int64_t>& initial_values() const { return initial_values_; }
  [[nodiscard]] const std::vector<Instruction>& instructions() const { return instructions_; }

  // Fills value_count() values. Throws Error if one overflows.
  void evaluate(std::span<const std::int64_t> symbol_values, std::int64_t* values) const;

 private:
  int add_constant(std::int64_t constant);
  int add_atom(const ir::Atom& atom);
  int add_instruction(Code code, int left, int right, ir::AtomNode::Kind atom = {});

  std::vector<ir::Symbol> symbols_;
  std::vector<std::int64_t> initial_values_;  // the symbols' places come first
  std::vector<Instruction> instructions_;
  std::map<std::int64_t, int> constants_;
  std::map<std::tuple<Code, ir::AtomNode::Kind, int, int>, int> results_;
};

}  // namespace tenweld::runtime
