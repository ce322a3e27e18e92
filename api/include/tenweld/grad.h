// Reverse-mode differentiation. It works inside and outside `compile`, and nests to any order.
#pragma once

#include <tenweld/program.h>
#include <tenweld/variable.h>

namespace tenweld {

// The same values, taken as constants.
Tensor stop_gradient(const Tensor& x);

struct Vjp {
  std::vector<Tensor> outputs;
  // From one cotangent for each output to one gradient for each input. One with no value counts as zeros.
  TensorFunction pullback;
};
// Calls `function` once. The inputs hold floats.
Vjp vjp(const TensorFunction& function, const std::vector<Tensor>& inputs);

template <typename Gradient>
struct ValueAndGrad {
  Tensor value;
  Gradient grad;
  std::vector<Tensor> aux;  // the function's other results
};

// Of the function's first result, a float with no axes.
ValueAndGrad<std::vector<Tensor>> value_and_grad(const TensorFunction& function,
                                                 const std::vector<Tensor>& inputs);
// With respect to the values that `loss` reads from the Variables.
ValueAndGrad<std::vector<Tensor>> value_and_grad(const std::function<Tensor()>& loss,
                                                 const std::vector<Variable>& variables);

// These give a function of the same arguments, which differentiates with respect to the first: a Tensor or
// a vector of them.
template <typename Callable>
auto value_and_grad(Callable callable) {
  return [callable]<typename First>(const First& first, const auto&... rest) {
    if constexpr (std::is_convertible_v<First, Tensor>) {
      const auto both = value_and_grad(
          [&](const std::vector<Tensor>& x) { return std::vector<Tensor>{callable(x[0], rest...)}; },
          std::vector<Tensor>{first});
      return ValueAndGrad<Tensor>{both.value, both.grad[0], {}};
    } else {
      return value_and_grad(
          [&](const std::vector<Tensor>& x) { return std::vector<Tensor>{callable(x, rest...)}; }, first);
    }
  };
}
template <typename Callable>
auto grad(Callable callable) {
  return [both = value_and_grad(std::move(callable))](const auto&... args) { return both(args...).grad; };
}

}  // namespace tenweld
