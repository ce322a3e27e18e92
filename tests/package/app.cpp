#include <fmt/core.h>
#include <tenweld/tenweld.h>

namespace tw = tenweld;

int main() {
  const tw::Tensor x = tw::tensor({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2});
  const tw::Tensor square = tw::matmul(x, x);
  fmt::print("{}\n", square);
  return square.to_vector<float>() == std::vector<float>{7, 10, 15, 22} ? 0 : 1;
}
