// Calling a compiled function. Whatever can refuse a call comes before any Variable is written.
#include <tenweld/compile.h>
#include <tenweld/creation.h>

#include <algorithm>
#include <cstring>

#include "api/core/evaluate.h"
#include "api/grad/tape.h"
#include "api/program/compiled_program.h"
#include "api/program/inline_array.h"

namespace tenweld {
namespace detail {
namespace {

// An argument with its own copy of the shape.
struct Described {
  explicit Described(const Argument& argument) {
    if (const auto* given = std::get_if<View>(&argument)) {
      view = *given;
      return;
    }
    const Node& node = node_of(*std::get<const Tensor*>(argument));
    shape = to_sizes(node.shape);
    view = {node.storage.data, node.dtype, shape, node.storage.strides};
  }
  Described(const Described&) = delete;
  Described& operator=(const Described&) = delete;

  Sizes shape;
  View view;
};

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less{}(a.data(), b.data() + b.size()) && std::less{}(b.data(), a.data() + a.size());
}

// Tracing can't see into a call, so one that it would have to see is refused.
void refuse_if_traced(const TracedFunction& function, std::span<const Argument> arguments) {
  const bool has_effects = !function.variables.empty() || !function.draws.empty();
  const bool follows_argument = std::ranges::any_of(arguments, [](const Argument& argument) {
    const auto* tensor = std::get_if<const Tensor*>(&argument);
    return tensor != nullptr && ((*tensor)->is_traced() || Tape::follows(**tensor));
  });
  if (!has_effects && !follows_argument) return;
  fail<TypeError>("call",
                  "a compiled function can't be traced by compile or grad; call what it was compiled from");
}

void evaluate_arguments(std::span<const Argument> arguments) {
  std::vector<Tensor> pending;
  for (const Argument& argument : arguments) {
    const auto* tensor = std::get_if<const Tensor*>(&argument);
    if (tensor != nullptr && !node_of(**tensor).is_evaluated()) pending.push_back(**tensor);
  }
  if (!pending.empty()) evaluate(pending);
}

class Call {
 public:
  Call(const CompiledProgram& program, std::span<const Argument> arguments, Layout results)
      : function_(program.function()),
        arguments_(arguments),
        values_(function_.signature.value_count()),
        inputs_(function_.capture.inputs.size()),
        outputs_(function_.output_count),
        numbers_(arguments.size()) {
    if (Trace::current() != nullptr || Tape::is_recording()) refuse_if_traced(function_, arguments);
    evaluate_arguments(arguments);
    function_.signature.bind(arguments, values_);
    for (const auto& use : function_.index_arguments) check_indices(use);
    variant_ = &program.row_major(values_.data());
    if (!place_arguments()) place_strided_arguments(program, results);
    for (const auto& [slot, constant] : variant_->passed_constants)
      inputs_[slot] = node_of(constant).storage.data;
  }

  [[nodiscard]] const ir::Plan& plan() const { return variant_->code->executable->plan(); }

  // A value for each of the plan's symbols.
  void write_symbols(std::int64_t* symbols) const {
    auto* const next = std::copy_n(values_.begin(), function_.signature.symbols().size(), symbols);
    std::ranges::copy(variant_->pattern_symbols, std::ranges::copy(stride_symbols_, next).out);
  }

  Tensor allocate_result(std::size_t at) {
    const DType dtype = function_.results[at].dtype;
    Shape shape = result_shape(at);
    Storage storage = Storage::allocate(shape, dtype);
    if (!variant_->result_orders.empty())
      storage.strides = strides_in_order(shape, variant_->result_orders[at]);
    outputs_[at] = storage.data;
    return make_evaluated(dtype, std::move(shape), std::move(storage));
  }

