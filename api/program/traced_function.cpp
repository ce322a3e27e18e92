#include "api/program/traced_function.h"

#include <algorithm>

#include "api/core/evaluate.h"
#include "api/grad/tape.h"

namespace tenweld::detail {
namespace {

constexpr int unused = TracedFunction::unused;

// What a callable was given, and what it did.
struct Recording {
  std::vector<Tensor> placeholders;
  std::vector<Tensor> results;
  std::vector<Condition> conditions;
  std::vector<VariableUse> variables;
  std::vector<Draw> draws;
  std::vector<IndexUse> index_uses;
};

Recording record(const TensorFunction& function, const std::vector<Spec>& specs) {
  Trace trace;
  std::vector<Tensor> placeholders;
  std::vector<Tensor> given;
  for (const Spec& spec : specs) {
    switch (spec.kind) {
      case Spec::Kind::tensor:
        placeholders.push_back(make_placeholder(Op::input, spec.dtype, spec.shape));
        break;
      case Spec::Kind::real: placeholders.push_back(make_placeholder(Op::parameter, f64, {})); break;
      case Spec::Kind::integer: placeholders.emplace_back(spec.shape.front()); break;
    }
    given.push_back(spec.kind == Spec::Kind::real ? make_plain(placeholders.back()) : placeholders.back());
  }
  std::vector<Tensor> results = function(given);
  return {std::move(placeholders),    std::move(results),     std::move(trace.conditions),
          std::move(trace.variables), std::move(trace.draws), std::move(trace.index_uses)};
}

// Captured Tensors are computed once, now. Their views and widenings stay in the graph, so that weights keep
// their stored size.
void evaluate_captured(std::span<const Tensor> outputs) {
  std::vector<Tensor> captured;
  {
    const GraphLock lock;
    captured =
        Walk(lock, outputs).frontier([](const Node& node) { return !node.traced && !node.made_in_trace; });
  }
  evaluate(captured);
}

TracedFunction capture_graph(Signature signature, const Recording& recording,
                             const std::vector<Tensor>& outputs) {
  evaluate_captured(outputs);
  // Arguments come first, so that they take the first slots, in order.
  std::vector<Tensor> roots;
  for (const Tensor& placeholder : recording.placeholders) {
    if (node_of(placeholder).op == Op::input) roots.push_back(placeholder);
  }
  roots.append_range(outputs);
  const GraphLock lock;
  const Walk walk(lock, roots);
  return {.signature = std::move(signature),
          .capture = {walk, outputs},
          .result_follows = followed_inputs(walk, recording.results, recording.placeholders)};
}

// The slots and scalars of a capture's placeholders. Each is taken once; one that is left is a stranger.
class Placeholders {
 public:
  explicit Placeholders(const Capture& capture) {
    for (int slot = 0; slot < std::ssize(capture.inputs); ++slot) {
      const Node& node = node_of(capture.inputs[slot].tensor);
      if (node.traced) places_[&node] = slot;
    }
    for (const auto& [parameter, position] : capture.traced_parameters)
      places_[&node_of(parameter)] = position;
  }

  int take(const Tensor& placeholder) {
    const auto found = places_.extract(&node_of(placeholder));
    return found ? found.mapped() : unused;
  }

  void require_all_taken() const {
    if (places_.empty()) return;
    const Node& node = *places_.begin()->first;
    fail<TypeError>("compile", "the function uses a traced {}{} from another compile; pass it as an argument",
                    node.dtype, node.shape);
  }

 private:
  std::unordered_map<const Node*, int> places_;
};

void freeze_constants(Capture& capture) {
  for (int slot = 0; slot < std::ssize(capture.inputs); ++slot) {
    Capture::Input& input = capture.inputs[slot];
    if (input.tensor.is_traced()) continue;
    input.constant = true;
    if (!node_of(input.tensor).storage.is_borrowed()) continue;
    input.tensor = copy(input.tensor);
    capture.set_strides(slot, {});
  }
}

// The argument that the indices are, through ops that keep every value.
int source_argument(const Tensor& indices, const std::vector<Tensor>& placeholders) {
  const Node* node = &node_of(indices);
  const auto keeps_values = [&] {
    return node->op == Op::reshape || node->op == Op::permute || node->op == Op::broadcast ||
           (node->op == Op::cast && can_cast(node->operands.front().dtype(), node->dtype));
  };
  while (node->traced && keeps_values()) node = &node_of(node->operands.front());
  const auto found = std::ranges::find(placeholders, node, [](const Tensor& each) { return &node_of(each); });
  return found == placeholders.end() || node->op != Op::input
             ? unused
             : static_cast<int>(found - placeholders.begin());
}

void bind_variables(TracedFunction& traced, const Recording& recording, Placeholders& placeholders) {
  auto next_output = static_cast<int>(recording.results.size());
  for (const VariableUse& use : recording.variables) {
    const int slot = placeholders.take(use.before);
    const int output = use.after.has_value() ? next_output++ : unused;
    if (slot != unused && output != unused) traced.capture.donate(slot, output);
    if (slot != unused || output != unused) traced.variables.push_back({use.state, slot, output});
  }
  std::ranges::sort(traced.variables, {}, [](const auto& variable) { return variable.state.get(); });
  traced.output_count = next_output;
  if (traced.output_count == recording.results.size()) return;
  for (const IndexUse& use : recording.index_uses) {
    const int argument = source_argument(use.indices, recording.placeholders);
    if (argument == unused) continue;
    traced.index_arguments.push_back({argument, traced.signature.place(use.extent), use.wraps, use.op});
  }
}

}  // namespace

TracedFunction trace_function(const TensorFunction& function, const std::vector<Spec>& specs) {
  if (Tape::is_recording())
    fail<TypeError>("compile", "it can't run inside grad; compile the gradient instead");
  Signature signature(specs);
  Recording recording = record(function, specs);
  std::vector<Tensor> outputs = recording.results;
  for (const VariableUse& use : recording.variables) {
    if (use.after.has_value()) outputs.push_back(use.after);
  }
  TracedFunction traced = capture_graph(std::move(signature), recording, outputs);
  traced.capture.symbols = traced.signature.symbols();
  for (const Dim& dim : traced.capture.symbolic) traced.signature.require_known(dim);
  for (Condition& condition : recording.conditions) traced.signature.require(std::move(condition));

  Placeholders placeholders(traced.capture);
  for (std::size_t at = 0; at < specs.size(); ++at) {
    traced.arguments.push_back(placeholders.take(recording.placeholders[at]));
    if (specs[at].kind == Spec::Kind::tensor)
      traced.capture.inputs[traced.arguments.back()].name = specs[at].name;
  }
  for (const auto& [generator, key] : recording.draws) {
    traced.draws.push_back({generator, {placeholders.take(key[0]), placeholders.take(key[1])}});
  }
  bind_variables(traced, recording, placeholders);
  placeholders.require_all_taken();
  freeze_constants(traced.capture);

  for (const Tensor& result : recording.results) {
    traced.results.push_back(Spec::like(result));
    std::vector<int>& extents = traced.result_extents.emplace_back();
    if (std::ranges::all_of(result.shape(), &Dim::is_constant)) continue;
    for (const Dim& extent : result.shape()) extents.push_back(traced.signature.place(extent));
  }
  return traced;
}

}  // namespace tenweld::detail
