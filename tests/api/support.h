#pragma once

#include <gmock/gmock.h>
#include <tenweld/tenweld.h>

#include <cmath>

namespace tenweld::test {

using Values = std::vector<double>;
using testing::HasSubstr;

inline Values values(const Tensor& x) { return x.to_vector<double>(); }

// NaN matches NaN.
inline auto Near(const Values& expected, double tolerance = 0) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(tolerance), expected);
}

// formula(k) at the flat position k.
inline Tensor tabulate(const Shape& shape, DType dtype, const std::function<double(double)>& formula) {
  Values all(element_count(shape).value());
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = formula(static_cast<double>(k));
  return from_writer(shape, dtype, [&](void* data) { tensor(all).copy_to(data, dtype); });
}
inline Tensor counting(const Shape& shape) {
  std::vector<float> all(element_count(shape).value());
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = static_cast<float>(k);
  return tensor(all, shape);
}

// Counts the programs compiled since it was made, starting from an empty cache.
class CompileCounter {
 public:
  CompileCounter() { clear_caches(); }
  [[nodiscard]] std::int64_t count() const { return statistics().programs_compiled - start_; }

 private:
  std::int64_t start_ = statistics().programs_compiled;
};

#define EXPECT_ERROR(Kind, text, ...) \
  EXPECT_THAT([&] { static_cast<void>(__VA_ARGS__); }, testing::ThrowsMessage<Kind>(testing::HasSubstr(text)))

}  // namespace tenweld::test