  // False if the result has to go by way of other memory.
  bool aim_result(std::size_t at, const Tensor& target) {
    const Spec& spec = function_.results[at];
    const Storage& storage = node_of(target).storage;
    if (!storage.writable) fail<TypeError>("into", "output {} is borrowed as read-only", at);
    if (target.dtype() != spec.dtype)
      fail<TypeError>("into", "output {} is {}; the result is {}", at, target.dtype(), spec.dtype);
    if (target.shape() != result_shape(at)) {
      fail<ShapeError>("into", "output {} has the shape {}; the result has {}", at, target.shape(),
                       result_shape(at));
    }
    outputs_[at] = storage.data;
    const std::span<const std::byte> bytes(storage.data, target.size().value() * size_of(spec.dtype));
    return storage.strides.empty() && std::ranges::none_of(arguments_, [&](const Argument& argument) {
             return !std::holds_alternative<Scalar>(argument) &&
                    overlap(bytes, footprint(Described(argument).view));
           });
  }

  void run(std::vector<double>* seconds = nullptr) {
    if (function_.variables.empty()) return execute(seconds);
    std::vector<Tensor> new_values(function_.variables.size());  // then the old ones, which outlive the locks
    const runtime::ForkBarrier barrier;
    std::vector<std::unique_lock<std::mutex>> locks;
    locks.reserve(function_.variables.size());
    for (const auto& variable : function_.variables) locks.emplace_back(variable.state->mutex);
    evaluate_variables();
    for (std::size_t at = 0; at < new_values.size(); ++at)
      new_values[at] = place_variable(function_.variables[at]);
    execute(seconds);
    for (std::size_t at = 0; at < new_values.size(); ++at) {
      if (new_values[at].has_value()) std::swap(function_.variables[at].state->value, new_values[at]);
    }
  }

 private:
  [[nodiscard]] Shape result_shape(std::size_t at) const {
    const std::vector<int>& places = function_.result_extents[at];
    if (places.empty()) return function_.results[at].shape;
    Shape shape(places.size());
    std::ranges::transform(places, shape.begin(), [&](int place) { return values_[place]; });
    return shape;
  }

  void check_indices(const TracedFunction::IndexArgument& use) const {
    const std::int64_t extent = values_[use.extent];
    const auto check = [&](ir::Literal index) {
      const std::int64_t position = index.as_integer();
      if (position < extent && position >= (use.wraps && ir::is_signed(index.dtype) ? -extent : 0)) return;
      fail<IndexError>(use.op, "index {} in {} is out of range for an axis of size {}", ir::to_string(index),
                       function_.signature.label(use.argument), extent);
    };
    const Argument& argument = arguments_[use.argument];
    if (std::holds_alternative<Scalar>(argument)) return check(number_of(argument));
    const Described indices(argument);
    for_each_element(indices.view,
                     [&](const std::byte* element) { check(read_element(element, indices.view.dtype)); });
  }

  // False if any may be strided.
  bool place_arguments() {
    bool row_major = true;
    for (std::size_t at = 0; at < arguments_.size(); ++at) {
      const Spec& spec = function_.signature.specs()[at];
      if (spec.kind != Spec::Kind::tensor) continue;
      const void*& address = inputs_[function_.arguments[at]];
      if (const auto* tensor = std::get_if<const Tensor*>(&arguments_[at])) {
        address = node_of(**tensor).storage.data;
        row_major = row_major && node_of(**tensor).storage.strides.empty();
      } else if (const auto* view = std::get_if<View>(&arguments_[at])) {
        address = view->data;
        row_major = row_major && view->strides.empty();
      } else {
        numbers_[at] = convert(number_of(arguments_[at]), spec.dtype).bits;
        address = &numbers_[at];
      }
    }
    return row_major;
  }

  void place_strided_arguments(const CompiledProgram& program, Layout results) {
    const InlineArray<Arrangement> arrangements(arguments_.size());
    bool needs_variant = false;
    for (std::size_t at = 0; at < arguments_.size(); ++at) {
      arrangements[at] = {};
      if (std::holds_alternative<Scalar>(arguments_[at])) continue;
      const Described argument(arguments_[at]);
      const Arrangement arrangement = Arrangement::of(argument.view);
      if (arrangement.form == Arrangement::Form::row_major) continue;
      if (!program.has_strided_variants()) {
        inputs_[function_.arguments[at]] = node_of(copies_.emplace_back(tensor(argument.view))).storage.data;
        continue;
      }
      arrangements[at] = arrangement;
      needs_variant = true;
      if (arrangement.form != Arrangement::Form::strided) continue;
      for (std::size_t axis = 0; axis < argument.view.shape.size(); ++axis) {
        if (arrangement.at(axis) == Arrangement::any_stride)
          stride_symbols_.push_back(argument.view.strides[axis]);
      }
    }
    if (needs_variant) variant_ = &program.strided(arrangements, results);
  }

