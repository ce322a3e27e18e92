#pragma once

#include <nanobind/nanobind.h>
#include <tenweld/variable.h>

namespace tenweld::python {

namespace nb = nanobind;

// Numbers the runs of jitted functions on this thread, so that an Array knows its own.
class TraceScope {
 public:
  TraceScope();
  ~TraceScope();
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;

  static std::uint64_t current();  // 0 outside any

 private:
  std::uint64_t outer_;
};

// Python's arrays are mutable and Tensors are not, so an assignment replaces the Tensor.
class Array {
 public:
  explicit Array(Tensor tensor) : tensor_(std::move(tensor)), scope_(TraceScope::current()) {}

  [[nodiscard]] Tensor value() const;
  [[nodiscard]] DType dtype() const { return variable_ ? variable_->dtype() : tensor_.dtype(); }
  [[nodiscard]] const Shape& shape() const { return variable_ ? variable_->shape() : tensor_.shape(); }
  [[nodiscard]] bool is_variable() const { return variable_.has_value(); }
  [[nodiscard]] const std::optional<Variable>& variable() const { return variable_; }
  void assign(const Tensor& value);

 protected:
  explicit Array(Variable variable) : variable_(std::move(variable)) {}

 private:
  Tensor tensor_;
  std::optional<Variable> variable_;
  std::uint64_t scope_ = 0;
};

class VariableArray : public Array {
 public:
  explicit VariableArray(const Tensor& initial) : Array(Variable(initial)) {}
  explicit VariableArray(Variable shared) : Array(std::move(shared)) {}
};

// Null if it is no Array.
Array* as_array(nb::handle object);
nb::object wrap(Tensor tensor);

nb::class_<Array> bind_array(nb::module_& module);

}  // namespace tenweld::python
