// Layers that own their parameters, with PyTorch's names and initial values. A copy of one shares its state.
#pragma once

#include <tenweld/nn.h>
#include <tenweld/variable.h>

#include <map>

namespace tenweld {
inline namespace nn {

// For a weight of [out, in, kernel...].
Tensor kaiming_uniform(const Shape& shape, double gain = 1.4142135623730951, DType dtype = f32);
Tensor kaiming_normal(const Shape& shape, double gain = 1.4142135623730951, DType dtype = f32);
Tensor xavier_uniform(const Shape& shape, double gain = 1, DType dtype = f32);
Tensor xavier_normal(const Shape& shape, double gain = 1, DType dtype = f32);

// Derive from it, and make each member with parameter(), buffer() or child().
class Module {
 public:
  using State = std::map<std::string, Tensor>;

  // In order of declaration. A child's names start with its own and a dot. A shared parameter stands once.
  [[nodiscard]] std::vector<std::pair<std::string, Variable>> named_parameters() const;
  [[nodiscard]] std::vector<Variable> parameters() const;

  // Parameters, buffers and the places of random generators, as `save` takes them.
  [[nodiscard]] State state() const;
  // Throws, and changes nothing, unless the names, shapes and dtypes are those of state().
  void load_state(const State& state) const;

 protected:
  Variable parameter(const std::string& name, const Tensor& initial);
  // State that no optimiser changes.
  Variable buffer(const std::string& name, const Tensor& initial);
  // A generator of its own, seeded by one draw from the default one.
  Generator generator(const std::string& name);
  template <typename Child>
  Child child(const std::string& name, Child module) {
    adopt(name, module);
    return module;
  }

  // For members that exist already.
  struct Member {
    std::string name;
    std::optional<Variable> variable;
    std::optional<Generator> generator;
    bool is_parameter = false;

    [[nodiscard]] Tensor value() const;
  };

  void add(Member member);
  void adopt(const std::string& name, const Module& module);

 private:
  std::vector<Member> members_;
};

struct Linear : Module {
  Linear(std::int64_t in, std::int64_t out, bool with_bias = true, DType dtype = f32);
  Tensor operator()(const Tensor& x) const { return linear(x, weight, bias); }

  Variable weight;
  std::optional<Variable> bias;
};

struct Embedding : Module {
  Embedding(std::int64_t count, std::int64_t width, DType dtype = f32);
  Tensor operator()(const Tensor& ids) const { return embedding(weight, ids); }

  Variable weight;
};

// It has as many spatial axes as the kernel.
struct Conv : Module {
  Conv(std::int64_t in, std::int64_t out, const Shape& kernel, ConvOptions options = {},
       bool with_bias = true, DType dtype = f32);
  Tensor operator()(const Tensor& x) const { return conv(x, weight, bias, options); }

  ConvOptions options;
  Variable weight;
  std::optional<Variable> bias;
};

struct LayerNorm : Module {
  explicit LayerNorm(std::int64_t width, double eps = 1e-5, DType dtype = f32);
  Tensor operator()(const Tensor& x) const { return layer_norm(x, weight, bias, eps); }

  double eps;
  Variable weight, bias;
};

struct RmsNorm : Module {
  explicit RmsNorm(std::int64_t width, double eps = 1e-6, DType dtype = f32);
  Tensor operator()(const Tensor& x) const { return rms_norm(x, weight, eps); }

  double eps;
  Variable weight;
};

struct GroupNorm : Module {
  GroupNorm(std::int64_t groups, std::int64_t channels, double eps = 1e-5, DType dtype = f32);
  Tensor operator()(const Tensor& x) const { return group_norm(x, groups, weight, bias, eps); }

  std::int64_t groups;
  double eps;
  Variable weight, bias;
};

struct BatchNorm : Module {
  explicit BatchNorm(std::int64_t channels, double eps = 1e-5, double momentum = 0.1, DType dtype = f32);
  // In training it uses the batch's statistics, and moves the running ones towards them.
  Tensor operator()(const Tensor& x, bool training) const;

  double eps, momentum;
  Variable weight, bias, running_mean, running_var;
};

struct Dropout : Module {
  explicit Dropout(double p) : p(p), source(generator("generator")) {}
  Tensor operator()(const Tensor& x, bool training) const { return training ? dropout(x, p, source) : x; }

  double p;
  Generator source;
};

}  // namespace nn
}  // namespace tenweld