  void evaluate_variables() const {
    std::vector<Tensor> pending;
    for (const auto& [state, slot, output] : function_.variables) {
      if (slot != TracedFunction::unused && !state->value.is_evaluated()) pending.push_back(state->value);
    }
    evaluate(pending);
  }

  // Gives its next value, unless that is written in place or there is none.
  Tensor place_variable(const TracedFunction::BoundVariable& variable) {
    const auto& [state, slot, output] = variable;
    const bool in_place = output != TracedFunction::unused && plan().in_place[output] >= 0;
    if (slot != TracedFunction::unused) {
      Tensor& value = state->value;
      if (!node_of(value).storage.strides.empty()) value = contiguous(value);
      if (in_place && (Access::node(value).use_count() > 1 || !node_of(value).storage.claim())) {
        value = tensor(node_of(value).storage.data, value.size().value(), value.dtype(), value.shape());
      }
      inputs_[slot] = node_of(value).storage.data;
    }
    if (output == TracedFunction::unused) return {};
    Tensor next =
        in_place ? Tensor()
                 : make_evaluated(state->dtype, state->shape, Storage::allocate(state->shape, state->dtype));
    outputs_[output] = node_of(in_place ? state->value : next).storage.data;
    return next;
  }

  void execute(std::vector<double>* seconds) const {
    const InlineArray<std::int64_t> symbols(plan().symbols.size());
    write_symbols(symbols.data());

    const InlineArray<std::uint64_t> scalars(function_.capture.scalars.size());
    std::ranges::copy(function_.capture.scalars, scalars.begin());
    for (std::size_t at = 0; at < arguments_.size(); ++at) {
      if (function_.signature.specs()[at].kind != Spec::Kind::real ||
          function_.arguments[at] == TracedFunction::unused)
        continue;
      scalars[function_.arguments[at]] = convert(number_of(arguments_[at]), f64).bits;
    }
    for (const auto& [generator, places] : function_.draws) {
      const Key key = next_key(generator);
      for (const int word : {0, 1}) {
        if (places[word] != TracedFunction::unused) scalars[places[word]] = key[word];
      }
    }

    const runtime::Arguments arguments{symbols, scalars, inputs_, outputs_};
    if (seconds != nullptr) {
      *seconds = variant_->code->executable->profile(arguments);
    } else {
      variant_->code->executable->run(arguments);
    }
  }

  const TracedFunction& function_;
  std::span<const Argument> arguments_;
  const CompiledProgram::Variant* variant_ = nullptr;
  InlineArray<std::int64_t> values_;
  InlineArray<const void*> inputs_;
  InlineArray<void*> outputs_;
  InlineArray<std::uint64_t> numbers_;  // that were given for tensors with no axes
  Sizes stride_symbols_;
  std::vector<Tensor> copies_;
};

void require_places(const CompiledProgram& program, std::span<Tensor> results) {
  if (results.size() == program.function().results.size()) return;
  fail<TypeError>("call", "got {} outputs; the function gives {}", results.size(),
                  program.function().results.size());
}

// A view of borrowed memory is borrowed too, once it is evaluated.
bool is_borrowed(const Tensor& x) {
  if (!x.has_value()) return false;
  if (!x.is_evaluated() && node_of(x).reads_borrowed && ir::is_view(node_of(x).op)) eval(x);
  return x.is_evaluated() && node_of(x).storage.is_borrowed();
}

void write_through(const Tensor& result, const Tensor& target) {
  const std::byte* next = node_of(result).storage.data;
  if (node_of(target).storage.strides.empty())
    return result.copy_to(node_of(target).storage.data, target.dtype());
  const int width = size_of(target.dtype());
  for_each_element(Described(&target).view, [&](const std::byte* element) {
    std::memcpy(const_cast<std::byte*>(element), std::exchange(next, next + width), width);
  });
}

}  // namespace

void require_borrowed(std::span<const Tensor> outputs) {
  if (std::ranges::all_of(outputs, is_borrowed)) return;
  fail<TypeError>("into", "a Tensor's own memory never changes; make each output with borrow");
}

}  // namespace detail

