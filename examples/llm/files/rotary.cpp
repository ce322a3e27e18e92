#include "files/rotary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "files/reading.h"

namespace llm {
namespace {

constexpr double turn = 2 * std::numbers::pi;

void require_positive(std::string_view name, double value) {
  if (value <= 0 || !std::isfinite(value)) refuse("its RoPE {} is {}; it must be positive", name, value);
}

void check(const Stretch& stretch) {
  require_positive("scaling factor", stretch.factor);
  require_positive("original context length", stretch.trained_context);
  require_positive("low-frequency bound", stretch.slow_turns);
  require_positive("blending range", stretch.fast_turns - stretch.slow_turns);
}

void slow_down(float& frequency, double factor, double share) {
  frequency = static_cast<float>(std::lerp(frequency, frequency / factor, std::clamp(share, 0.0, 1.0)));
}

}  // namespace

Rotary plain_rotary(std::int64_t head_width, double base, bool interleaved) {
  require_positive("base", base);
  Rotary rotary{.interleaved = interleaved};
  // In f32, as models are trained: far into a context, the last bit of a frequency shows in the logits.
  for (std::int64_t element = 0; element < head_width; element += 2) {
    const float exponent = static_cast<float>(element) / static_cast<float>(head_width);
    rotary.frequencies.push_back(1 / std::pow(static_cast<float>(base), exponent));
  }
  return rotary;
}

void scale_linearly(Rotary& rotary, double factor) {
  require_positive("scaling factor", factor);
  for (float& frequency : rotary.frequencies) slow_down(frequency, factor, 1);
}

void scale_as_llama3(Rotary& rotary, const Stretch& stretch) {
  check(stretch);
  for (float& frequency : rotary.frequencies) {
    const double turns = frequency * stretch.trained_context / turn;
    slow_down(frequency, stretch.factor,
              (stretch.fast_turns - turns) / (stretch.fast_turns - stretch.slow_turns));
  }
}

void scale_as_yarn(Rotary& rotary, const Stretch& stretch, double base) {
  check(stretch);
  const auto pairs = static_cast<double>(rotary.frequencies.size());
  const auto pair_that_makes = [&](double turns) {
    return pairs * std::log(stretch.trained_context / (turns * turn)) / std::log(base);
  };
  const double first = std::max(std::floor(pair_that_makes(stretch.fast_turns)), 0.0);
  const double last = std::min(std::ceil(pair_that_makes(stretch.slow_turns)), 2 * pairs - 1);
  for (int pair = 0; float& frequency : rotary.frequencies)
    slow_down(frequency, stretch.factor, (pair++ - first) / std::max(last - first, 1e-3));
  rotary.magnitude = 1 + 0.1 * std::log(std::max(stretch.factor, 1.0));
}

}  // namespace llm
