#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/module.h>
#include <tenweld/reduction.h>

#include <algorithm>
#include <cmath>

#include "api/core/trace.h"
#include "api/ops/primitives.h"
#include "ir/printable.h"

namespace tenweld {
inline namespace nn {

using namespace detail;

namespace {

// How many weights meet at an output (axis 0, the fan-in) or at an input (axis 1).
double fan(const Shape& shape, int axis) {
  if (shape.size() < 2)
    fail<ShapeError>("initialiser", "got the shape {}; a weight is [out, in, kernel...]", shape);
  return static_cast<double>(std::max<std::int64_t>(element_count(with_extent(shape, axis, 1)).value(), 1));
}

Tensor uniform_within(double bound, const Shape& shape, DType dtype) {
  return (rand(shape, dtype) * 2 - 1) * bound;
}

Tensor default_weight(const Shape& shape, DType dtype) {
  return uniform_within(1 / std::sqrt(fan(shape, 0)), shape, dtype);
}

Tensor default_bias(const Variable& weight) {
  return uniform_within(1 / std::sqrt(fan(weight.shape(), 0)), {weight.shape().front()}, weight.dtype());
}

Shape conv_weight_shape(std::int64_t in, std::int64_t out, Shape kernel, std::int64_t groups) {
  if (groups <= 0 || in % groups != 0 || out % groups != 0) {
    fail<ValueError>("Conv", "{} groups must divide both {} and {} channels", groups, in, out);
  }
  kernel.insert(kernel.begin(), {out, in / groups});
  return kernel;
}

}  // namespace

Tensor kaiming_uniform(const Shape& shape, double gain, DType dtype) {
  return uniform_within(gain * std::sqrt(3 / fan(shape, 0)), shape, dtype);
}
Tensor kaiming_normal(const Shape& shape, double gain, DType dtype) {
  return randn(shape, dtype) * (gain / std::sqrt(fan(shape, 0)));
}
Tensor xavier_uniform(const Shape& shape, double gain, DType dtype) {
  return uniform_within(gain * std::sqrt(6 / (fan(shape, 0) + fan(shape, 1))), shape, dtype);
}
Tensor xavier_normal(const Shape& shape, double gain, DType dtype) {
  return randn(shape, dtype) * (gain * std::sqrt(2 / (fan(shape, 0) + fan(shape, 1))));
}

Tensor Module::Member::value() const {
  return variable ? variable->value() : tensor({generator->seed(), generator->draws()});
}

void Module::add(Member member) {
  for (const Member& other : members_) {
    if (member.variable && other.variable && member.variable->is(*other.variable)) return;
    if (other.name == member.name)
      fail<ValueError>("Module", "two members have the name \"{}\"", ir::printable(member.name));
  }
  members_.push_back(std::move(member));
}

void Module::adopt(const std::string& name, const Module& module) {
  for (Member member : module.members_) {
    member.name = name + "." + member.name;
    add(std::move(member));
  }
}

Variable Module::parameter(const std::string& name, const Tensor& initial) {
  add({name, Variable(initial), {}, true});
  return *members_.back().variable;
}

Variable Module::buffer(const std::string& name, const Tensor& initial) {
  add({name, Variable(initial)});
  return *members_.back().variable;
}

Generator Module::generator(const std::string& name) {
  add({name, {}, Generator(std::bit_cast<std::uint64_t>(next_key(default_generator())))});
  return *members_.back().generator;
}

std::vector<std::pair<std::string, Variable>> Module::named_parameters() const {
  std::vector<std::pair<std::string, Variable>> named;
  for (const Member& member : members_) {
    if (member.is_parameter) named.emplace_back(member.name, *member.variable);
  }
  return named;
}

std::vector<Variable> Module::parameters() const {
  std::vector<Variable> variables;
  for (const Member& member : members_) {
    if (member.is_parameter) variables.push_back(*member.variable);
  }
  return variables;
}

Module::State Module::state() const {
  State state;
  for (const Member& member : members_) state[member.name] = member.value();
  return state;
}

void Module::load_state(const State& state) const {
  static constexpr OpName op = "load_state";
  const State own = this->state();
  std::vector<Tensor> values;
  for (const auto& [name, value] : own) {
    const auto found = state.find(name);
    if (found == state.end()) fail<ValueError>(op, "\"{}\" is missing", ir::printable(name));
    const Tensor& given = values.emplace_back(found->second);
    static constexpr std::string_view rule = "\"{}\" is {}{}; the module has {}{}";
    if (given.dtype() != value.dtype())
      fail<TypeError>(op, rule, ir::printable(name), given.dtype(), given.shape(), value.dtype(),
                      value.shape());
    if (given.shape() != value.shape())
      fail<ShapeError>(op, rule, ir::printable(name), given.dtype(), given.shape(), value.dtype(),
                       value.shape());
  }
  for (const auto& [name, value] : state) {
    if (!own.contains(name)) fail<ValueError>(op, "the module has no \"{}\"", ir::printable(name));
  }
  eval(values);
  for (const Member& member : members_) {
    if (member.variable) {
      member.variable->assign(state.at(member.name));
    } else {
      const auto place = state.at(member.name).to_vector<std::uint64_t>();
      member.generator->reset(place[0], place[1]);
    }
  }
}

Linear::Linear(std::int64_t in, std::int64_t out, bool with_bias, DType dtype)
    : weight(parameter("weight", default_weight({out, in}, dtype))) {
  if (with_bias) bias = parameter("bias", default_bias(weight));
}

Embedding::Embedding(std::int64_t count, std::int64_t width, DType dtype)
    : weight(parameter("weight", randn({count, width}, dtype))) {}

Conv::Conv(std::int64_t in, std::int64_t out, const Shape& kernel, ConvOptions options, bool with_bias,
           DType dtype)
    : options(std::move(options)),
      weight(parameter("weight",
                       default_weight(conv_weight_shape(in, out, kernel, this->options.groups), dtype))) {
  if (with_bias) bias = parameter("bias", default_bias(weight));
}

LayerNorm::LayerNorm(std::int64_t width, double eps, DType dtype)
    : eps(eps),
      weight(parameter("weight", ones({width}, dtype))),
      bias(parameter("bias", zeros({width}, dtype))) {}

RmsNorm::RmsNorm(std::int64_t width, double eps, DType dtype)
    : eps(eps), weight(parameter("weight", ones({width}, dtype))) {}

GroupNorm::GroupNorm(std::int64_t groups, std::int64_t channels, double eps, DType dtype)
    : groups(groups),
      eps(eps),
      weight(parameter("weight", ones({channels}, dtype))),
      bias(parameter("bias", zeros({channels}, dtype))) {}

BatchNorm::BatchNorm(std::int64_t channels, double eps, double momentum, DType dtype)
    : eps(eps),
      momentum(momentum),
      weight(parameter("weight", ones({channels}, dtype))),
      bias(parameter("bias", zeros({channels}, dtype))),
      running_mean(buffer("running_mean", zeros({channels}, dtype))),
      running_var(buffer("running_var", ones({channels}, dtype))) {}

Tensor BatchNorm::operator()(const Tensor& x, bool training) const {
  if (!training) return batch_norm(x, running_mean, running_var, weight, bias, eps);
  const Tensor result = batch_norm(x, {}, {}, weight, bias, eps);
  std::vector<int> axes = axis_range(1, x.ndim());
  axes.front() = 0;
  require_at_most(2, element_count(with_extent(x.shape(), 1, 1)), "BatchNorm",
                  "got the shape {}; training needs two values of each channel", x.shape());
  const auto follow = [&](const Variable& running, const Tensor& batch) {
    running.assign((running * (1 - momentum) + batch * momentum).astype(running.dtype()));
  };
  follow(running_mean, mean(x, axes));
  follow(running_var, var(x, axes, false, 1));
  return result;
}

}  // namespace nn
}  // namespace tenweld