using namespace detail;

// A result's place may hold an argument, so it is replaced only after the run.
void Program::call(std::span<const Argument> arguments, std::span<Tensor> results) const try {
  const CompiledProgram& program = compiled_of(*this);
  require_places(program, results);
  Call call(program, arguments, Layout::as_operands);
  if (results.size() == 1) {
    Tensor result = call.allocate_result(0);
    call.run();
    results.front() = std::move(result);
    return;
  }
  std::vector<Tensor> made(results.size());
  for (std::size_t at = 0; at < made.size(); ++at) made[at] = call.allocate_result(at);
  call.run();
  std::ranges::move(made, results.begin());
} catch (...) {
  rethrow_as_error();
}

std::vector<Tensor> Program::call(std::span<const Tensor> arguments) const {
  std::vector<Argument> pointers;
  for (const Tensor& argument : arguments) pointers.emplace_back(&argument);
  std::vector<Tensor> results(outputs().size());
  call(pointers, results);
  return results;
}

void Program::call_into(std::span<const Argument> arguments, std::span<Tensor> results) const try {
  const CompiledProgram& program = compiled_of(*this);
  require_places(program, results);
  Call call(program, arguments, Layout::row_major);
  std::vector<Tensor> made(results.size());
  std::vector<std::span<const std::byte>> written;
  for (std::size_t at = 0; at < made.size(); ++at) {
    const bool through = is_borrowed(results[at]);
    if (!through || !call.aim_result(at, results[at])) made[at] = call.allocate_result(at);
    if (!through || results.size() == 1) continue;
    // Kernels may read one output to make another.
    const auto bytes = footprint(Described(&results[at]).view);
    if (!made[at].has_value() &&
        std::ranges::any_of(written, [&](auto other) { return overlap(bytes, other); })) {
      made[at] = call.allocate_result(at);
    }
    written.push_back(bytes);
  }
  call.run();
  for (std::size_t at = 0; at < made.size(); ++at) {
    if (!is_borrowed(results[at])) {
      results[at] = made[at];
    } else if (made[at].has_value()) {
      write_through(made[at], results[at]);
    }
  }
} catch (...) {
  rethrow_as_error();
}

std::vector<Kernel> Program::kernels(std::span<const Argument> arguments) const try {
  return kernels_of(Call(compiled_of(*this), arguments, Layout::as_operands).plan());
} catch (...) {
  rethrow_as_error();
}

std::vector<Kernel> Program::kernels_for(std::span<const Argument> arguments) const try {
  const Call call(compiled_of(*this), arguments, Layout::as_operands);
  const std::vector<ir::Symbol>& symbols = call.plan().symbols;
  Sizes values(symbols.size());
  call.write_symbols(values.data());
  const auto settle = [&](Dim& dim) {
    dim = ir::evaluate(to_ir(dim), [&](const ir::Symbol& symbol) {
      return values.at(std::ranges::find(symbols, symbol) - symbols.begin());
    });
  };
  std::vector<Kernel> result = kernels_of(call.plan());
  for (Kernel& kernel : result) {
    settle(kernel.bytes_moved);
    settle(kernel.flops);
    for (KernelArray& array : kernel.arrays) std::ranges::for_each(array.shape, settle);
  }
  return result;
} catch (...) {
  rethrow_as_error();
}

std::vector<double> Program::profile(std::span<const Argument> arguments) const try {
  Call call(compiled_of(*this), arguments, Layout::as_operands);
  std::vector<Tensor> results(outputs().size());
  for (std::size_t at = 0; at < results.size(); ++at) results[at] = call.allocate_result(at);
  std::vector<double> seconds;
  call.run(&seconds);
  return seconds;
} catch (...) {
  rethrow_as_error();
}

}  // namespace tenweld
