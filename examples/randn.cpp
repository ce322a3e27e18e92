// Threefry, Box-Muller, the scale and the shift are ordinary ops, which fuse into one kernel.
#include <tenweld/tenweld.h>

#include <cmath>

namespace tw = tenweld;

int main() {
  tw::seed(0);
  const tw::Function heights = tw::compile([] { return tw::randn({1'000'000}) * 7 + 170; });
  fmt::print("{} kernel(s); each call is a fresh draw:\n{}\n{}\n", heights.kernels().size(), heights(),
             heights());

  const tw::Tensor sample = heights();
  const auto mean = tw::mean(sample).item<float>();
  const auto deviation = tw::stddev(sample).item<float>();
  fmt::print("mean {:.2f}, standard deviation {:.2f}\n", mean, deviation);
  return std::abs(mean - 170) < 0.05 && std::abs(deviation - 7) < 0.05 ? 0 : 1;
}
