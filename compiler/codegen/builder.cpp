#include "compiler/codegen/builder.h"

#include <algorithm>

namespace tenweld::compiler {
namespace {

using ir::Statement;
using ir::Value;

int number_in(std::vector<int>& list, int item) {
  const auto position = std::ranges::find(list, item) - list.begin();
  if (position == std::ssize(list)) list.push_back(item);
  return static_cast<int>(position);
}

}  // namespace

Value Builder::define(ir::DType dtype, int lanes, Statement statement) {
  const Value result{next_value_++, dtype, lanes};
  statement.result = result;
  add(std::move(statement));
  return result;
}

Value Builder::literal(const ir::Literal& value, int lanes) {
  return define(value.dtype, lanes, {.kind = Statement::Kind::literal, .number = value.bits});
}

Value Builder::apply(ir::Op op, ir::DType result, const std::vector<Value>& operands) {
  return define(result, operands.back().lanes,
                {.kind = Statement::Kind::apply, .arguments = {operands.begin(), operands.end()}, .op = op});
}

Value Builder::call(std::string helper, Value form, std::vector<ir::Argument> arguments) {
  return define(form.dtype, form.lanes,
                {.kind = Statement::Kind::call,
                 .arguments = std::move(arguments),
                 .text = std::move(helper),
                 .form = form});
}

void Builder::call_for_effect(std::string helper, Value form, std::vector<ir::Argument> arguments) {
  add({.kind = Statement::Kind::call,
       .arguments = std::move(arguments),
       .text = std::move(helper),
       .form = form});
}

std::vector<Statement> Builder::block(const ir::Symbol& symbol, const Body& body) {
  Scope scope{current_, symbol};
  current_ = &scope;
  body();
  current_ = scope.parent;
  return std::move(scope.statements);
}

void Builder::loop(const ir::Axis& axis, const Body& body, int unrolled) {
  const auto add_loop = [&] {
    add({.kind = Statement::Kind::loop,
         .arguments = {axis.extent},
         .number = static_cast<std::uint64_t>(unrolled),
         .symbol = axis.symbol,
         .body = block(axis.symbol, body)});
  };
  if (axis.extent.interval().low > 0) return add_loop();
  // A load may be valid only if the loop runs, so it is hoisted no further than a test for that.
  std::vector<Statement> guarded = block(nullptr, add_loop);
  if (guarded.size() == 1) return add(std::move(guarded[0]));
  add({.kind = Statement::Kind::branch, .arguments = {axis.extent - 1}, .body = std::move(guarded)});
}

void Builder::branch(const ir::Index& nonnegative, const Body& body, const Body& otherwise) {
  if (nonnegative.interval().low >= 0) return body();
  if (nonnegative.interval().high < 0) return otherwise ? otherwise() : void();
  Statement statement{
      .kind = Statement::Kind::branch, .arguments = {nonnegative}, .body = block(nullptr, body)};
  if (otherwise) statement.otherwise = block(nullptr, otherwise);
  add(std::move(statement));
}

ir::Address Builder::address(int array, ir::Index offset, bool written) {
  const int number = number_in(arrays, array);
  writes.resize(arrays.size());
  writes[number] = writes[number] || written;
  return {number, std::move(offset), written};
}

std::uint64_t Builder::parameter_number(int parameter) { return number_in(parameters, parameter); }

std::uint64_t Builder::check_number(const ir::IndexCheck& check) {
  const auto same = [&](const ir::IndexCheck& other) {
    return other.op == check.op && other.extent == check.extent;
  };
  const auto position = std::ranges::find_if(checks, same) - checks.begin();
  if (position == std::ssize(checks)) checks.push_back(check);
  return position + 1;
}

}  // namespace tenweld::compiler
