#include <tenweld/compile.h>
#include <tenweld/elementwise.h>
#include <tenweld/manipulation.h>
#include <tenweld/random.h>
#include <tenweld/reduction.h>
#include <tenweld/sorting.h>

#include <cmath>
#include <numbers>

#include "api/core/settings.h"
#include "api/core/trace.h"
#include "api/ops/primitives.h"
#include "runtime/fork.h"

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
struct Stream {
  // `counter` is i64, and below `limit`.
  [[nodiscard]] std::array<Tensor, 2> block(const Tensor& counter, const Dim& limit) const {
    const Tensor high = always_at_most(limit, std::int64_t{1} << 32) ? Tensor(0) : counter >> 32;
    return threefry_block(key, {counter.astype(u32), high.astype(u32)});
  }

  [[nodiscard]] Tensor bits64(const Tensor& counter, const Dim& limit) const {
    const auto [low, high] = block(counter, limit);
    return high.astype(u64) << 32 | low.astype(u64);
  }

  std::array<Tensor, 2> key;
};

Stream next_stream(const Generator& generator) {
  if (Trace* const trace = Trace::current()) {
    Stream stream{{make_placeholder(Op::parameter, u32, {}), make_placeholder(Op::parameter, u32, {})}};
    trace->draws.push_back({generator, stream.key});
    return stream;
  }
  const auto [first, second] = next_key(generator);
  return {{make_node("rand", {.op = Op::parameter, .dtype = u32, .bits = first}),
           make_node("rand", {.op = Op::parameter, .dtype = u32, .bits = second})}};
}

// The top `digits` bits of an unsigned word, as a fraction in [0, 1).
Tensor fraction(const Tensor& word, int digits) {
  const bool wide = word.dtype() == u64;
  const Tensor top = word >> (8 * size_of(word.dtype()) - digits);
  return bitcast(top, wide ? i64 : i32).astype(wide ? f64 : f32) * std::ldexp(1.0, -digits);
}

// Samples are made in groups of [2, lanes]. The two that share a counter lie a vector apart, so that a kernel
// stores both without a shuffle.
constexpr int lanes = 16;
constexpr int group_size = 2 * lanes;

Tensor counters(const Dim& groups) { return iota({groups, 1, 1}, 0) * lanes + iota({lanes}, 0); }
Tensor is_first_of_pair() { return iota({2, 1}, 0) == 0; }

using Sampler = Tensor (*)(const Stream& stream, const Dim& groups, DType dtype);

Tensor sample_bits(const Stream& stream, const Dim& groups, DType /*dtype*/) {
  return stream.bits64(iota({groups * group_size}, 0), groups * group_size);
}

Tensor sample_uniform(const Stream& stream, const Dim& groups, DType dtype) {
  // No more bits than the dtype holds, so that nothing rounds up to 1.
  const int digits = 1 - std::ilogb(finfo(dtype).eps);
  if (dtype == f64) return fraction(sample_bits(stream, groups, u64), digits);
  const auto [first, second] = stream.block(counters(groups), groups * lanes);
  return fraction(where(is_first_of_pair(), first, second), digits).astype(dtype);
}

// Box-Muller.
Tensor sample_normal(const Stream& stream, const Dim& groups, DType dtype) {
  const Tensor counter = counters(groups);
  const auto [first, second] = dtype == f64 ? std::array{stream.bits64(2 * counter, groups * group_size),
                                                         stream.bits64(2 * counter + 1, groups * group_size)}
                                            : stream.block(counter, groups * lanes);
  const int digits = 8 * size_of(first.dtype()) - 1;
  // Half a step keeps the logarithm from 0. Rounding may reach 1, which is harmless.
  const Tensor radius = sqrt(-2 * log(fraction(first, digits) + std::ldexp(0.5, -digits)));
  const Tensor turns = bitcast(second, dtype == f64 ? i64 : i32).astype(radius.dtype());
  const Tensor angle = turns * std::ldexp(std::numbers::pi, -digits);
  return (radius * where(is_first_of_pair(), cos(angle), sin(angle))).astype(dtype);
}

// Making this few samples at once takes less time than building their graph of two hundred ops would.
constexpr std::int64_t most_groups_made_at_once = 256;

// The sampler compiled for a key and a number of groups.
template <Sampler sampler>
Function compiled_sampler(DType dtype) {
  static std::mutex mutex;
  static auto* const compiled =
      new std::array<std::pair<std::shared_ptr<const Options>, Function>, ir::dtype_count>;
  const std::shared_ptr<const Options> options = shared_default_options();
  const runtime::ForkSafeLock lock(mutex);
  auto& entry = compiled->at(static_cast<std::size_t>(dtype));
  if (entry.first != options) {
    const Dim groups = from_ir(ir::Index(ir::make_symbol("groups", {0, most_groups_made_at_once})));
    const auto sample = [&](const Tensor& first, const Tensor& second, const Dim& count) {
      return flatten(sampler({{first, second}}, count, dtype));
    };
    entry = {options, compile(sample, Spec{u32, {}}, Spec{u32, {}}, groups, *options)};
  }
  return entry.second;
}

template <Sampler sampler>
Tensor draw(OpName op, const Shape& shape, DType dtype, const Generator& generator) {
  check_shape(op, shape);
  const Dim count = element_count(shape);
  const Dim groups = ceil_div(count, group_size);
  const auto shaped = [&](const Tensor& flat) { return reshaped(sliced_along(flat, 0, 0, count), shape); };
  if (is_tracing() || !groups.is_constant() || groups.value() > most_groups_made_at_once) {
    return costly(alias(shaped(flatten(sampler(next_stream(generator), groups, dtype)))));
  }
  const auto [first, second] = next_key(generator);
  const Tensor samples = shaped(compiled_sampler<sampler>(dtype)(first, second, groups.value()));
  eval(samples);
  return samples;
}

// The high half of a 128-bit product.
Tensor multiply_high(const Tensor& a, std::uint64_t b) {
  constexpr std::uint64_t low_half = 0xffffffff;
  const Tensor middle = (a >> 32) * (b & low_half) + ((a & low_half) * (b & low_half) >> 32);
  if (b <= low_half) return middle >> 32;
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
  return draw<sample_uniform>("rand", shape, dtype, generator);
}

Tensor randn(const Shape& shape, DType dtype, const Generator& generator) {
  require_float("randn", dtype);
  return draw<sample_normal>("randn", shape, dtype, generator);
}

Tensor randint(std::int64_t low, std::int64_t high, const Shape& shape, DType dtype,
               const Generator& generator) {
  if (!is_integer(dtype)) fail<TypeError>("randint", "got {}; it takes an integer dtype", dtype);
  if (low >= high || !holds(dtype, to_ir(Scalar(low))) || !holds(dtype, to_ir(Scalar(high - 1)))) {
    fail<ValueError>("randint", "got the range [{}, {}); it must not be empty, and must fit {}", low, high,
                     dtype);
  }
  const std::uint64_t range = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  // The whole part of a random fraction times the range. A wide range needs 128 bits of it to be even.
  const Tensor leading = draw<sample_bits>("randint", shape, u64, generator);
  Tensor offset = multiply_high(leading, range);
  if (range >> 32 != 0)
    offset += multiply_high(draw<sample_bits>("randint", shape, u64, generator), range) > ~(leading * range);
  return (bitcast(offset, i64) + low).astype(dtype);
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
  return argsort(draw<sample_bits>("permutation", {count}, u64, generator));
}

}  // namespace tenweld
