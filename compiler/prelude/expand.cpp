#include "compiler/prelude/expand.h"

#include <fmt/core.h>

#include "compiler/prelude/formula.h"
#include "compiler/prelude/library.h"
#include "ir/invariant.h"

namespace tenweld::compiler::prelude {
namespace {

// Removes the bracketed group that starts `text`, and returns what is inside it.
std::string_view take_group(std::string_view& text, char open, char close) {
  if (!text.starts_with(open)) return {};
  int depth = 0;
  for (std::size_t end = 0; end < text.size(); ++end) {
    if (text[end] == open) ++depth;
    if (text[end] != close || --depth > 0) continue;
    const std::string_view inside = text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    return inside;
  }
  ir::broken("a template leaves a bracket open");
}

std::vector<std::string_view> split_at_commas(std::string_view list) {
  std::vector<std::string_view> items;
  while (!trimmed(list).empty()) {
    std::string_view rest = list;
    while (!rest.empty() && rest.front() != ',') {
      if (rest.front() == '(') {
        take_group(rest, '(', ')');
      } else {
        rest.remove_prefix(1);
      }
    }
    items.push_back(trimmed(list.substr(0, list.size() - rest.size())));
    list = rest.substr(rest.empty() ? 0 : 1);
  }
  return items;
}

class Expander {
 public:
  Expander(const ir::Target& target, Definitions& definitions) : target_(target), definitions_(definitions) {}

  std::string line(std::string_view text, const Scope& scope) {
    std::string result;
    for (std::size_t mark = text.find('$'); mark != std::string_view::npos; mark = text.find('$')) {
      result += text.substr(0, mark);
      text.remove_prefix(mark + 1);
      result += placeholder(text, scope);
    }
    return result += text;
  }

 private:
  std::string block(const std::vector<Line>& lines, const Scope& scope) {
    std::string result;
    for (const Line& next : lines) {
      if (next.kind == Line::Kind::text) {
        result += line(next.text, scope) + '\n';
      } else if (next.kind == Line::Kind::choice) {
        result += block(value(next.text, scope) != 0 ? next.body : next.otherwise, scope);
      } else {
        std::string_view header = next.text;
        const std::string_view variable = take_word(header);
        const std::int64_t count = value(header.substr(header.find('<') + 1), scope);
        for (int step = 0; step < count; ++step) {
          result += block(next.body, scope.with(variable, std::to_string(step)));
        }
      }
    }
    return result;
  }

  std::int64_t value(std::string_view formula, const Scope& scope) {
    return evaluate(formula, [&](std::string_view name) {
      if (const auto fact = scope.fact(name, target_)) return *fact;
      return value(placeholder(name, scope), scope);
    });
  }

  // Consumes what follows a dollar sign.
  std::string placeholder(std::string_view& text, const Scope& scope) {
    if (text.starts_with('{')) return std::to_string(value(take_group(text, '{', '}'), scope));
    if (text.starts_with('(')) {
      std::string_view inside = take_group(text, '(', ')');
      return placeholder(inside, scope);
    }
    const std::string_view name = take_word(text);
    if (auto known = scope.text_of(name)) return *std::move(known);

    const std::string_view modifiers = take_group(text, '<', '>');
    Scope inner = scope.modified(modifiers, target_);
    if (name == "each") return each_lane(take_group(text, '(', ')'), inner.type.lanes, scope);
    if (name == "resized") return resized_call(take_group(text, '(', ')'), scope);

    const Template* found = find_template(name == "self" ? scope.function : name);
    if (found == nullptr) {
      const auto fact = inner.fact(name, target_);
      if (!fact) ir::broken(fmt::format("the prelude has no '{}'", name));
      return std::to_string(*fact);
    }
    if (found->kind == Template::Kind::text) return substitute(*found, text, scope, std::move(inner));
    // Only a reference that says so asks for a cast's result or a stride.
    if (name != "self" && !scope.function.empty()) {
      if (!modifiers.contains("to ")) inner.result.reset();
      inner.stride.reset();
    }
    return define(*found, {inner.type, inner.result, inner.stride, found->name});
  }

