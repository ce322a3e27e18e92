#include "compiler/codegen/emit_c.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "compiler/prelude/prelude.h"
#include "ir/hash.h"
#include "ir/invariant.h"

namespace tenweld::compiler {
namespace {

using ir::Index;
using ir::Statement;
using ir::Value;
using AtomKind = ir::AtomNode::Kind;

std::string identifier_from(std::string_view text) {
  constexpr std::size_t longest = 24;
  std::string name;
  for (const char character : text.substr(0, longest)) {
    const bool is_plain = (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
                          (character >= '0' && character <= '9');
    name += is_plain ? character : '_';
  }
  return name;
}

class Emitter {
 public:
  Emitter(const ir::LoopKernel& kernel, const ir::Target& target)
      : kernel_(kernel), prelude_(target), blocks_(1) {}

  ir::KernelCode run(const std::string& op, std::vector<std::string>& array_names) && {
    for (std::size_t size = 0; size < kernel_.sizes.size(); ++size) {
      const std::string name = fmt::format("n{}_{}", size, identifier_from(kernel_.sizes[size]->name));
      line("const tw_index {} = scalars[{}];", name, size);
      blocks_.back().names.emplace_back(Index(kernel_.sizes[size]), name);
    }
    const std::string header = declare_arrays();
    nested("for (tw_index task = begin; task < end; ++task) {", kernel_.body, kernel_.task, "task");
    line("return 0;");

    std::uint64_t hash = 0;
    for (const char character : header + blocks_[0].text)
      hash = ir::mix(hash, static_cast<unsigned char>(character));
    const std::string name = fmt::format("{}_{:012x}", identifier_from(op), hash >> 16);
    const std::string attributes = prelude_.function_attributes();
    array_names = array_names_;
    return {name, prelude_.definitions(),
            fmt::format("{}{}{}int {}(void* const* arrays, const tw_index* scalars, char* scratch, tw_index "
                        "begin, tw_index end) {{\n{}}}\n",
                        header, attributes, attributes.empty() ? "" : "\n", name, blocks_[0].text)};
  }

 private:
  struct Block {
    std::string text;
    std::vector<std::pair<Index, std::string>> names;  // of atoms
  };

  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    line_in(blocks_.size() - 1, fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  void line_in(std::size_t depth, const std::string& text) {
    blocks_[depth].text.append(2 * (depth + 1), ' ').append(text) += '\n';
  }

  std::string declare_arrays() {
    std::string header = "/* Arrays:\n";
    std::map<std::string, int> counts;
    int passed = 0;
    for (const ir::Array& array : kernel_.arrays) {
      const bool is_tile = array.storage == ir::Storage::tile;
      const bool is_input = array.storage == ir::Storage::input;
      const bool is_output = array.storage == ir::Storage::output;
      const std::string prefix = is_tile ? "panel" : is_input ? "in" : is_output ? "out" : "tmp";
      const std::string& name = array_names_.emplace_back(prefix + std::to_string(counts[prefix]++));
      const std::string element = prelude_.element(array.dtype);
      if (is_tile) {
        line("{0}* const {1} = ({0}*)(scratch + {2});", element, name, index(array.offset));
        continue;
      }
      line("{}{}* const {} = arrays[{}];", is_input ? "const " : "", element, name, passed++);
      std::vector<std::string> extents;
      for (const Index& extent : array.shape) extents.push_back(in_a_comment(extent));
      header += fmt::format(" *   {:<6}{}[{}]  {}\n", name, ir::name(array.dtype), fmt::join(extents, ", "),
                            is_input    ? "INPUT"
                            : is_output ? "OUTPUT"
                                        : "TMP");
    }
    return header + " */\n";
  }

  static std::string in_a_comment(const Index& extent) {
    return spell(extent, [](const ir::AtomNode& atom) {
      if (atom.kind == AtomKind::symbol) return identifier_from(atom.name);
      constexpr std::array functions{"", "div", "mod", "min", "max"};
      return fmt::format("{}({}, {})", functions[static_cast<int>(atom.kind)], in_a_comment(atom.left),
                         in_a_comment(atom.right));
    });
  }

  std::string fresh_name(std::string_view stem) { return fmt::format("{}{}", stem, next_name_++); }

  // The atom's name, and the depth of the block that holds it. A compound one is computed as far out as it
  // can be.
  std::pair<std::string, std::size_t> name_of(const ir::AtomNode& atom) {
    for (std::size_t depth = blocks_.size(); depth-- > 0;) {
      for (const auto& [known, name] : blocks_[depth].names) {
        const ir::AtomNode& other = *known.terms()[0].factors[0];
        if (other.hash == atom.hash && other.kind == atom.kind && other.id == atom.id &&
            other.left == atom.left && other.right == atom.right)
          return {name, depth};
      }
    }
    ir::invariant(atom.kind != AtomKind::symbol, "a loop variable is used outside its loop");
    std::size_t depth = 0;
    const auto operand = [&](const Index& value) {
      return spell(value, [&](const ir::AtomNode& inner) {
        auto [name, at] = name_of(inner);
        depth = std::max(depth, at);
        return name;
      });
    };
    const std::string left = operand(atom.left);
    const std::string right = operand(atom.right);
    const bool divides = atom.kind == AtomKind::floor_div || atom.kind == AtomKind::mod;
    constexpr std::array helpers{"", "floor_div", "floor_mod", "min", "max"};
    const std::string value =
        divides && atom.left.interval().low >= 0 && atom.right.is_constant()
            ? fmt::format("(tw_lanes)({}) {} {}", left, atom.kind == AtomKind::mod ? '%' : '/', right)
            : fmt::format("{}({}, {})", prelude_.index_helper(helpers[static_cast<int>(atom.kind)]), left,
                          right);
    const std::string name = fresh_name("x");
    line_in(depth, fmt::format("const tw_index {} = {};", name, value));
    blocks_[depth].names.emplace_back(Index(std::make_shared<const ir::AtomNode>(atom)), name);
    return {name, depth};
  }

  std::string index(const Index& value) {
    return spell(value, [&](const ir::AtomNode& atom) { return name_of(atom).first; });
  }

  static VectorType form_of(Value value) { return {value.dtype, value.lanes}; }
  std::string type(Value value) { return value.lanes == 0 ? "tw_lanes" : prelude_.type(form_of(value)); }
  static std::string name(Value value) { return fmt::format("v{}", value.id); }

  std::string argument(const ir::Argument& given) {
    if (const auto* value = std::get_if<Value>(&given)) return name(*value);
    if (const auto* value = std::get_if<Index>(&given)) return index(*value);
    const auto& address = std::get<ir::Address>(given);
    const std::string& array = array_names_[address.array];
    return address.offset == 0 ? array : fmt::format("{} + ({})", array, index(address.offset));
  }

  std::string call(const Statement& statement, std::vector<std::string> arguments) {
    std::string helper;
    if (statement.text == "load_shuffled") {
      helper = prelude_.load_shuffled(form_of(statement.form),
                                      static_cast<int>(std::get<Index>(statement.arguments[1]).constant()));
      arguments.pop_back();
    } else if (statement.text == "store_interleaved") {
      helper = prelude_.store_interleaved(form_of(statement.form), static_cast<int>(arguments.size()) - 1);
    } else {
      helper = prelude_.helper(statement.text, form_of(statement.form));
    }
    if (statement.text.ends_with("sort")) arguments.back().insert(0, "(char*)");
    return fmt::format("{}({})", helper, fmt::join(arguments, ", "));
  }

  std::string lane_set(const Statement& statement, const std::vector<std::string>& arguments) {
    std::vector<std::string> sets;
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      if (std::holds_alternative<Value>(statement.arguments[at])) {
        sets.push_back(arguments[at]);
      } else {
        sets.push_back(
            fmt::format("{}({}, {})", prelude_.index_helper("lane_range"), arguments[at], arguments[at + 1]));
        ++at;
      }
    }
    return fmt::format("{}", fmt::join(sets, " & "));
  }

  std::string right_side(const Statement& statement, const std::vector<std::string>& arguments) {
    const Value result = statement.result;
    switch (statement.kind) {
      case Statement::Kind::literal: return prelude_.literal({result.dtype, statement.number}, result.lanes);
      case Statement::Kind::parameter:
        return fmt::format("{}(scalars[{}])", prelude_.helper("from_bits", form_of(result)),
                           kernel_.sizes.size() + statement.number);
      case Statement::Kind::apply:
        return prelude_.apply(statement.op, form_of(std::get<Value>(statement.arguments.back())),
                              result.dtype, arguments);
      case Statement::Kind::lanes: return lane_set(statement, arguments);
      default: return call(statement, arguments);
    }
  }

  void nested(const std::string& opening, const std::vector<Statement>& body,
              const ir::Symbol& symbol = nullptr, const std::string& name = {}) {
    blocks_.emplace_back();
    if (symbol) blocks_.back().names.emplace_back(Index(symbol), name);
    for (const Statement& statement : body) emit(statement);
    const std::string text = std::move(blocks_.back().text);
    blocks_.pop_back();
    line("{}", opening);
    blocks_.back().text += text;
    line("}}");
  }

  void emit_branch(const Statement& statement) {
    const auto& test = std::get<Index>(statement.arguments[0]);

    const std::string opening =
        fmt::format("if ({} >= {}) {{", index(test - test.constant()), -test.constant());
    if (statement.otherwise.empty()) return nested(opening, statement.body);
    // Both sides first, since either may hoist an index to just before the test.
    const auto side = [&](const std::vector<Statement>& body) {
      blocks_.emplace_back();
      for (const Statement& inner : body) emit(inner);
      std::string text = std::move(blocks_.back().text);
      blocks_.pop_back();
      return text;
    };
    const std::string taken = side(statement.body);
    const std::string otherwise = side(statement.otherwise);
    line("{}", opening);
    blocks_.back().text += taken;
    line("}} else {{");
    blocks_.back().text += otherwise;
    line("}}");
  }

  void emit(const Statement& statement) {
    if (statement.kind == Statement::Kind::branch) return emit_branch(statement);
    std::vector<std::string> arguments;
    for (const ir::Argument& given : statement.arguments) arguments.push_back(argument(given));
    const Value result = statement.result;
    switch (statement.kind) {
      case Statement::Kind::loop: {
        const std::string counter = fresh_name(statement.symbol->name);
        const std::string hint =
            statement.number > 1 ? fmt::format("_Pragma(\"GCC unroll {}\") ", statement.number) : "";
        return nested(
            fmt::format("{2}for (tw_index {0} = 0; {0} < {1}; ++{0}) {{", counter, arguments[0], hint),
            statement.body, statement.symbol, counter);
      }
      case Statement::Kind::memoised: {
        const std::string key = fmt::format("((tw_index*)scratch)[{}]", statement.number);
        nested(fmt::format("if ({} != {}) {{", key, arguments[0]), statement.body);
        return line("{} = {};", key, arguments[0]);
      }
      case Statement::Kind::bind: {
        const std::string bound = fresh_name(statement.symbol->name);
        const auto* value = std::get_if<Value>(statement.arguments.data());
        line("const tw_index {} = {};", bound,
             value != nullptr
                 ? fmt::format("{}({})", prelude_.helper("to_index", form_of(*value)), arguments[0])
                 : arguments[0]);
        blocks_.back().names.emplace_back(Index(statement.symbol), bound);
        return;
      }
      case Statement::Kind::declare:
        return line("{} {}{};", type(result), name(result), arguments.empty() ? "" : " = " + arguments[0]);
      case Statement::Kind::assign: return line("{} = {};", name(result), arguments[0]);
      case Statement::Kind::check:
        return line(
            "if (__builtin_expect({0} != 0, 0)) return *(tw_index*)scratch = {1}[__builtin_ctzll({0})], {2};",
            arguments[0], arguments[1], statement.number);
      case Statement::Kind::leave: return line("if ({}[0]) break;", arguments[0]);
      case Statement::Kind::comment: return line("// {}", statement.text);
      default:
        if (result.id < 0) return line("{};", right_side(statement, arguments));
        // Both add to the prelude, whose order must not depend on how C++ orders arguments.
        const std::string declared = type(result);
        return line("const {} {} = {};", declared, name(result), right_side(statement, arguments));
    }
  }

  const ir::LoopKernel& kernel_;
  Prelude prelude_;
  std::vector<Block> blocks_;
  std::vector<std::string> array_names_;
  int next_name_ = 0;
};

}  // namespace

ir::KernelCode emit_c(std::shared_ptr<const ir::LoopKernel> kernel, const ir::Target& target,
                      const std::string& op, std::vector<std::string>& array_names) {
  ir::KernelCode code = Emitter(*kernel, target).run(op, array_names);
  code.loops = std::move(kernel);
  return code;
}

}  // namespace tenweld::compiler
