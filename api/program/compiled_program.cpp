#include "api/program/compiled_program.h"

#include <algorithm>

#include "api/grad/tape.h"
#include "api/inspect.h"

namespace tenweld {
namespace detail {
namespace {

using Form = Arrangement::Form;

constexpr std::int64_t most_constant_bytes_kept = 1 << 20;

// The same symbols for every program, so that those of one family have equal strided variants.
ir::Symbol stride_symbol(std::size_t number) {
  static std::mutex mutex;
  static auto* const symbols = new std::vector<ir::Symbol>;
  const runtime::ForkSafeLock lock(mutex);
  while (symbols->size() <= number) {
    symbols->push_back(
        ir::make_symbol(fmt::format("stride{}", symbols->size()), {-ir::largest_extent, ir::largest_extent}));
  }
  return (*symbols)[number];
}

// Each `any_stride` adds a symbol.
Shape strides_of(const Arrangement& arrangement, const Shape& shape, std::vector<ir::Symbol>& symbols) {
  const Sizes axes = arrangement.places(shape.size());
  Shape strides(axes.begin(), axes.end());
  if (arrangement.form == Form::permuted) {
    Dim block = 1;
    for (std::size_t place = axes.size(); place-- > 0;) {
      strides[axes[place]] = block;
      block = block * shape[axes[place]];
    }
    return strides;
  }
  for (Dim& stride : strides) {
    if (stride != Arrangement::any_stride) continue;
    symbols.push_back(stride_symbol(symbols.size()));
    stride = from_ir(ir::Index(symbols.back()));
  }
  return strides;
}

// None unless the chosen arguments are all permuted alike.
Sizes shared_order(std::span<const Arrangement> arguments, const InputSet& chosen, std::size_t rank) {
  const Arrangement* shared = nullptr;
  for (std::size_t at = 0; at < std::min(arguments.size(), chosen.size()); ++at) {
    if (!chosen[at]) continue;
    if (arguments[at].form != Form::permuted || (shared != nullptr && *shared != arguments[at])) return {};
    shared = &arguments[at];
  }
  return shared == nullptr ? Sizes() : shared->places(rank);
}

CompiledProgram::Variant variant_of(const Capture& capture, std::shared_ptr<const Specialization> code) {
  CompiledProgram::Variant variant{std::move(code)};
  variant.pattern_symbols = variant.code->sizes.symbol_values(capture.sizes);
  for (int slot = 0; slot < std::ssize(capture.inputs); ++slot) {
    if (!capture.inputs[slot].constant || variant.code->constants[slot]) continue;
    variant.passed_constants.emplace_back(slot, capture.inputs[slot].tensor);
  }
  return variant;
}

InspectedGraph inspect(const Capture& capture) {
  InspectedGraph result{capture.to_graph(), {}, capture.scalars};
  for (const Capture::Input& input : capture.inputs) result.inputs.push_back(input.tensor);
  return result;
}

}  // namespace

CompiledProgram::CompiledProgram(TracedFunction function, const Options& options,
                                 std::shared_ptr<ProgramCache> cache)
    : function_(std::move(function)),
      options_(std::make_shared<const Options>(options)),
      cache_(std::move(cache)) {
  compile_row_major();
  std::int64_t constant_bytes = 0;
  for (const Capture::Input& input : function_.capture.inputs) {
    inputs_.emplace_back(Access::node(input.tensor));
    if (input.constant) constant_bytes += node_of(input.tensor).storage.buffer.size();
  }
  has_strided_variants_ = constant_bytes <= most_constant_bytes_kept;
  if (has_strided_variants_) return;
  // Tables that the callable made for itself have no other owner, so small ones stay.
  std::int64_t bytes_kept = 0;
  for (Capture::Input& input : function_.capture.inputs) {
    const std::int64_t bytes = input.constant ? node_of(input.tensor).storage.buffer.size() : 0;
    if (Access::node(input.tensor).use_count() == 1 && bytes_kept + bytes <= most_constant_bytes_kept) {
      bytes_kept += bytes;
    } else {
      input.tensor = Tensor();
    }
  }
}

void CompiledProgram::compile_row_major() {
  if (std::ranges::none_of(function_.capture.symbols,
                           [](const ir::Symbol& symbol) { return symbol->frequent.has_value(); })) {
    row_major_ = compile(function_.capture);
    return;
  }
  Capture capture = function_.capture;
  for (Dim& size : capture.symbolic) {
    size = from_ir(substitute(
        to_ir(size), [](const ir::Symbol& symbol) -> std::optional<ir::Index> { return symbol->frequent; }));
  }
  const auto codes =
      cache_->find_or_compile(std::array<const Capture*, 2>{&function_.capture, &capture}, options_);
  row_major_ = variant_of(function_.capture, codes[0]);
  frequent_ = variant_of(capture, codes[1]);
}

const CompiledProgram::Variant& CompiledProgram::row_major(const std::int64_t* symbols) const {
  if (!frequent_) return row_major_;
  for (const ir::Symbol& symbol : function_.capture.symbols) {
    if (const std::int64_t value = *symbols++; symbol->frequent.value_or(value) != value) return row_major_;
  }
  return *frequent_;
}

std::optional<std::vector<Tensor>> CompiledProgram::captured_inputs() const {
  std::vector<Tensor> inputs(inputs_.size());
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    Access::node(inputs[slot]) = inputs_[slot].lock();
    if (function_.capture.inputs[slot].constant && !inputs[slot].has_value()) return std::nullopt;
  }
  return inputs;
}

CompiledProgram::Variant CompiledProgram::compile(const Capture& capture) const {
  return variant_of(capture, cache_->find_or_compile(capture, options_));
}

CompiledProgram::Variant CompiledProgram::compile(std::span<const Arrangement> arguments,
                                                  Layout results) const {
  Capture capture = function_.capture;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (arguments[at].form == Form::row_major) continue;
    capture.set_strides(function_.arguments[at],
                        strides_of(arguments[at], function_.signature.specs()[at].shape, capture.symbols));
  }
  std::vector<Sizes> orders;
  for (int at = 0; at < std::ssize(function_.results) && results == Layout::as_operands; ++at) {
    orders.push_back(
        shared_order(arguments, function_.result_follows[at], function_.results[at].shape.size()));
    capture.set_order(at, orders.back());
  }
  Variant variant = compile(capture);
  variant.result_orders = std::move(orders);
  return variant;
}

