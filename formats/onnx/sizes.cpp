#include "formats/onnx/sizes.h"

#include <tenweld/creation.h>

#include <algorithm>
#include <numeric>

namespace tenweld::onnx {
namespace {

// A truth value is 1 or 0.
Dim is_at_most(const Dim& a, const Dim& b) {
  if (always_at_most(a, b)) return 1;
  if (always_at_most(b + 1, a)) return 0;
  return minimum(maximum(b - a + 1, Dim(0)), Dim(1));
}

Dim is_equal(const Dim& a, const Dim& b) { return minimum(is_at_most(a, b), is_at_most(b, a)); }

// Rounds toward zero.
Dim quotient(const Dim& a, const Dim& b) {
  if (b.is_constant() && b.value() < 0) return -quotient(a, -b);
  if (always_at_most(a, -1)) return -quotient(-a, b);
  assume_at_most(0, a);
  assume_at_most(1, b);
  return a / b;
}

Dim remainder(const Call& op, const Dim& a, const Dim& b) {
  if (op.flag("fmod")) return a - quotient(a, b) * b;
  assume_at_most(1, b);
  return a % b;
}

Dim fold(const Shape& operands, Dim (*join)(const Dim&, const Dim&)) {
  return std::accumulate(operands.begin() + 1, operands.end(), operands.front(), join);
}

// One element of the result, from one of each input. The operator has already checked their count.
using Rule = Dim (*)(const Call& op, const Shape& x);

const std::map<std::string_view, Rule>& rules() {
  using In = const Shape&;
  using Op = const Call&;
  static const std::map<std::string_view, Rule> table{
      {"Abs", [](Op, In x) { return maximum(x[0], -x[0]); }},
      {"Add", [](Op, In x) { return x[0] + x[1]; }},
      {"And", [](Op, In x) { return minimum(x[0], x[1]); }},
      {"Ceil", [](Op, In x) { return x[0]; }},
      {"Div", [](Op, In x) { return quotient(x[0], x[1]); }},
      {"Equal", [](Op, In x) { return is_equal(x[0], x[1]); }},
      {"Floor", [](Op, In x) { return x[0]; }},
      {"Greater", [](Op, In x) { return 1 - is_at_most(x[0], x[1]); }},
      {"GreaterOrEqual", [](Op, In x) { return is_at_most(x[1], x[0]); }},
      {"Less", [](Op, In x) { return 1 - is_at_most(x[1], x[0]); }},
      {"LessOrEqual", [](Op, In x) { return is_at_most(x[0], x[1]); }},
      {"Max", [](Op, In x) { return fold(x, maximum); }},
      {"Min", [](Op, In x) { return fold(x, minimum); }},
      {"Mod", [](Op op, In x) { return remainder(op, x[0], x[1]); }},
      {"Mul", [](Op, In x) { return x[0] * x[1]; }},
      {"Neg", [](Op, In x) { return -x[0]; }},
      {"Not", [](Op, In x) { return 1 - x[0]; }},
      {"Or", [](Op, In x) { return maximum(x[0], x[1]); }},
      {"Sub", [](Op, In x) { return x[0] - x[1]; }},
      {"Where", [](Op, In x) { return x[0] * x[1] + (1 - x[0]) * x[2]; }},
  };
  return table;
}

bool is_among(const Call& op, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, op.name());
}

bool are_known(const Call& op, int count) {
  for (int input = 0; input < count; ++input) {
    if (!op.has(input) || !op.value(input).sizes) return false;
  }
  return count > 0;
}

// Broadcasting is followed only from a lone element.
std::optional<Shape> elementwise(const Call& op, Rule rule, std::int64_t count) {
  if (!are_known(op, op.count())) return std::nullopt;
  Shape result;
  for (std::int64_t at = 0; at < count; ++at) {
    Shape operands;
    for (int input = 0; input < op.count(); ++input) {
      const Shape& sizes = *op.value(input).sizes;
      if (sizes.size() != 1 && std::ssize(sizes) != count) return std::nullopt;
      operands.push_back(sizes[sizes.size() == 1 ? 0 : at]);
    }
    result.push_back(rule(op, operands));
  }
  return result;
}

std::optional<Shape> elements_of(const Call& op, const Tensor& result) {
  const std::int64_t count = result.size().value();
  if (!are_known(op, 1)) return std::nullopt;
  Shape first = *op.value(0).sizes;
  if (is_among(op, {"Cast", "CastLike"}) && result.dtype() == boolean) {
    for (Dim& size : first) size = 1 - is_equal(size, 0);
    return first;
  }
  if (is_among(op, {"Cast", "CastLike", "Flatten", "Reshape", "Squeeze", "Unsqueeze"})) return first;
  if (is_among(op, {"Expand", "Tile"}) && first.size() == 1) return Shape(count, first.front());
  if (op.name() == "ReduceProd" && count == 1) return Shape{element_count(first)};
  if (op.name() == "ReduceSum" && count == 1)
    return Shape{std::accumulate(first.begin(), first.end(), Dim(0))};
  if (is_float(result.dtype()) && is_among(op, {"Div", "Mod"})) return std::nullopt;
  const auto rule = rules().find(op.name());
  return rule == rules().end() ? std::nullopt : elementwise(op, rule->second, count);
}

// False if the dtype would not hold them exactly.
bool fit(const Shape& sizes, DType dtype) {
  if (dtype == i64) return true;
  if (dtype != boolean && dtype != i32 && dtype != f32 && dtype != f64) return false;
  const Dim largest = dtype == boolean ? 1 : dtype == i32 ? INT32_MAX : dtype == f32 ? 1 << 24 : 1LL << 47;
  const Dim least = dtype == boolean ? 0 : -largest;
  for (const Dim& size : sizes) {
    if (size.is_constant() && !(always_at_most(least, size) && always_at_most(size, largest))) return false;
    // A float that was cast from a size is nearly always just a divisor, and may round. It is checked if it
    // becomes an integer again.
    if (dtype == i32) assume_at_most(maximum(size, -size), largest);
  }
  return true;
}

// A float keeps its Tensor, which has the signs of its zeros.
void assign(Value& result, Shape sizes) {
  const Tensor& x = result.tensor;
  if (!fit(sizes, x.dtype())) return;
  if (is_float(x.dtype())) {
    result.sizes = std::move(sizes);
  } else {
    result = Value::of_sizes(std::move(sizes), x.shape(), x.dtype());
  }
}

// An operator that only moves elements is run on their positions. That compiles a kernel, so it is kept for
// what is symbolic; the usual cases, on vectors, are in the operators themselves.
void follow_moves(const Call& op, Results& results,
                  const std::function<Results(std::vector<Value*>)>& apply) {
  const int moved = op.name() == "Concat" ? op.count() : 1;
  if (!are_known(op, moved)) return;
  Shape pool;
  std::vector<Value> positions(moved);
  std::vector<Value*> inputs;
  for (int input = 0; input < op.count(); ++input) {
    inputs.push_back(input < moved ? &positions[input] : op.has(input) ? &op.value(input) : nullptr);
    if (input >= moved) continue;
    const Shape& sizes = *op.value(input).sizes;
    Integers numbers(sizes.size());
    std::iota(numbers.begin(), numbers.end(), std::ssize(pool));
    positions[input] = tensor(numbers, op[input].shape());
    pool.append_range(sizes);
  }
  if (std::ranges::all_of(pool, &Dim::is_constant)) return;
  const Results sources = apply(inputs);
  for (std::size_t at = 0; at < results.size(); ++at) {
    if (sources[at].tensor.is_traced() || sources[at].tensor.size().value() > most_known_elements) continue;
    Shape sizes;
    for (const std::int64_t position : sources[at].tensor.to_vector<std::int64_t>())
      sizes.push_back(pool[position]);
    assign(results[at], std::move(sizes));
  }
}

}  // namespace

void follow_sizes(const Call& op, Results& results,
                  const std::function<Results(std::vector<Value*>)>& apply) {
  if (results.empty() || results.front().sizes || results.front().items) return;
  const Tensor first = results.front().tensor;
  if (!first.size().is_constant() || first.size().value() > most_known_elements) return;
  try {
    if (auto sizes = elements_of(op, first)) {
      if (op[0].dtype() == f32 && !is_float(first.dtype())) {
        for (const Dim& size : *op.value(0).sizes) assume_at_most(maximum(size, -size), 1 << 24);
      }
      assign(results.front(), std::move(*sizes));
    } else if (is_among(op, {"Concat", "Expand", "Gather", "Slice", "Split", "Tile", "Transpose"})) {
      follow_moves(op, results, apply);
    }
  } catch (const ShapeError&) {  // NOLINT(bugprone-empty-catch)
    // Dims don't wrap or divide by 0, and tensors do. The result stays a tensor.
  }
}

}  // namespace tenweld::onnx
