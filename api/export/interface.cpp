#include "api/export/interface.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ir/plan.h"

namespace tenweld::detail {
namespace {

class Names {
 public:
  std::string take(std::string_view prefix, std::string_view wish, std::size_t position) {
    const std::string part = identifier_part(wish);
    std::string name = fmt::format("{}_{}", prefix, part.empty() ? std::to_string(position) : part);
    while (!taken_.insert(name).second) name += fmt::format("_{}", position);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

std::string c_type(DType dtype) {
  if (dtype == f32) return "float";
  if (dtype == f64) return "double";
  return fmt::format("{}int{}_t", ir::is_signed(to_ir(dtype)) ? "" : "u", 8 * size_of(dtype));
}

bool is_same(const Generator& a, const Generator& b) { return Access::state(a) == Access::state(b); }

std::string in_words(const Interface& interface, const ir::Index& extent) {
  return spell(extent, [&](const ir::AtomNode& atom) {
    if (atom.kind == ir::AtomNode::Kind::symbol) {
      const auto symbol = std::ranges::find(interface.symbols, atom.id, &ir::AtomNode::id);
      return interface.sizes[symbol - interface.symbols.begin()];
    }
    constexpr std::array functions{"", "floor_div", "mod", "min", "max"};
    return fmt::format("{}({}, {})", functions[static_cast<int>(atom.kind)], in_words(interface, atom.left),
                       in_words(interface, atom.right));
  });
}

std::string in_words(const Interface& interface, DType dtype, const Shape& shape) {
  std::vector<std::string> extents;
  for (const Dim& extent : shape) extents.push_back(in_words(interface, to_ir(extent)));
  return fmt::format("{}[{}]", dtype, fmt::join(extents, ", "));
}

std::string state_macros(const Interface& interface, const std::string& prefix) {
  std::string text = fmt::format("#define {}_STATE_BYTES {}\n", prefix, interface.state_bytes);
  for (std::size_t at = 0; at < interface.variables.size(); ++at) {
    const VariableState& state = *interface.variables[at].variable->state;
    text += fmt::format("#define {}_VARIABLE_{}_OFFSET {} /* {} */\n", prefix, at,
                        interface.variables[at].offset, in_words(interface, state.dtype, state.shape));
  }
  for (std::size_t at = 0; at < interface.generators.size(); ++at) {
    text += fmt::format("#define {}_GENERATOR_{}_OFFSET {} /* u64[2]: a seed and a count of draws */\n",
                        prefix, at, interface.generators[at].offset);
  }
  return text;
}

}  // namespace

std::int64_t aligned(std::int64_t bytes) {
  return round_up(ir::Index(bytes), ir::buffer_alignment).constant();
}

Interface::Interface(const TracedFunction& function, const std::vector<std::string>& output_names)
    : symbols(function.signature.symbols()) {
  if (!output_names.empty() && output_names.size() != function.results.size()) {
    fail<ValueError>("export_c", "got {} output names; the function gives {} outputs", output_names.size(),
                     function.results.size());
  }
  Names names;
  for (const ir::Symbol& symbol : symbols) sizes.push_back(names.take("n", symbol->name, sizes.size()));
  for (const Spec& spec : function.signature.specs())
    inputs.push_back(
        {spec.kind == Spec::Kind::integer ? "" : names.take("in", spec.name, inputs.size()), spec});
  for (const Spec& spec : function.results) {
    const std::size_t at = outputs.size();
    outputs.push_back({names.take("out", output_names.empty() ? "" : output_names[at], at), spec});
  }

  // The function has them in the order of their addresses, which would differ from run to run.
  for (const auto& variable : function.variables) variables.push_back({&variable});
  std::ranges::sort(variables, {}, [](const auto& stored) {
    return std::pair(stored.variable->output, stored.variable->slot);
  });
  for (auto& [variable, offset, bytes] : variables) {
    bytes = element_count(variable->state->shape).value() * size_of(variable->state->dtype);
    offset = std::exchange(state_bytes, state_bytes + aligned(bytes));
  }
  for (const auto& draw : function.draws) {
    if (std::ranges::any_of(generators,
                            [&](const auto& each) { return is_same(each.generator, draw.generator); }))
      continue;
    generators.push_back({draw.generator, std::exchange(state_bytes, state_bytes + ir::buffer_alignment)});
  }
}

const Interface::StoredGenerator& Interface::stored(const Generator& generator) const {
  return *std::ranges::find_if(generators,
                               [&](const auto& each) { return is_same(each.generator, generator); });
}

Fields Interface::fields(const std::string& macro_prefix) const {
  std::string size_parameters;
  std::string size_arguments;
  std::string parameters;
  std::string described;
  const auto add = [&](const std::string& type, const std::string& name, const std::string& meaning) {
    parameters += fmt::format(",\n    {} {}", type, name);
    described += fmt::format(" *   {:<20} {}\n", name, meaning);
  };
  for (const std::string& size : sizes) {
    size_parameters += fmt::format("int64_t {}, ", size);
    size_arguments += size + ", ";
    add("int64_t", size, "a size, from 0 to 2^48");
  }
  for (const auto& [name, spec] : inputs) {
    if (spec.kind == Spec::Kind::real) add("double", name, "a number");
    if (spec.kind == Spec::Kind::tensor)
      add(fmt::format("const {}*", c_type(spec.dtype)), name,
          "reads " + in_words(*this, spec.dtype, spec.shape));
  }
  for (const auto& [name, spec] : outputs)
    add(c_type(spec.dtype) + '*', name, "writes " + in_words(*this, spec.dtype, spec.shape));
  return {{"size_parameters", size_parameters},
          {"size_arguments", size_arguments},
          {"parameters", parameters},
          {"described_parameters", described},
          {"state_macros", state_macros(*this, macro_prefix)}};
}

}  // namespace tenweld::detail
