#include "formats/onnx/value.h"

#include <tenweld/creation.h>
#include <tenweld/manipulation.h>

#include <algorithm>
#include <cmath>

namespace tenweld::onnx {
namespace {

bool is_small_whole_number(double number) {
  return std::abs(number) <= 1 << 24 && number == std::floor(number);
}

template <typename E, typename... Others>
[[noreturn]] void throw_like(const Error& error, const std::string& message) {
  if (dynamic_cast<const E*>(&error) != nullptr) throw E(message);
  if constexpr (sizeof...(Others) > 0) throw_like<Others...>(error, message);
  throw Error(message);
}

}  // namespace

Value Value::of_sizes(Shape sizes, const Shape& shape, DType dtype) {
  Value value;
  if (sizes.empty()) {
    value.tensor = zeros(shape, dtype);
  } else if (std::ranges::count(sizes, sizes.front()) == std::ssize(sizes)) {
    value.tensor =
        full(shape, sizes.front().is_constant() ? Tensor(sizes.front().value()) : sizes.front(), dtype);
  } else if (std::ranges::all_of(sizes, &Dim::is_constant)) {
    Integers numbers(sizes.size());
    std::ranges::transform(sizes, numbers.begin(), &Dim::value);
    value.tensor = tenweld::tensor(numbers, shape).astype(dtype);
  } else {
    value.tensor = reshape(stack({sizes.begin(), sizes.end()}), shape).astype(dtype);
  }
  value.sizes = std::move(sizes);
  return value;
}

Value Value::of_constant(const Tensor& constant) {
  Value value = constant;
  const std::int64_t count = constant.size().value();
  if (count > most_known_elements) return value;
  if (is_float(constant.dtype())) {
    value.reals = constant.to_vector<double>();
    if (count == 1) value.tensor = full(constant.shape(), value.reals->front(), constant.dtype());
    if (!std::ranges::all_of(*value.reals, is_small_whole_number)) return value;
  } else if (constant.dtype() == u64) {
    return value;
  }
  const Integers numbers = constant.to_vector<std::int64_t>();
  value.sizes.emplace(numbers.begin(), numbers.end());
  return count == 1 && !value.reals ? of_sizes(*value.sizes, constant.shape(), constant.dtype()) : value;
}

Value Value::of_sequence(std::vector<Value> items) {
  Value value;
  value.items = std::make_shared<const std::vector<Value>>(std::move(items));
  return value;
}

bool Value::is_zero() const {
  if (sizes) return std::ranges::count(*sizes, 0) == std::ssize(*sizes);
  if (!tensor.is_evaluated()) return false;
  const Memory memory = contiguous(tensor).memory();
  const std::string_view bytes(static_cast<const char*>(memory.data),
                               tensor.size().value() * size_of(tensor.dtype()));
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

// No size may be negative, and a trace checks that of each shape that it sees.
void assume_at_most(const Dim& a, const Dim& b) {
  if (!always_at_most(a, b)) zeros({b - a});
}

void rethrow_within(const std::string& before, const std::string& after) {
  try {
    throw;
  } catch (const FileError& error) {
    throw FileError(before + error.what() + after, error.error_number());
  } catch (const Error& error) {
    throw_like<UnsupportedError, FormatError, AxisError, ShapeError, TypeError, IndexError, ValueError,
               MemoryError>(error, before + error.what() + after);
  }
}

}  // namespace tenweld::onnx
