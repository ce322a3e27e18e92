#include "ir/loops.h"

namespace tenweld::ir {
namespace {

void walk(const std::vector<Statement>& statements, int depth,
          const std::function<void(const Statement&, int)>& visit) {
  for (const Statement& statement : statements) {
    visit(statement, depth);
    walk(statement.body, statement.kind == Statement::Kind::loop ? depth + 1 : depth, visit);
    walk(statement.otherwise, depth, visit);
  }
}

}  // namespace

void for_each_statement(const LoopKernel& kernel, const std::function<void(const Statement&, int)>& visit) {
  walk(kernel.body, 0, visit);
}

}  // namespace tenweld::ir
