#include "api/export/tables.h"

#include <fmt/format.h>

#include <algorithm>

namespace tenweld::detail {
namespace {

constexpr int unused = TracedFunction::unused;

std::string c_integer(std::int64_t value) {
  return value == std::numeric_limits<std::int64_t>::min() ? "INT64_MIN" : std::to_string(value);
}

// C has no empty arrays.
std::string c_array(std::string_view type, const std::vector<std::string>& items) {
  if (items.empty()) return "0, NULL";
  return fmt::format("{}, (const {}[]){{{}}}", items.size(), type, fmt::join(items, ", "));
}

// Every number that a call needs has a place in one array of values: the sizes, and then the parameters.
// Every array is a base and the place of an offset.
class Tables {
 public:
  Tables(const PlannedFunction& planned, const Interface& interface, const WeightsFile& weights)
      : planned_(planned),
        function_(*planned.traced),
        plan_(*planned.plan),
        interface_(interface),
        weights_(weights),
        sizes_(function_.signature.sizes()),
        arena_bytes_(round_up(plan_.arena_bytes, ir::buffer_alignment)) {}

  Fields write() && {
    bind_arguments();
    bind_variables();
    bind_draws();
    for (const auto& use : function_.index_arguments) check_indices(use);
    for (const ir::Step& step : plan_.steps) add_step(step);
    for (const auto& [condition, left, right] : function_.signature.conditions()) {
      line("size_checks", "  if (v[{}] {} v[{}]) return {};", left, condition.equality ? "!=" : ">", right,
           condition.about_index ? "TENWELD_BAD_INDEX" : "TENWELD_BAD_SIZE");
    }
    fields_["arena_bytes"] = std::to_string(place(arena_bytes_));
    fields_["parameter_count"] = std::to_string(parameters_.size());
    write_size_program();
    return std::move(fields_);
  }

