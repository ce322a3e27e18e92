// A plan as one page with no script. Kernels are rows in the order that they run, and each array is a line
// from the kernel that writes it to those that read it. The row that the address names is shown in full.
#include <algorithm>
#include <set>

#include "api/program/compiled_program.h"
#include "ir/printable.h"

namespace tenweld {
namespace {

constexpr int row_height = 44;
constexpr int lane_width = 12;

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --line: #8884; --accent: #2f7bd9; }
* { box-sizing: border-box; }
body { margin: 0; height: 100vh; display: grid; grid-template: auto 1fr / minmax(0, 1fr) minmax(0, 1fr);
       font: 14px/1.4 system-ui, sans-serif; }
header { grid-column: 1 / 3; padding: 10px 16px; border-bottom: 1px solid var(--line); overflow-wrap: anywhere; }
h1 { font-size: 18px; margin: 0; } h2 { font-size: 16px; overflow-wrap: anywhere; } h3 { font-size: 14px; }
a { color: var(--accent); }
nav { display: flex; align-items: flex-start; overflow: auto; border-right: 1px solid var(--line); }
nav svg { flex: none; fill: var(--accent); }
nav path { fill: none; stroke: var(--accent); stroke-width: 1.5; }
nav div { flex: 1; min-width: 240px; }
nav a { display: block; height: var(--row); padding: 2px 8px; overflow: hidden; white-space: nowrap; text-overflow: ellipsis;
        color: inherit; text-decoration: none; border-bottom: 1px solid var(--line);
        background: linear-gradient(#e8912d, #e8912d) left bottom / var(--share) 3px no-repeat; }
nav a:hover, nav a:focus { background-color: #2f7bd933; }
small { opacity: .75; }
mark { padding: 0 5px; border-radius: 4px; background: #2f7bd933; color: inherit; font-size: 12px; }
main { overflow: auto; padding: 0 16px; }
section { display: none; scroll-margin-top: 100px; }
section:target, main:not(:has(:target)) #overview { display: block; }
th, td { padding: 2px 14px 2px 0; text-align: left; vertical-align: top; overflow-wrap: anywhere; }
th { white-space: nowrap; }
pre { padding: 8px; overflow: auto; background: #8881; font-size: 12px; }
summary { cursor: pointer; }
)";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char character : text) {
    const bool is_markup = std::string_view("&<>\"'").contains(character);
    result += is_markup ? fmt::format("&#{};", static_cast<int>(character)) : std::string(1, character);
  }
  return result;
}

std::string line(std::string_view text) { return escaped(ir::printable(text)); }

class Page {
 public:
  Page(const ir::Plan& plan, const std::vector<detail::Capture::Input>& inputs)
      : plan_(plan), inputs_(inputs) {
    for (const ir::Step& step : plan.steps) most_work_ = std::max(most_work_, ir::estimate(step.work));
    for (int at = 0; at < std::ssize(plan.steps); ++at) {
      const ir::Step& step = plan.steps[at];
      for (std::size_t position = 0; position < step.arrays.size(); ++position) {
        const int array = step.arrays[position];
        if (step.writes[position] || users_.contains(array)) users_[array].push_back(at);
      }
    }
  }

  [[nodiscard]] std::string text(std::string_view title, const std::string& graph) const {
    std::string rows;
    std::string sections;
    std::string rules;
    std::set<int> codes;
    const auto add = [&](const ir::Step& step, const std::string& id, const std::string& heading) {
      rows += row(step, id, heading);
      sections += section(step, id, heading);
      rules += fmt::format("#{}:target ~ #c{} {{ display: block; }}\n", id, step.kernel);
      rules +=
          fmt::format("body:has(#{0}:target) nav [href='#{0}'] {{ background-color: #2f7bd933; }}\n", id);
      codes.insert(step.kernel);
    };
    for (std::size_t at = 0; at < plan_.steps.size(); ++at)
      add(plan_.steps[at], fmt::format("k{}", at), fmt::format("kernel {}", at));
    for (std::size_t at = 0; at < plan_.setup.size(); ++at)
      add(plan_.setup[at], fmt::format("s{}", at), fmt::format("set-up {}", at));
    for (const int kernel : codes) sections += source(kernel);
    return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}nav {{ --row: {2}px; }}
{3}</style></head><body>
<header><h1>{0}</h1>Kernels: {4} a call, {5} run once, {6} distinct. <a href="#overview">Overview</a></header>
<nav>{7}<div>
{8}</div></nav>
<main><section id="overview"><h2>Overview</h2>
<p>Each row is a kernel, with the operations that were fused into it. Choose one for its arrays, cost, fusion
reasons and C. A line joins the kernel that writes an array to those that read it. A bar is the kernel's
work, at typical sizes, beside the largest.</p>
<p>Bytes of temporaries: {9}</p>
<details><summary>The graph before any pass</summary><pre>{10}</pre></details></section>
{11}</main></body></html>
)",
                       line(title), style, row_height, rules, plan_.steps.size(), plan_.setup.size(),
                       codes.size(), lines(), rows, line(to_string(plan_.arena_bytes)), escaped(graph),
                       sections);
  }

