// Optimisers, with PyTorch's formulas. The state() of one holds its model's too, under "model.". A step takes
// one gradient for each of the model's parameters(); in `compile`, pass the learning rate as a Spec::real().
#pragma once

#include <tenweld/module.h>

namespace tenweld {
inline namespace nn {

struct SgdOptions {
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

class Sgd : public Module {
 public:
  explicit Sgd(const Module& model, const SgdOptions& options = {});
  void step(const std::vector<Tensor>& gradients, const Tensor& learning_rate) const;

 private:
  SgdOptions options_;
  std::vector<Variable> velocities_;
};

struct AdamWOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 0.01;
};

class AdamW : public Module {
 public:
  explicit AdamW(const Module& model, const AdamWOptions& options = {});
  void step(const std::vector<Tensor>& gradients, const Tensor& learning_rate) const;

 private:
  AdamWOptions options_;
  Variable steps_;
  std::vector<Variable> means_, mean_squares_;
};

// Scales the gradients alike, so that their joint Euclidean norm is at most `max_norm`.
std::vector<Tensor> clip_grad_norm(std::vector<Tensor> gradients, const Tensor& max_norm);

}  // namespace nn
}  // namespace tenweld
