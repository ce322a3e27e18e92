#include "compiler/prelude/library.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>

#include "compiler/prelude/formula.h"
#include "ir/invariant.h"

namespace tenweld::compiler::prelude {
namespace {

constexpr std::array sources{
#include "compiler/prelude/templates/arithmetic.inc"
    ,
#include "compiler/prelude/templates/casts.inc"
    ,
#include "compiler/prelude/templates/division.inc"
    ,
#include "compiler/prelude/templates/dots.inc"
    ,
#include "compiler/prelude/templates/exponentials.inc"
    ,
#include "compiler/prelude/templates/floats.inc"
    ,
#include "compiler/prelude/templates/lanes.inc"
    ,
#include "compiler/prelude/templates/logarithms.inc"
    ,
#include "compiler/prelude/templates/memory.inc"
    ,
#include "compiler/prelude/templates/polynomials.inc"
    ,
#include "compiler/prelude/templates/shuffles.inc"
    ,
#include "compiler/prelude/templates/sort.inc"
    ,
#include "compiler/prelude/templates/trigonometry.inc"
    ,
#include "compiler/prelude/templates/types.inc"
};

std::optional<Template::Kind> kind_started_by(std::string_view line) {
  constexpr std::array<std::string_view, 6> directives{"@text ",     "@declare ", "@inline ",
                                                       "@function ", "@cold ",    "@polynomial "};
  const auto* found = std::ranges::find_if(
      directives, [&](std::string_view directive) { return line.starts_with(directive); });
  if (found == directives.end()) return std::nullopt;
  return static_cast<Template::Kind>(found - directives.begin());
}

class Reader {
 public:
  explicit Reader(std::string_view source) : rest_(source) { advance(); }

  [[nodiscard]] bool done() const { return line_.empty(); }

  Template next_template() {
    const auto kind = kind_started_by(line_);
    if (!kind) ir::broken("a template's line is out of place");
    Template result{*kind};
    std::string_view header = line_.substr(line_.find(' ') + 1);
    if (*kind == Template::Kind::inlined || *kind == Template::Kind::function ||
        *kind == Template::Kind::cold) {
      result.before_name = header.substr(0, header.rfind(' ', header.find('(')));
      header.remove_prefix(result.before_name.size() + 1);
    }
    result.name = take_word(header);
    result.after_name = trimmed(header);
    advance();
    result.body = block();
    return result;
  }

 private:
  // Skips blank lines and comments, which are for the templates' readers.
  void advance() {
    line_ = {};
    while (line_.empty() && !rest_.empty()) {
      const std::size_t end = rest_.find('\n');
      if (!trimmed(rest_.substr(0, end)).starts_with("//")) line_ = rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
    }
  }

  std::vector<Line> block() {
    std::vector<Line> lines;
    while (!done()) {
      if (line_.starts_with("@if ") || line_.starts_with("@for ")) {
        lines.push_back(directive());
        ir::invariant(line_ == "@end", "a template lacks an @end");
      } else if (line_.starts_with('@')) {
        break;
      } else {
        lines.push_back({Line::Kind::text, line_});
      }
      advance();
    }
    return lines;
  }

  Line directive() {
    Line result{line_.starts_with("@for ") ? Line::Kind::loop : Line::Kind::choice,
                line_.substr(line_.find(' ') + 1)};
    advance();
    result.body = block();
    if (line_.starts_with("@elif ")) {
      result.otherwise.push_back(directive());
    } else if (line_ == "@else") {
      advance();
      result.otherwise = block();
    }
    return result;
  }

  std::string_view rest_;
  std::string_view line_;
};

std::unordered_map<std::string_view, Template> read_templates() {
  std::unordered_map<std::string_view, Template> templates;
  for (const std::string_view source : sources) {
    for (Reader reader(source); !reader.done();) {
      Template next = reader.next_template();
      const std::string_view name = next.name;
      ir::invariant(templates.emplace(name, std::move(next)).second, "two templates have one name");
    }
  }
  return templates;
}

}  // namespace

const Template* find_template(std::string_view name) {
  static const auto templates = read_templates();
  const auto found = templates.find(name);
  return found == templates.end() ? nullptr : &found->second;
}

}  // namespace tenweld::compiler::prelude
