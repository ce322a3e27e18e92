#include <tenweld/elementwise.h>
#include <tenweld/manipulation.h>
#include <tenweld/random.h>
#include <tenweld/reduction.h>
#include <tenweld/sorting.h>

#include <cmath>
#include <numbers>

#include "api/core/trace.h"
#include "api/ops/primitives.h"

namespace tenweld {

struct detail::GeneratorState {
  std::atomic<std::uint64_t> seed, draws;
};

using namespace detail;

namespace {

// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3", 2011. A Word is a u32 or a
// Tensor of them.
template <typename Word>
std::array<Word, 2> threefry_block(const std::array<Word, 2>& key, const std::array<Word, 2>& counter) {
  constexpr std::array<unsigned, 8> rotations{13, 15, 26, 6, 17, 29, 16, 24};
  constexpr unsigned rounds = 20;
  const std::array<Word, 3> keys{key[0], key[1], key[0] ^ key[1] ^ 0x1BD11BDAU};
  Word a = counter[0] + keys[0];
  Word b = counter[1] + keys[1];
  for (unsigned round = 0; round < rounds; ++round) {
    const unsigned rotation = rotations[round % rotations.size()];
    a = a + b;
    b = (b << rotation | b >> (32 - rotation)) ^ a;
    if (round % 4 != 3) continue;
    const unsigned injection = round / 4 + 1;
    a = a + keys[injection % 3];
    b = b + (keys[(injection + 1) % 3] + injection);
  }
  return {a, b};
}

Key words_of(std::uint64_t value) {
  return {static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)};
}

// The random bits of one draw: a block of two words for each 64-bit counter.
class Stream {
 public:
  explicit Stream(const Generator& generator) {
    if (Trace* const trace = Trace::current()) {
      for (Tensor& word : key_) word = make_placeholder(Op::parameter, u32, {});
      trace->draws.push_back({generator, key_});
      return;
    }
    const Key key = next_key(generator);
    for (const int word : {0, 1})
      key_[word] = make_node("rand", {.op = Op::parameter, .dtype = u32, .bits = key[word]});
  }

  // `counter` is i64, and below `limit`.
  [[nodiscard]] std::array<Tensor, 2> block(const Tensor& counter, const Dim& limit) const {
    const Tensor high = always_at_most(limit, std::int64_t{1} << 32) ? Tensor(0) : counter >> 32;
    return threefry_block(key_, {counter.astype(u32), high.astype(u32)});
  }

  [[nodiscard]] Tensor bits64(const Tensor& counter, const Dim& limit) const {
    const auto [low, high] = block(counter, limit);
    return high.astype(u64) << 32 | low.astype(u64);
  }

 private:
  std::array<Tensor, 2> key_;
};

// Two samples for each counter. They lie a vector apart, so that a kernel stores both without a shuffle.
template <typename MakePair>
Tensor in_pairs(OpName op, const Shape& shape, DType dtype, const MakePair& make_pair) {
  constexpr int lanes = 16;
  check_shape(op, shape);
  const Dim count = element_count(shape);
  const Dim groups = ceil_div(count, 2 * lanes);
  const Tensor counter = iota({groups, 1, 1}, 0) * lanes + iota({lanes}, 0);
  const Tensor samples = make_pair(counter, groups * lanes, iota({2, 1}, 0) == 0).astype(dtype);
  return costly(alias(reshaped(sliced_along(flatten(samples), 0, 0, count), shape)));
}

Tensor flat_positions(OpName op, const Shape& shape) {
  check_shape(op, shape);
  return reshaped(iota({element_count(shape)}, 0), shape);
}

// The top `digits` bits of an unsigned word, as a fraction in [0, 1).
Tensor fraction(const Tensor& word, int digits) {
  const bool wide = word.dtype() == u64;
  const Tensor top = word >> (8 * size_of(word.dtype()) - digits);
  return bitcast(top, wide ? i64 : i32).astype(wide ? f64 : f32) * std::ldexp(1.0, -digits);
}

// The high half of a 128-bit product.
Tensor multiply_high(const Tensor& a, std::uint64_t b) {
  constexpr std::uint64_t low_half = 0xffffffff;
  const Tensor middle = (a >> 32) * (b & low_half) + ((a & low_half) * (b & low_half) >> 32);
  const Tensor carry = (a & low_half) * (b >> 32) + (middle & low_half);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (carry >> 32);
}

}  // namespace

Key detail::next_key(const Generator& generator) {
  GeneratorState& state = *Access::state(generator);
  return threefry_block(words_of(state.seed), words_of(state.draws++));
}

