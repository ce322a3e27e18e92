// What flows along a graph's edges while it is traced: a Tensor, and what is known of it before any call.
#pragma once

#include <fmt/core.h>
#include <tenweld/onnx.h>

namespace tenweld::onnx {

using Integers = std::vector<std::int64_t>;

// Elements are followed only in tensors this small, which is where shapes are computed.
inline constexpr std::int64_t most_known_elements = 64;

struct Quantized;

struct Value {
  Value() = default;
  Value(Tensor tensor) : tensor(std::move(tensor)) {}  // NOLINT(google-explicit-constructor)

  // Integers that may be symbolic, in row-major order.
  static Value of_sizes(Shape sizes, const Shape& shape, DType dtype = i64);
  // Of an evaluated Tensor. A lone element becomes a literal.
  static Value of_constant(const Tensor& constant);
  static Value of_sequence(std::vector<Value> items);

  [[nodiscard]] bool is_zero() const;

  Tensor tensor;
  std::optional<Shape> sizes;                       // its elements, if they are whole numbers
  std::optional<std::vector<double>> reals;         // its elements, if they are stored floats
  std::shared_ptr<const std::vector<Value>> items;  // a sequence has these, and no Tensor
  std::shared_ptr<const Quantized> quantized;       // what it was dequantised from
  bool reads_inputs = false;                        // their elements, not just their sizes
  int argument = -1;                                // its position, if it is one of the program's own
};

// (integers - zero) * scale. Both broadcast to the integers: along `axis`, or with none, as scalars.
struct Quantized {
  Tensor integers, scale;
  std::optional<Tensor> zero;
  std::optional<int> axis;
};

// Leaves it to the call to check that a <= b. Where it fails, the model is traced again with fixed sizes.
void assume_at_most(const Dim& a, const Dim& b);

template <typename E = FormatError, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw E(fmt::format(format, std::forward<Args>(args)...));
}

// Throws the Error that is being handled again, as the same type, with text around its message.
[[noreturn]] void rethrow_within(const std::string& before, const std::string& after = {});

}  // namespace tenweld::onnx
