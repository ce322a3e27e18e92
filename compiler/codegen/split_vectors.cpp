#include "compiler/codegen/split_vectors.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

namespace tenweld::compiler {
namespace {

using ir::Address;
using ir::Argument;
using ir::DType;
using ir::Index;
using ir::Statement;
using ir::Value;

// A statement runs in parts that fill a register with its widest dtype, and leaves its result in those
// pieces. Operands are halved or joined to match.
class Splitter {
 public:
  Splitter(const ir::LoopKernel& kernel, const ir::Target& target) : register_bytes_(target.vector_bytes) {
    for_each_statement(kernel, [&](const Statement& statement, int /*depth*/) {
      next_id_ = std::max(next_id_, statement.result.id + 1);
    });
  }

  std::vector<Statement> block(const std::vector<Statement>& statements) {
    std::vector<Statement> outer = std::exchange(written_, {});
    for (const Statement& statement : statements) split(statement);
    return std::exchange(written_, std::move(outer));
  }

 private:
  [[nodiscard]] int width_of(Value value) const {
    return std::min(value.lanes, register_bytes_ / size_of(value.dtype));
  }

  Value define(DType dtype, int lanes, Statement statement) {
    statement.result = {next_id_++, dtype, lanes};
    return written_.emplace_back(std::move(statement)).result;
  }

  Value call(const char* helper, Value form, DType dtype, int lanes, std::vector<Argument> arguments) {
    return define(
        dtype, lanes,
        {.kind = Statement::Kind::call, .arguments = std::move(arguments), .text = helper, .form = form});
  }

  Value apply(ir::Op op, Value a, Value b) {
    return define(a.dtype, a.lanes, {.kind = Statement::Kind::apply, .arguments = {a, b}, .op = op});
  }

  [[nodiscard]] std::vector<Value> pieces_of(Value value) const {
    const auto found = pieces_.find(value.id);
    return found != pieces_.end() ? found->second : std::vector{value};
  }

  Value join(std::span<const Value> pieces) {
    if (pieces.size() == 1) return pieces[0];
    const Value low = join(pieces.first(pieces.size() / 2));
    const Value high = join(pieces.last(pieces.size() / 2));
    return call("joined_halves", {.dtype = low.dtype, .lanes = 2 * low.lanes}, low.dtype, 2 * low.lanes,
                {low, high});
  }

  // Lanes [first, first + width) of a value, or of a set of lanes.
  Value slice(Value value, int first, int width) {
    if (value.lanes == 0)
      return call("tw_some_lanes", {}, DType::boolean, 0, {value, Index(first), Index(width)});
    if (value.lanes == 1) return value;
    const std::vector<Value> pieces = pieces_of(value);
    const int lanes = pieces[0].lanes;
    if (lanes <= width) return join(std::span(pieces).subspan(first / lanes, width / lanes));
    Value part = pieces[first / lanes];
    while (part.lanes > width) {
      const int half = part.lanes / 2;
      part = call(first % part.lanes < half ? "low_half" : "high_half", part, part.dtype, half, {part});
    }
    return part;
  }

  // How many elements lie between the addresses of two neighbouring lanes.
  static Index lane_step(const Statement& statement) {
    if (statement.text.starts_with("gather") || statement.text.starts_with("scatter")) return 0;
    if (statement.text == "store_interleaved") return std::ssize(statement.arguments) - 1;
    const Index* stride =
        statement.arguments.size() > 1 ? std::get_if<Index>(&statement.arguments[1]) : nullptr;
    return stride != nullptr ? *stride : 1;
  }

  Statement part_of(Statement statement, int first, int width) {
    const Index step = lane_step(statement);
    for (Argument& argument : statement.arguments) {
      if (auto* value = std::get_if<Value>(&argument)) *value = slice(*value, first, width);
      if (auto* address = std::get_if<Address>(&argument)) address->offset = address->offset + step * first;
    }
    statement.form.lanes = width;
    return statement;
  }

