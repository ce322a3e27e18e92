#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/optimizer.h>
#include <tenweld/reduction.h>

#include "api/core/trace.h"
#include "api/ops/primitives.h"

namespace tenweld {
inline namespace nn {

using namespace detail;

namespace {

Tensor widened(const Tensor& x) { return x.astype(working_float(x.dtype())); }

// The new values of a step. All are made, and outside `compile` computed, before any is assigned.
class Assignments {
 public:
  Tensor add(const Variable& variable, const Tensor& value) {
    variables_.push_back(variable);
    values_.push_back(value.astype(variable.dtype()));
    return value;
  }

  void commit() const {
    if (Trace::current() == nullptr) eval(values_);
    for (std::size_t at = 0; at < values_.size(); ++at) variables_[at].assign(values_[at]);
  }

 private:
  std::vector<Variable> variables_;
  std::vector<Tensor> values_;
};

void check_step(OpName op, const std::vector<Variable>& parameters, const std::vector<Tensor>& gradients,
                const Tensor& learning_rate) {
  if (learning_rate.ndim() != 0)
    fail<ShapeError>(op, "the learning rate has the shape {}; it is one number", learning_rate.shape());
  if (gradients.size() != parameters.size())
    fail<ValueError>(op, "got {} gradients for {} parameters", gradients.size(), parameters.size());
  for (std::size_t at = 0; at < gradients.size(); ++at) {
    if (gradients[at].shape() == parameters[at].shape()) continue;
    fail<ShapeError>(op, "gradient {} has the shape {}; its parameter has {}", at, gradients[at].shape(),
                     parameters[at].shape());
  }
}

Tensor zeros_for(const Variable& parameter) {
  return zeros(parameter.shape(), working_float(parameter.dtype()));
}

}  // namespace

Sgd::Sgd(const Module& model, const SgdOptions& options) : options_(options) {
  for (const auto& [name, parameter] : child("model", model).named_parameters()) {
    if (options.momentum != 0) velocities_.push_back(buffer("velocity." + name, zeros_for(parameter)));
  }
}

void Sgd::step(const std::vector<Tensor>& gradients, const Tensor& learning_rate) const {
  const std::vector<Variable> weights = parameters();
  check_step("Sgd", weights, gradients, learning_rate);
  Assignments next;
  for (std::size_t at = 0; at < weights.size(); ++at) {
    const Tensor weight = widened(weights[at]);
    Tensor direction = gradients[at].astype(weight.dtype());
    if (options_.weight_decay != 0) direction += weight * options_.weight_decay;
    if (options_.momentum != 0) {
      const Tensor velocity = next.add(velocities_[at], velocities_[at] * options_.momentum + direction);
      direction = options_.nesterov ? direction + velocity * options_.momentum : velocity;
    }
    next.add(weights[at], weight - direction * learning_rate.astype(weight.dtype()));
  }
  next.commit();
}

AdamW::AdamW(const Module& model, const AdamWOptions& options)
    : options_(options), steps_(buffer("steps", zeros({}, i64))) {
  if (!(options.beta1 >= 0 && options.beta1 < 1 && options.beta2 >= 0 && options.beta2 < 1)) {
    fail<ValueError>("AdamW", "got the betas {} and {}; both must lie in [0, 1)", options.beta1,
                     options.beta2);
  }
  for (const auto& [name, parameter] : child("model", model).named_parameters()) {
    means_.push_back(buffer("mean." + name, zeros_for(parameter)));
    mean_squares_.push_back(buffer("mean_square." + name, zeros_for(parameter)));
  }
}

void AdamW::step(const std::vector<Tensor>& gradients, const Tensor& learning_rate) const {
  const std::vector<Variable> weights = parameters();
  check_step("AdamW", weights, gradients, learning_rate);
  const auto [beta1, beta2, eps, weight_decay] = options_;
  Assignments next;
  const Tensor steps = next.add(steps_, steps_ + 1).astype(f64);
  const Tensor rate = learning_rate.astype(f64);
  const Tensor step_size = rate / (1 - pow(beta1, steps));
  const Tensor root_correction = rsqrt(1 - pow(beta2, steps));
  const Tensor decay = 1 - rate * weight_decay;
  for (std::size_t at = 0; at < weights.size(); ++at) {
    const Tensor weight = widened(weights[at]);
    const DType dtype = weight.dtype();
    const Tensor gradient = gradients[at].astype(dtype);
    const Tensor mean = next.add(means_[at], means_[at] * beta1 + gradient * (1 - beta1));
    const Tensor mean_square =
        next.add(mean_squares_[at], mean_squares_[at] * beta2 + square(gradient) * (1 - beta2));
    const Tensor scale = sqrt(mean_square) * root_correction.astype(dtype) + eps;
    next.add(weights[at], weight * decay.astype(dtype) - mean * step_size.astype(dtype) / scale);
  }
  next.commit();
}

std::vector<Tensor> clip_grad_norm(std::vector<Tensor> gradients, const Tensor& max_norm) {
  Tensor total = 0;
  for (const Tensor& gradient : gradients) total += sum(square(widened(gradient)));
  const Tensor factor = minimum(max_norm / (sqrt(total) + 1e-6), 1);
  for (Tensor& gradient : gradients)
    gradient =
        in_working_float(gradient, [&](const Tensor& wide) { return wide * factor.astype(wide.dtype()); });
  return gradients;
}

}  // namespace nn
}  // namespace tenweld