 private:
  template <typename... Arguments>
  void line(const std::string& field, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fields_.at(field) += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  int place(const ir::Index& index) {
    return sizes_.add(substitute(index, [&](const ir::Symbol& symbol) -> std::optional<ir::Index> {
      const auto extra = std::span(plan_.symbols).subspan(interface_.symbols.size());
      const auto found = std::ranges::find(extra, symbol);
      if (found == extra.end()) return std::nullopt;
      return planned_.extra_symbols[found - extra.begin()];
    }));
  }

  std::string located(std::string_view base, const ir::Index& offset) {
    return fmt::format("{{{}, {}}}", base, place(offset));
  }

  // The place of a scalar that each call sets.
  std::string new_parameter(int position) {
    return parameters_[position] = fmt::format("TW_SIZES + {}", parameters_.size());
  }

  std::string bind_array(const Interface::Parameter& array) {
    const auto& [name, spec] = array;
    for (const Dim& extent : spec.shape) {
      if (!extent.is_constant())
        line("size_checks", "  if (v[{}] < 0) return TENWELD_BAD_SIZE;", place(to_ir(extent)));
    }
    const int bytes = place(to_ir(element_count(spec.shape)) * size_of(spec.dtype));
    line("pointer_checks", "  if ({} == NULL && v[{}] != 0) return TENWELD_BAD_ARGUMENT;", name, bytes);
    fields_["bases"] += fmt::format(", (uintptr_t){}", name);
    return located(fmt::format("TW_ARGUMENTS + {}", pointers_++), 0);
  }

  void bind_arguments() {
    for (std::size_t at = 0; at < interface_.inputs.size(); ++at) {
      const auto& [name, spec] = interface_.inputs[at];
      const int where = function_.arguments[at];
      if (spec.kind == Spec::Kind::tensor) inputs_[where] = bind_array(interface_.inputs[at]);
      if (spec.kind != Spec::Kind::real) continue;
      if (where == unused) {
        line("parameter_values", "  (void){};", name);
      } else {
        line("parameter_values", "  memcpy(&v[{}], &{}, 8);", new_parameter(where), name);
      }
    }
    for (int at = 0; at < std::ssize(interface_.outputs); ++at) {
      outputs_[at] = bind_array(interface_.outputs[at]);
      std::vector<std::string> extents;
      for (const Dim& extent : interface_.outputs[at].spec.shape)
        extents.push_back(std::to_string(place(to_ir(extent))));
      line("output_shapes", "    {{{}}},", c_array("int", extents));
    }
  }

  // A Variable that is not written in place gets its next value in the arena, and a copy at the end.
  void bind_variables() {
    for (const auto& [variable, offset, bytes] : interface_.variables) {
      if (variable->slot != unused) inputs_[variable->slot] = located("TW_STATE", offset);
      if (variable->output == unused) continue;
      if (plan_.in_place[variable->output] >= 0) {
        outputs_[variable->output] = located("TW_STATE", offset);
        continue;
      }
      outputs_[variable->output] = located("TW_ARENA", arena_bytes_);
      line("copies", "  memcpy((char*)context->state + {}, (char*)bases[TW_ARENA] + v[{}], {});", offset,
           place(arena_bytes_), bytes);
      arena_bytes_ = arena_bytes_ + aligned(bytes);
    }
  }

  void bind_draws() {
    for (const auto& [generator, words] : function_.draws) {
      const auto word = [&](int position) {
        return position == unused ? "NULL" : "v + " + new_parameter(position);
      };
      const std::string first = word(words[0]);
      line("parameter_values", "  tw_draw((char*)context->state + {}, {}, {});",
           interface_.stored(generator).offset, first, word(words[1]));
    }
  }

  void check_indices(const TracedFunction::IndexArgument& use) {
    const auto& [name, spec] = interface_.inputs[use.argument];
    line("pointer_checks", "  if (!tw_in_range({}, v[{}], {}, {:d}, {:d}, v[{}])) return TENWELD_BAD_INDEX;",
         name, place(to_ir(element_count(spec.shape))), size_of(spec.dtype), ir::is_signed(to_ir(spec.dtype)),
         use.wraps, use.extent);
  }

  std::string location_of(int number) {
    const ir::PlanArray& array = plan_.arrays[number];
    if (planned_.fixed.contains(number)) return located("TW_WEIGHTS", weights_.offset(number));
    if (array.role == ir::Role::temporary) return located("TW_ARENA", array.offset);
    return (array.role == ir::Role::input ? inputs_ : outputs_).at(array.slot);
  }

  void add_step(const ir::Step& step) {
    std::vector<std::string> arrays;
    for (const int number : step.arrays) arrays.push_back(location_of(number));
    std::vector<std::string> scalars;
    for (const ir::Index& size : step.sizes) scalars.push_back(std::to_string(place(size)));
    for (const int position : step.parameters) {
      const auto bits = static_cast<std::int64_t>(function_.capture.scalars[position]);
      scalars.push_back(parameters_.contains(position) ? parameters_[position] : std::to_string(place(bits)));
    }
    const int tasks = place(step.tasks);
    const int work = place(planned_.settings.parallel_elementwise || !step.elementwise ? step.work : 0);
    const int scratch = place(round_up(step.scratch_bytes, ir::scratch_header_bytes));
    line("steps", "    {{{}, {}, {}, {},\n     {},\n     {}}},", plan_.kernels[step.kernel].name, tasks, work,
         scratch, c_array("tw_location", arrays), c_array("int", scalars));
    most_operands_ = std::max({most_operands_, arrays.size(), scalars.size()});
  }

  void write_size_program() {
    using Code = runtime::SizeProgram::Code;
    fields_["size_count"] = std::to_string(sizes_.value_count());
    fields_["symbol_count"] = std::to_string(interface_.symbols.size());
    fields_["most_operands"] = std::to_string(most_operands_);
    constexpr std::size_t per_line = 10;
    for (std::size_t at = 0; at < sizes_.value_count(); ++at)
      fields_["constants"] +=
          fmt::format("{}{},", at % per_line == 0 ? "\n    " : " ", c_integer(sizes_.initial_values()[at]));
    for (const auto& [code, atom, left, right, result] : sizes_.instructions()) {
      constexpr std::array atoms{"", "divided", "modulo", "least", "greatest"};
      if (code == Code::atom) {
        line("size_arithmetic", "  v[{}] = tw_size_{}(v[{}], v[{}]);", result, atoms[static_cast<int>(atom)],
             left, right);
      } else {
        line("size_arithmetic", "  if (__builtin_{}_overflow(v[{}], v[{}], &v[{}])) return TENWELD_BAD_SIZE;",
             code == Code::add ? "add" : "mul", left, right, result);
      }
    }
  }

  const PlannedFunction& planned_;
  const TracedFunction& function_;
  const ir::Plan& plan_;
  const Interface& interface_;
  const WeightsFile& weights_;
  runtime::SizeProgram sizes_;
  ir::Index arena_bytes_;
  std::map<int, std::string> inputs_, outputs_;  // by slot
  std::map<int, std::string> parameters_;        // by position among the scalars
  int pointers_ = 0;
  std::size_t most_operands_ = 1;
  Fields fields_{
      {"size_arithmetic", ""}, {"size_checks", ""},   {"pointer_checks", ""}, {"parameter_values", ""},
      {"bases", ""},           {"output_shapes", ""}, {"steps", ""},          {"copies", ""}};
};

}  // namespace

Fields plan_tables(const PlannedFunction& planned, const Interface& interface, const WeightsFile& weights) {
  return Tables(planned, interface, weights).write();
}

}  // namespace tenweld::detail
