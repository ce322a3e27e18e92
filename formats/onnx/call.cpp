#include "formats/onnx/call.h"

#include <fmt/format.h>
#include <tenweld/print.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "formats/contents.h"
#include "formats/onnx/read.h"
#include "formats/onnx/tracer.h"

namespace tenweld::onnx {
namespace {

// A list of sizes, axes or scales is short. This keeps a hostile one from being expanded.
constexpr std::int64_t most_listed_elements = 1 << 16;

void require_list(const Tensor& x) {
  if (x.size().is_constant() && x.size().value() > most_listed_elements)
    fail("it got the shape {} for a list, which has at most {} elements", x.shape(), most_listed_elements);
}

}  // namespace

std::int64_t Call::opset() const { return scope_.frame.opset; }

Value& Call::value(int input) const {
  if (!has(input)) fail("it lacks input {}", input);
  return *inputs_[input];
}

Tensor Call::operator[](int input) const {
  if (value(input).items) fail("input {} is a sequence; it must be a tensor", input);
  return value(input).tensor;
}

std::optional<Tensor> Call::optional(int input) const {
  return has(input) ? std::optional((*this)[input]) : std::nullopt;
}

std::vector<Tensor> Call::tensors() const {
  std::vector<Tensor> all{(*this)[0]};
  for (int input = 1; input < count(); ++input) all.push_back((*this)[input]);
  return all;
}

const std::vector<Value>& Call::sequence(int input) const {
  if (!value(input).items) fail("input {} is a tensor; it must be a sequence", input);
  return *value(input).items;
}

Tensor Call::of_rank(int input, int rank) const {
  Tensor x = (*this)[input];
  if (x.ndim() != rank)
    fail<ShapeError>("input {} has the shape {}; it must have {} axes", input, x.shape(), rank);
  return x;
}

Shape Call::sizes(int input) const {
  require_list((*this)[input]);
  Value& given = value(input);
  if (!given.sizes) tracer_.settle(given);
  if (given.sizes) return *given.sizes;
  const Integers numbers = given.tensor.to_vector<std::int64_t>();
  return {numbers.begin(), numbers.end()};
}

Integers Call::integers(int input) const {
  const Shape dims = sizes(input);
  Integers numbers(dims.size());
  std::ranges::transform(dims, numbers.begin(), &Dim::value);
  return numbers;
}

std::vector<double> Call::reals(int input) const {
  require_list((*this)[input]);
  Value& given = value(input);
  if (!given.reals) tracer_.settle(given);
  return given.reals ? *given.reals : given.tensor.to_vector<double>();
}

std::int64_t Call::decide(Value& number) const {
  if (number.items || number.tensor.size() != 1)
    fail("a condition or a count must be a tensor of one element");
  if (!number.sizes || !number.sizes->front().is_constant()) {
    // Even one that depends on sizes alone has fewer values than they do.
    number.reads_inputs = true;
    tracer_.settle(number);
  }
  return number.sizes ? number.sizes->front().value() : number.tensor.item<std::int64_t>();
}

const Attribute* Call::find(std::string_view name) const {
  const auto found = node_.attributes.find(name);
  return found == node_.attributes.end() ? nullptr : scope_.frame.resolve(found->second);
}

const Attribute& Call::attribute(std::string_view name) const {
  const Attribute* const found = find(name);
  if (found == nullptr) fail("it lacks the attribute {}", name);
  return *found;
}

int Call::get(std::string_view name, int otherwise) const {
  return find(name) != nullptr ? get(name) : otherwise;
}

double Call::get(std::string_view name, double otherwise) const {
  return find(name) != nullptr ? only(attribute(name).reals) : otherwise;
}

Integers Call::list(std::string_view name, Integers otherwise) const {
  if (find(name) == nullptr) return otherwise;
  std::ranges::for_each(attribute(name).integers, narrow);
  return attribute(name).integers;
}

DType Call::dtype(std::string_view name, DType otherwise) const {
  return get(name, 0) != 0 ? dtype_from_onnx(get(name)) : otherwise;
}

std::string_view Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  if (find(name) == nullptr) return *choices.begin();
  const std::string given = only(attribute(name).texts);
  const auto* const found = std::ranges::find(choices, given);
  if (found != choices.end()) return *found;
  if (given.empty()) return *choices.begin();
  fail<UnsupportedError>("its {} is {}; it must be one of {}", name, formats::shown(given),
                         fmt::join(choices, ", "));
}

int Call::axis(std::int64_t given, int rank) {
  if (given < -rank || given >= rank) fail<AxisError>("axis {} is out of range for rank {}", given, rank);
  return static_cast<int>(given < 0 ? given + rank : given);
}

std::vector<int> Call::axes(const Integers& given, int rank) {
  std::vector<int> result;
  for (const std::int64_t each : given) {
    if (std::ranges::contains(result, axis(each, rank))) fail<ShapeError>("axis {} is named twice", each);
    result.push_back(axis(each, rank));
  }
  return result;
}

std::optional<Integers> Call::listed_axes(int input) const {
  if (find("axes") != nullptr) return list("axes");
  return has(input) ? std::optional(integers(input)) : std::nullopt;
}

Results Call::run(std::string_view name, std::vector<Value> arguments) const {
  // One that a function's caller passed would need the caller's names.
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end() || !found->second.graph) fail("it lacks the graph {}", name);
  return tracer_.subgraph(*found->second.graph, scope_, std::move(arguments));
}

void Call::spend(std::int64_t steps) const { tracer_.spend(steps); }

int Call::narrow(std::int64_t number) {
  if (!std::in_range<int>(number) || number == INT_MIN) fail("the number {} is out of range", number);
  return static_cast<int>(number);
}

}  // namespace tenweld::onnx
