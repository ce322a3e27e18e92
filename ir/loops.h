#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "ir/plan.h"
#include "ir/stages.h"

namespace tenweld::ir {

// A variable. A scalar has one lane; none marks a set of lanes, a bit for each.
struct Value {
  int id = -1;
  DType dtype = DType::f32;
  int lanes = 1;
};

struct Address {
  int array = 0;  // in LoopKernel::arrays
  Index offset;
  bool written = false;
};

using Argument = std::variant<Value, Index, Address>;

struct Statement {
  enum class Kind : std::uint8_t {
    loop,      // `body` for each `symbol` in [0, arguments[0]); unrolled `number` times
    leave,     // the innermost loop, if the boolean arguments[0] is true
    branch,    // `body` if arguments[0] >= 0, else `otherwise`
    memoised,  // `body`, unless this thread last ran it with the key arguments[0]; `number` is the key's slot
    bind,      // symbol = arguments[0], an index or an integer value
    literal,   // result = the bits `number`
    parameter,  // result = parameter `number`
    apply,      // result = op(arguments)
    call,       // result = helper(arguments), for the prelude's type `form`; it may have no result
    lanes,      // result = the lanes in all the arguments: sets of lanes, and index pairs [first, end)
    declare,    // result is a variable, set to arguments[0] if there is one
    assign,     // result = arguments[0]
    check,      // fails check `number` if the set arguments[0] holds a lane; arguments[1] has the indices
    comment,    // `text`
  };

  Kind kind = Kind::comment;
  Value result;
  std::vector<Argument> arguments;
  Op op = Op::literal;
  std::string text;  // the helper's name
  Value form;
  std::uint64_t number = 0;
  Symbol symbol;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
};

// A kernel as loops over vectors, which is what its C says.
struct LoopKernel {
  // Those whose storage is `tile` lie in the scratch. The others are the step's arrays, in order.
  std::vector<Array> arrays;
  std::vector<Symbol> sizes;  // the run-time symbols that it is passed
  Symbol task;
  std::vector<Statement> body;  // of one task
};

// Visits each statement with the number of loops around it. The loop over tasks doesn't count.
void for_each_statement(const LoopKernel& kernel,
                        const std::function<void(const Statement&, int depth)>& visit);

}  // namespace tenweld::ir
