#include <tenweld/creation.h>
#include <tenweld/variable.h>

#include "api/core/node.h"
#include "api/core/trace.h"
#include "runtime/fork.h"

namespace tenweld {

using namespace detail;

namespace {

// A node of its own, so that a gradient tells it from other uses of the value. What could fail, or change,
// if it waited is evaluated now.
Tensor kept(const Tensor& value) {
  if (value.is_traced()) {
    fail<TypeError>("Variable", "got a traced {}{}; make Variables outside compile, and assign them inside",
                    value.dtype(), value.shape());
  }
  const Tensor own = alias(value);
  return node_of(own).may_fail || node_of(own).reads_borrowed ? copy(own) : own;
}

}  // namespace

VariableUse& Trace::use(const std::shared_ptr<VariableState>& state) {
  const auto [found, is_new] = variable_positions_.try_emplace(state.get(), variables.size());
  if (is_new) variables.push_back({state, make_placeholder(Op::input, state->dtype, state->shape)});
  return variables[found->second];
}

Variable::Variable(const Tensor& initial) : state_(std::make_shared<VariableState>()) {
  state_->value = kept(initial);
  state_->dtype = initial.dtype();
  state_->shape = initial.shape();
}

Variable Variable::reserve(const Shape& shape, DType dtype) {
  Variable variable(zeros(shape, dtype));
  variable.state_->value =
      make_evaluated(dtype, shape, Storage::allocate(shape, dtype, runtime::Buffer::reserve));
  return variable;
}

DType Variable::dtype() const { return state_->dtype; }
const Shape& Variable::shape() const { return state_->shape; }

Tensor Variable::value() const {
  if (Trace* const trace = Trace::current()) {
    const VariableUse& use = trace->use(state_);
    return use.after.has_value() ? use.after : use.before;
  }
  const runtime::ForkSafeLock lock(state_->mutex);
  return state_->value;
}

void Variable::assign(const Tensor& value) const {
  if (node_of(value).plain) return assign(full(shape(), value, dtype()));
  static constexpr std::string_view rule =
      "got {}{} for a Variable of {}{}; the dtype and the shape must stay";
  if (value.dtype() != dtype())
    fail<TypeError>("assign", rule, value.dtype(), value.shape(), dtype(), shape());
  if (value.shape().size() != shape().size()) {
    fail<ShapeError>("assign", rule, value.dtype(), value.shape(), dtype(), shape());
  }
  for (int axis = 0; axis < value.ndim(); ++axis) {
    require_equal(value.shape(axis), shape()[axis], "assign", rule, value.dtype(), value.shape(), dtype(),
                  shape());
  }
  if (Trace* const trace = Trace::current()) {
    trace->use(state_).after = make_node("assign", {Op::reshape, dtype(), shape()}, {value});
    return;
  }
  Tensor other = kept(value);
  const runtime::ForkSafeLock lock(state_->mutex);
  std::swap(state_->value, other);
}

}  // namespace tenweld