const CompiledProgram::Variant& CompiledProgram::strided(std::span<const Arrangement> arguments,
                                                         Layout results) const {
  const auto matches = [&](const StridedVariant& known) {
    return known.results == results && std::ranges::equal(known.arguments, arguments);
  };
  if (const StridedVariant* latest = latest_; latest != nullptr && matches(*latest)) return latest->variant;
  const runtime::ForkSafeLock lock(mutex_);
  auto found = std::ranges::find_if(strided_, matches);
  if (found == strided_.end())
    found =
        strided_.insert(found, {{arguments.begin(), arguments.end()}, results, compile(arguments, results)});
  latest_ = &*found;
  return found->variant;
}

const CompiledProgram& compiled_of(const Program& program) {
  if (!Access::state(program))
    throw TypeError("this function is default-made, or was moved from; make it with compile");
  return *Access::state(program);
}

InspectedGraph graph_of(std::span<const Tensor> tensors) {
  std::optional<Capture> capture;
  {
    const GraphLock lock;
    capture.emplace(Walk(lock, tensors), tensors);
  }
  return inspect(*capture);
}

InspectedGraph graph_of(const TensorFunction& function, const std::vector<Spec>& specs) {
  return inspect(trace_function(function, specs).capture);
}

const ir::Plan& plan_of(const Program& program) { return compiled_of(program).plan(); }

}  // namespace detail

using namespace detail;

ProgramFamily::ProgramFamily() : state_(std::make_shared<ProgramCache>()) {}

Program compile_program(const TensorFunction& function, const std::vector<Spec>& specs,
                        const Options& options, const ProgramFamily* family) {
  Program program;
  Access::state(program) = std::make_shared<const CompiledProgram>(
      trace_function(function, specs), options,
      family != nullptr ? Access::state(*family) : std::make_shared<ProgramCache>());
  return program;
}

bool is_tracing() { return Trace::current() != nullptr || Tape::is_recording(); }

const std::vector<Spec>& Program::inputs() const { return compiled_of(*this).function().signature.specs(); }
const std::vector<Spec>& Program::outputs() const { return compiled_of(*this).function().results; }

std::vector<Kernel> Program::kernels() const { return kernels_of(plan_of(*this)); }

std::vector<Kernel> detail::kernels_of(const ir::Plan& plan) {
  std::vector<Kernel> kernels;
  for (const ir::Step& step : plan.steps) {
    const ir::KernelCode& code = plan.kernels[step.kernel];
    kernels.push_back({code.name,
                       ir::source(code),
                       {},
                       step.ops,
                       from_ir(step.bytes_moved),
                       from_ir(step.flops),
                       step.notes});
    for (std::size_t at = 0; at < step.arrays.size(); ++at) {
      const ir::PlanArray& array = plan.arrays[step.arrays[at]];
      static_assert(static_cast<KernelArray::Role>(ir::Role::prepared) == KernelArray::Role::prepared);
      kernels.back().arrays.push_back({step.array_names[at], from_ir(array.dtype), from_ir(array.shape),
                                       static_cast<KernelArray::Role>(array.role), step.writes[at]});
    }
  }
  return kernels;
}

std::string Program::source() const { return ir::source(plan_of(*this)); }
std::string Program::explain() const {
  std::string text = ir::explain(plan_of(*this));
  if (const auto* variant = compiled_of(*this).at_frequent_sizes())
    text += "\nAt the frequent sizes: " + ir::explain(variant->code->executable->plan());
  return text;
}
std::string Program::graph_text() const {
  return ir::to_string(compiled_of(*this).function().capture.to_graph());
}
std::string Program::graph_dot() const {
  return ir::to_dot(compiled_of(*this).function().capture.to_graph());
}

}  // namespace tenweld
