#include "api/program/compiled_program.h"

#include "api/grad/tape.h"
#include "api/inspect.h"

namespace tenweld {
namespace detail {
namespace {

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
      cache_(std::move(cache)),
      row_major_(compile(function_.capture)) {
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

std::optional<std::vector<Tensor>> CompiledProgram::captured_inputs() const {
  std::vector<Tensor> inputs(inputs_.size());
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    Access::node(inputs[slot]) = inputs_[slot].lock();
    if (function_.capture.inputs[slot].constant && !inputs[slot].has_value()) return std::nullopt;
  }
  return inputs;
}

CompiledProgram::Variant CompiledProgram::compile(const Capture& capture) const {
  Variant variant{cache_->find_or_compile(capture, options_)};
  variant.pattern_symbols = variant.code->sizes.symbol_values(capture.sizes);
  for (int slot = 0; slot < std::ssize(capture.inputs); ++slot) {
    if (!capture.inputs[slot].constant || variant.code->constants[slot]) continue;
    variant.passed_constants.emplace_back(slot, capture.inputs[slot].tensor);
  }
  return variant;
}

const CompiledProgram::Variant& CompiledProgram::strided(const StridePattern& pattern) const {
  const runtime::ForkSafeLock lock(mutex_);
  if (const auto found = strided_.find(pattern); found != strided_.end()) return found->second;
  Capture capture = function_.capture;
  for (const auto& [slot, kinds] : pattern) {
    Shape strides(kinds.begin(), kinds.end());
    for (Dim& stride : strides) {
      if (stride != any_stride) continue;
      capture.symbols.push_back(stride_symbol(capture.symbols.size()));
      stride = from_ir(ir::Index(capture.symbols.back()));
    }
    capture.set_strides(slot, strides);
  }
  return strided_.emplace(pattern, compile(capture)).first->second;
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

std::vector<Kernel> Program::kernels() const {
  const ir::Plan& plan = plan_of(*this);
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
                                       static_cast<KernelArray::Role>(array.role)});
    }
  }
  return kernels;
}

std::string Program::source() const { return ir::source(plan_of(*this)); }
std::string Program::explain() const { return ir::explain(plan_of(*this)); }
std::string Program::graph_text() const {
  return ir::to_string(compiled_of(*this).function().capture.to_graph());
}
std::string Program::graph_dot() const {
  return ir::to_dot(compiled_of(*this).function().capture.to_graph());
}

}  // namespace tenweld
