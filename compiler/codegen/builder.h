#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/loops.h"
#include "ir/plan.h"

namespace tenweld::compiler {

// A block of statements that is still open.
struct Scope {
  Scope* parent = nullptr;
  ir::Symbol symbol;  // of its loop. Nothing is hoisted out of a scope that has none
  std::vector<ir::Statement> statements;
  std::unordered_map<ir::Expr, ir::Value> values;
  std::map<std::pair<ir::Expr, int>, ir::Value> splats;  // by scalar and lanes
  std::set<ir::Symbol> positions;
};

// Appends statements to a kernel, and numbers its values, arrays, parameters and checks in order of first
// use, so that equal kernels come out equal.
class Builder {
 public:
  using Body = std::function<void()>;

  Scope*& scope() { return current_; }
  void add(ir::Statement statement) { current_->statements.push_back(std::move(statement)); }
  // Gives the statement a new result.
  ir::Value define(ir::DType dtype, int lanes, ir::Statement statement);
  ir::Value literal(const ir::Literal& value, int lanes);
  ir::Value apply(ir::Op op, ir::DType result, const std::vector<ir::Value>& operands);
  // A helper of the type `form` that gives such a value.
  ir::Value call(std::string helper, ir::Value form, std::vector<ir::Argument> arguments);
  void call_for_effect(std::string helper, ir::Value form, std::vector<ir::Argument> arguments);

  // Runs `body` in a new scope, and gives its statements.
  std::vector<ir::Statement> block(const ir::Symbol& symbol, const Body& body);
  void loop(const ir::Axis& axis, const Body& body, int unrolled = 1);
  void branch(const ir::Index& nonnegative, const Body& body, const Body& otherwise = {});

  ir::Address address(int array, ir::Index offset, bool written);
  std::uint64_t parameter_number(int parameter);
  std::uint64_t check_number(const ir::IndexCheck& check);

  // The program's numbers for what the kernel uses.
  std::vector<int> arrays, parameters;
  std::vector<bool> writes;
  std::vector<ir::IndexCheck> checks;

 private:
  Scope* current_ = nullptr;
  int next_value_ = 0;
};

}  // namespace tenweld::compiler
