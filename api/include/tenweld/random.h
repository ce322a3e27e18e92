// A random value depends only on the seed, the number of the draw, and its row-major position. A draw made
// inside `compile` is made anew at each call.
#pragma once

#include <tenweld/tensor.h>

#include <array>

namespace tenweld {

namespace detail {
struct GeneratorState;
}

// A shared handle to a seed and a count of draws.
class Generator {
 public:
  explicit Generator(std::uint64_t seed = 0);

  // Restarts the sequence, or resumes it after `draws`.
  void reset(std::uint64_t seed, std::uint64_t draws = 0) const;
  [[nodiscard]] std::uint64_t seed() const;
  [[nodiscard]] std::uint64_t draws() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::GeneratorState> state_;
};

// It starts with seed 0.
const Generator& default_generator();
void seed(std::uint64_t seed);

// Uniform in [0, 1).
Tensor rand(const Shape& shape, DType dtype = f32, const Generator& generator = default_generator());
// Standard normal.
Tensor randn(const Shape& shape, DType dtype = f32, const Generator& generator = default_generator());
// Uniform in [low, high).
Tensor randint(std::int64_t low, std::int64_t high, const Shape& shape, DType dtype = i64,
               const Generator& generator = default_generator());
// True with probability p, which broadcasts to the shape.
Tensor bernoulli(const Tensor& p, const Shape& shape, const Generator& generator = default_generator());
// A position along the last axis, with probability softmax(logits).
Tensor categorical(const Tensor& logits, const Generator& generator = default_generator());
// 0 to count - 1, shuffled.
Tensor permutation(const Dim& count, const Generator& generator = default_generator());

// Threefry-2x32 with 20 rounds, on u32 words.
std::array<Tensor, 2> threefry(const Tensor& key0, const Tensor& key1, const Tensor& counter0,
                               const Tensor& counter1);

}  // namespace tenweld