Generator::Generator(std::uint64_t seed) : state_(std::make_shared<GeneratorState>()) { reset(seed); }

void Generator::reset(std::uint64_t seed, std::uint64_t draws) const {
  state_->seed = seed;
  state_->draws = draws;
}

std::uint64_t Generator::seed() const { return state_->seed; }
std::uint64_t Generator::draws() const { return state_->draws; }

const Generator& default_generator() {
  static const auto* const generator = new Generator;
  return *generator;
}

void seed(std::uint64_t seed) { default_generator().reset(seed); }

std::array<Tensor, 2> threefry(const Tensor& key0, const Tensor& key1, const Tensor& counter0,
                               const Tensor& counter1) {
  const auto word = [](const Tensor& x) {
    if (result_type(std::array{x, make_literal({ir::DType::u32})}) != u32)
      fail<TypeError>("threefry", "got {}; it takes u32", x.dtype());
    return cast("threefry", x, u32);
  };
  return threefry_block<Tensor>({word(key0), word(key1)}, {word(counter0), word(counter1)});
}

Tensor rand(const Shape& shape, DType dtype, const Generator& generator) {
  require_float("rand", dtype);
  // No more bits than the dtype holds, so that nothing rounds up to 1.
  const int digits = 1 - std::ilogb(finfo(dtype).eps);
  const Stream stream(generator);
  if (dtype == f64)
    return costly(fraction(stream.bits64(flat_positions("rand", shape), element_count(shape)), digits));
  return in_pairs("rand", shape, dtype, [&](const Tensor& counter, const Dim& limit, const Tensor& is_first) {
    const auto [first, second] = stream.block(counter, limit);
    return fraction(where(is_first, first, second), digits);
  });
}

// Box-Muller.
Tensor randn(const Shape& shape, DType dtype, const Generator& generator) {
  require_float("randn", dtype);
  const Stream stream(generator);
  return in_pairs(
      "randn", shape, dtype, [&](const Tensor& counter, const Dim& limit, const Tensor& is_first) {
        const auto [first, second] = dtype == f64 ? std::array{stream.bits64(2 * counter, 2 * limit),
                                                               stream.bits64(2 * counter + 1, 2 * limit)}
                                                  : stream.block(counter, limit);
        const int digits = 8 * size_of(first.dtype()) - 1;
        // Half a step keeps the logarithm from 0. Rounding may reach 1, which is harmless.
        const Tensor radius = sqrt(-2 * log(fraction(first, digits) + std::ldexp(0.5, -digits)));
        const Tensor turns = bitcast(second, dtype == f64 ? i64 : i32).astype(radius.dtype());
        const Tensor angle = turns * std::ldexp(std::numbers::pi, -digits);
        return radius * where(is_first, cos(angle), sin(angle));
      });
}

Tensor randint(std::int64_t low, std::int64_t high, const Shape& shape, DType dtype,
               const Generator& generator) {
  if (!is_integer(dtype)) fail<TypeError>("randint", "got {}; it takes an integer dtype", dtype);
  if (low >= high || !holds(dtype, to_ir(Scalar(low))) || !holds(dtype, to_ir(Scalar(high - 1)))) {
    fail<ValueError>("randint", "got the range [{}, {}); it must not be empty, and must fit {}", low, high,
                     dtype);
  }
  const std::uint64_t range = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  const Stream stream(generator);
  const Tensor position = flat_positions("randint", shape);
  const Dim limit = 2 * element_count(shape);
  // The whole part of a random fraction times the range. A wide range needs 128 bits of it to be even.
  const Tensor leading = stream.bits64(2 * position, limit);
  Tensor offset = multiply_high(leading, range);
  if (range >> 32 != 0)
    offset += multiply_high(stream.bits64(2 * position + 1, limit), range) > ~(leading * range);
  return costly((bitcast(offset, i64) + low).astype(dtype));
}

Tensor bernoulli(const Tensor& p, const Shape& shape, const Generator& generator) {
  require_broadcastable("bernoulli", p.shape(), shape);
  return rand(shape, working_float(p.dtype()), generator) < p;
}

// The Gumbel-max trick.
Tensor categorical(const Tensor& logits, const Generator& generator) {
  require_rank("categorical", logits, 1);
  const DType dtype = working_float(logits.dtype());
  const Tensor uniform = maximum(rand(logits.shape(), dtype, generator), finfo(dtype).eps / 4);
  return argmax(logits - log(-log(uniform)), -1);
}

Tensor permutation(const Dim& count, const Generator& generator) {
  return argsort(Stream(generator).bits64(flat_positions("permutation", {count}), count));
}

}  // namespace tenweld