 private:
  // Each array takes the innermost lane that is free from its first row to its last.
  [[nodiscard]] std::string lines() const {
    std::vector<std::vector<int>> arrays;
    for (const auto& [array, rows] : users_) {
      if (rows.size() > 1) arrays.push_back(rows);
    }
    std::ranges::sort(arrays, {}, [](const auto& rows) { return std::pair(rows.front(), rows.back()); });
    std::vector<int> lane_ends;
    std::string shapes;
    const auto middle = [](int row) { return row * row_height + row_height / 2; };
    for (const std::vector<int>& rows : arrays) {
      auto lane = std::ranges::find_if(lane_ends, [&](int end) { return end <= rows.front(); });
      if (lane == lane_ends.end()) lane = lane_ends.insert(lane, 0);
      *lane = rows.back();
      const auto x = -lane_width * (2 + (lane - lane_ends.begin()));
      shapes += fmt::format(R"(<path d="M0 {}H{})", middle(rows.front()) + 6, x);
      for (std::size_t at = 1; at < rows.size(); ++at)
        shapes += fmt::format("V{0}H0m-6 -3l6 3l-6 3M{1} {0}", middle(rows[at]) - 6, x);
      shapes += "\"/>\n";
    }
    const auto width = lane_width * (2 + std::ssize(lane_ends));
    return fmt::format(
        R"(<svg aria-hidden="true" width="{0}" height="{1}" viewBox="-{0} 0 {0} {1}">{2}</svg>)", width,
        row_height * plan_.steps.size(), shapes);
  }

  // Empty unless the caller sees it.
  [[nodiscard]] std::string outside_name(const ir::PlanArray& array) const {
    if (array.role == ir::Role::output) return fmt::format("output {}", array.slot);
    if (array.role != ir::Role::input || inputs_[array.slot].constant) return "";
    return inputs_[array.slot].name.empty() ? fmt::format("input {}", array.slot) : inputs_[array.slot].name;
  }

  [[nodiscard]] static std::string type_of(const ir::PlanArray& array) {
    return line(fmt::format("{}{}", name(array.dtype), to_string(array.shape)));
  }

  [[nodiscard]] static std::string ops_of(const ir::Step& step) {
    std::string ops;
    for (const std::string& op : step.ops) ops += (ops.empty() ? "" : ", ") + line(op);
    return ops.empty() ? "copy" : ops;
  }

  [[nodiscard]] std::string row(const ir::Step& step, const std::string& id,
                                const std::string& heading) const {
    std::string details;
    for (std::size_t position = 0; position < step.arrays.size(); ++position) {
      const ir::PlanArray& array = plan_.arrays[step.arrays[position]];
      if (step.writes[position]) details += fmt::format(" <small>{}</small>", type_of(array));
      if (const std::string name = outside_name(array); !name.empty())
        details += fmt::format(" <mark>{}</mark>", line(name));
    }
    const double share = id.front() == 'k' ? 100 * ir::estimate(step.work) / most_work_ : 0;
    return fmt::format("<a href=\"#{}\" style=\"--share: {:.0f}%\"><b>{}</b>{}<br>{}</a>\n", id, share,
                       heading, details, ops_of(step));
  }

  [[nodiscard]] std::string origin(int number, bool is_written) const {
    const ir::PlanArray& array = plan_.arrays[number];
    std::string text = line(outside_name(array));
    const auto found = users_.find(number);
    if (found == users_.end())
      return !text.empty()                      ? text
             : array.role == ir::Role::prepared ? "prepared once"
             : array.role == ir::Role::input    ? "constant"
                                                : "temporary";
    const std::span<const int> rows = found->second;
    if (!is_written || rows.size() > 1) text += is_written ? " for kernel" : " from kernel";
    for (const int row : is_written ? rows.subspan(1) : rows.first(1))
      text += fmt::format(R"( <a href="#k{0}">{0}</a>)", row);
    return text;
  }

  [[nodiscard]] std::string section(const ir::Step& step, const std::string& id,
                                    const std::string& heading) const {
    const std::string tasks = fmt::format("{:.0f}{}", ir::estimate(step.tasks),
                                          step.tasks.is_constant() ? "" : " at typical sizes");
    std::string table =
        fmt::format("<tr><th>operations<td>{}<tr><th>flops<td>{}<tr><th>bytes moved<td>{}<tr><th>tasks<td>{}",
                    ops_of(step), line(to_string(step.flops)), line(to_string(step.bytes_moved)), tasks);
    for (std::size_t position = 0; position < step.arrays.size(); ++position) {
      const int array = step.arrays[position];
      table += fmt::format("<tr><th>{}<td><code>{}</code> {} <small>{}</small>",
                           step.writes[position] ? "writes" : "reads", line(step.array_names[position]),
                           type_of(plan_.arrays[array]), origin(array, step.writes[position]));
    }
    std::string notes;
    for (const std::string& note : step.notes) notes += "<li>" + line(note);
    return fmt::format("<section id=\"{}\"><h2>{}: {}</h2><table>{}</table>{}</section>\n", id, heading,
                       line(plan_.kernels[step.kernel].name), table,
                       notes.empty() ? "" : "<h3>Schedule and fusion</h3><ul>" + notes + "</ul>");
  }

  [[nodiscard]] std::string source(int kernel) const {
    const ir::KernelCode& code = plan_.kernels[kernel];
    const std::string whole = ir::source(code);
    return fmt::format(
        "<section "
        "id=\"c{}\"><h3>C</h3><details><summary>Helpers</summary><pre>{}</pre></details><pre>{}</pre></"
        "section>\n",
        kernel, escaped(whole.substr(0, whole.rfind(code.function))), escaped(code.function));
  }

  const ir::Plan& plan_;
  const std::vector<detail::Capture::Input>& inputs_;
  std::map<int, std::vector<int>>
      users_;  // by array: the step that first writes it, then the later ones that use it
  double most_work_ = 1;
};

}  // namespace

std::string Program::explain_html(std::string_view title) const {
  const detail::CompiledProgram& program = detail::compiled_of(*this);
  return Page(program.plan(), program.function().capture.inputs).text(title, graph_text());
}

}  // namespace tenweld
