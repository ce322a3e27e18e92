#pragma once

#include <tenweld/tenweld.h>

namespace tenweld::test {

struct Case {
  std::string expression;
  std::string type;
  double fingerprint;  // the sum over the flat result of result[k] * cos(0.9 k + 0.5)
  Tensor result;
};

// What the cases are made from. The floats move along a fixed direction as `shift` changes, so that one table
// checks values and gradients.
class Operands {
 public:
  explicit Operands(Tensor shift) : shift_(std::move(shift)) {}

  [[nodiscard]] std::vector<Case> elementwise() const;
  [[nodiscard]] std::vector<Case> layout() const;
  [[nodiscard]] std::vector<Case> indexing() const;
  [[nodiscard]] std::vector<Case> reduction() const;
  [[nodiscard]] std::vector<Case> nn() const;
  [[nodiscard]] std::vector<Case> convolution() const;

 private:
  // sin(1.7 k^1.1 + phase) at the flat position k.
  [[nodiscard]] Tensor wave(const Shape& shape, double phase) const;
  [[nodiscard]] Tensor x(const Shape& shape) const { return wave(shape, 0.3); }
  [[nodiscard]] Tensor y(const Shape& shape) const { return wave(shape, 1.1); }
  [[nodiscard]] Tensor z(const Shape& shape) const { return wave(shape, 2.3); }
  // (7 k + 3) % 11 - 5.
  static Tensor ints(const Shape& shape);

  Tensor shift_;
  Tensor m = x({3, 4});
  Tensor n = y({3, 4});
  Tensor v = z({4});
  Tensor t = x({2, 3, 4});
  Tensor i = ints({3, 4});
  Tensor ids = tensor<std::int64_t>({2, 0, 2, -1});
  Tensor col = tensor<std::int64_t>({3, 0, 1, 1, 2, -1}, {3, 2});
};

}  // namespace tenweld::test