  std::string substitute(const Template& macro, std::string_view& text, const Scope& caller, Scope inner) {
    inner.function = inner.function.empty() ? macro.name : inner.function;
    std::string_view header = macro.after_name;
    if (const auto parameters = split_at_commas(take_group(header, '(', ')')); !parameters.empty()) {
      const auto arguments = split_at_commas(take_group(text, '(', ')'));
      ir::invariant(arguments.size() == parameters.size(), "a template gets the wrong number of arguments");
      for (std::size_t position = 0; position < arguments.size(); ++position) {
        inner = inner.with(parameters[position], line(arguments[position], caller));
      }
    }
    if (header = trimmed(header); header.starts_with('=')) return line(trimmed(header.substr(1)), inner);
    return std::string(trimmed(block(macro.body, inner)));
  }

  std::string each_lane(std::string_view item, int lanes, const Scope& scope) {
    std::string list;
    for (int lane = 0; lane < lanes; ++lane) {
      list += (lane == 0 ? "" : ", ") + line(item, scope.with("lane", std::to_string(lane)));
    }
    return list;
  }

  // Calls the current function at a width that has an instruction: on each half, or padded to 16 bytes.
  std::string resized_call(std::string_view arguments, const Scope& scope) {
    const auto through = [&](std::string_view adapter) {
      std::string list;
      for (const std::string_view argument : split_at_commas(arguments)) {
        list += fmt::format("{}${}({})", list.empty() ? "" : ", ", adapter, argument);
      }
      return list;
    };
    if (value("bytes < 16", scope) != 0) {
      return line(fmt::format("$unpad($self<xmm>({}))", through("pad")), scope);
    }
    return line(fmt::format("$join($self<half>({}), $self<half>({}))", through("low"), through("high")),
                scope);
  }

  std::string define(const Template& source, const Scope& scope) {
    std::string name(source.name);
    if (source.after_name.starts_with("as ")) {
      name = line(source.after_name.substr(3), scope);
    } else if (!name.starts_with("tw_")) {
      name = "tw_" + name + scope.suffix();
    }
    if (definitions_.names.insert(name).second) {
      std::string text = definition(source, name, scope);
      definitions_.texts.push_back(std::move(text));
    }
    return name;
  }

  std::string definition(const Template& source, const std::string& name, const Scope& scope) {
    if (source.kind == Template::Kind::declaration) return block(source.body, scope);
    if (source.kind == Template::Kind::polynomial) return polynomial(source, scope);
    const std::string_view linkage = source.kind == Template::Kind::inlined ? "$TW_INLINE"
                                     : source.kind == Template::Kind::cold  ? "$TW_COLD"
                                                                            : "$TW_FUNCTION";
    const std::string head =
        line(fmt::format("{} {} {}{}", linkage, source.before_name, name, source.after_name), scope);
    return fmt::format("{} {{\n{}}}\n", head, block(source.body, scope));
  }

  // One long chain of multiply-adds leaves the processor waiting, so a long polynomial runs its odd and even
  // terms side by side. The two lowest terms, which decide the rounding error, always come last.
  std::string polynomial(const Template& source, const Scope& scope) {
    constexpr int longest_chain = 9;
    const std::string list = block(source.body, scope);
    const auto coefficients = split_at_commas(list);
    const int degree = static_cast<int>(coefficients.size()) - 1;
    std::string body;
    // Multiplies `sum` by `factor` and adds the next lower coefficient, down to the one at `lowest`.
    const auto descend = [&](std::string_view sum, std::string_view factor, int from, int lowest, int step) {
      for (int power = from - step; power >= lowest; power -= step) {
        body += fmt::format("  {0} = $fma({0}, {1}, $fill({2}));\n", sum, factor, coefficients[power]);
      }
    };
    const auto chain = [&](std::string_view sum, std::string_view factor, int from, int lowest, int step) {
      body += fmt::format("  $V {} = $fill({});\n", sum, coefficients[from]);
      descend(sum, factor, from, lowest, step);
    };
    if (degree <= longest_chain) {
      chain("sum", "x", degree, 0, 1);
    } else {
      body += "  const $V square = x * x;\n";
      chain("even", "square", degree - (degree % 2), 2, 2);
      chain("odd", "square", degree - 1 + (degree % 2), 3, 2);
      body += "  $V sum = $fma(odd, x, even);\n";
      descend("sum", "x", 2, 0, 1);
    }
    return line(fmt::format("$TW_INLINE $V $self($V x) {{\n{}  return sum;\n}}\n", body), scope);
  }

  const ir::Target& target_;
  Definitions& definitions_;
};

}  // namespace

std::string expand(std::string_view text, const Scope& scope, const ir::Target& target,
                   Definitions& definitions) {
  return Expander(target, definitions).line(text, scope);
}

}  // namespace tenweld::compiler::prelude