  // In the order of the prelude's reductions: each lane of the first half with its twin in the second.
  void reduce(Statement statement) {
    static const std::map<std::string, ir::Op> ops{{"reduce_add", ir::Op::add},
                                                   {"reduce_multiply", ir::Op::multiply},
                                                   {"reduce_maximum", ir::Op::maximum},
                                                   {"reduce_minimum", ir::Op::minimum}};
    const Value whole = std::get<Value>(statement.arguments[0]);
    std::vector<Value> pieces;
    for (int first = 0; first < whole.lanes; first += width_of(whole))
      pieces.push_back(slice(whole, first, width_of(whole)));
    for (std::size_t half = pieces.size() / 2; half > 0; half /= 2) {
      for (std::size_t at = 0; at < half; ++at)
        pieces[at] = apply(ops.at(statement.text), pieces[at], pieces[at + half]);
    }
    statement.arguments[0] = statement.form = pieces[0];
    written_.push_back(std::move(statement));
  }

  void split(const Statement& statement) {
    const Value result = statement.result;
    std::vector<Value> vectors{result};
    for (const Argument& argument : statement.arguments) {
      if (const auto* value = std::get_if<Value>(&argument)) vectors.push_back(*value);
    }
    std::erase_if(vectors, [](Value value) { return value.lanes <= 1; });
    const int lanes = vectors.empty() ? 1 : vectors[0].lanes;
    int width = lanes;
    for (const Value vector : vectors) width = std::min(width, width_of(vector));
    // Masks stay in the pieces that they were made in.
    const auto is_mask = [](Value value) { return value.dtype == DType::boolean; };
    if (statement.kind == Statement::Kind::apply && !vectors.empty() && std::ranges::all_of(vectors, is_mask))
      width = pieces_of(vectors.back())[0].lanes;

    if (width == lanes) {
      Statement whole = statement;
      for (Argument& argument : whole.arguments) {
        if (auto* value = std::get_if<Value>(&argument)) *value = join(pieces_of(*value));
      }
      whole.body = block(statement.body);
      whole.otherwise = block(statement.otherwise);
      written_.push_back(std::move(whole));
    } else if (statement.text.starts_with("reduce_")) {
      reduce(statement);
    } else {
      in_parts(statement, lanes, width);
    }
  }

  void in_parts(const Statement& statement, int lanes, int width) {
    const Value result = statement.result;
    std::vector<Value> parts;
    for (int first = 0; first < lanes; first += width) {
      Statement part = part_of(statement, first, width);
      if (statement.kind == Statement::Kind::assign) part.result = pieces_of(result)[first / width];
      if (statement.kind == Statement::Kind::assign || result.id < 0) {
        written_.push_back(std::move(part));
        continue;
      }
      Value made = define(result.dtype, result.lanes == 0 ? 0 : width, std::move(part));
      if (statement.text == "iota")
        made = apply(ir::Op::add, made, call("from_bits", made, made.dtype, width, {Index(first)}));
      if (result.lanes == 0 && first > 0)
        made = call("tw_more_lanes", {}, DType::boolean, 0, {parts.back(), made, Index(first)});
      parts.push_back(made);
    }
    if (parts.empty()) return;
    if (result.lanes == 0) {
      written_.push_back({.kind = Statement::Kind::lanes, .result = result, .arguments = {parts.back()}});
    } else {
      pieces_[result.id] = std::move(parts);
    }
  }

  int register_bytes_;
  int next_id_ = 0;
  std::map<int, std::vector<Value>> pieces_;  // by the id of the whole
  std::vector<Statement> written_;
};

}  // namespace

ir::LoopKernel split_wide_vectors(const ir::LoopKernel& kernel, const ir::Target& target) {
  ir::LoopKernel narrow = kernel;
  narrow.body = Splitter(kernel, target).block(kernel.body);
  return narrow;
}

}  // namespace tenweld::compiler
