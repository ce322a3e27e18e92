// Prints each math function's worst error in ULP, and fails if one is over the limit.
//
//   ulp_sweep STRIDE [TARGET [FUNCTION...]]
//
// A function of one f32 sees every STRIDE-th float. The others see 2^25 / STRIDE seeded samples.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <exception>
#include <span>

#include "runtime/cpu.h"
#include "tests/prelude/support/expected.h"
#include "tests/prelude/support/program.h"
#include "tests/prelude/support/values.h"

namespace tenweld::prelude_tests {
namespace {

using ir::DType;
using ir::Op;

constexpr std::int64_t batch = 4096;

template <typename Float>
class Sweep {
 public:
  Sweep(Op op, const ir::Target& target) : op_(op), program_({target.name, target}) {
    program_.add_elementwise(op, {dtype, target.vector_bytes / ir::size_of(dtype)}, dtype);
  }

  void run(std::int64_t stride) {
    const bool is_dense = dtype == DType::f32 && ir::info(op_).arity == 1;
    const std::int64_t count = (std::int64_t{1} << (is_dense ? 32 : 25)) / stride;
    for (std::int64_t first = 0; first < count; first += batch) {
      for (std::int64_t i = 0; i < batch; ++i) {
        x_[i] = is_dense ? std::bit_cast<float>(static_cast<std::uint32_t>((first + i) * stride)) : sample();
        if (ir::info(op_).arity == 2) y_[i] = second_operand(x_[i]);
      }
      program_.call(0, {results_.data(), x_.data(), y_.data(), nullptr, batch});
      for (std::int64_t i = 0; i < batch; ++i) record(x_[i], y_[i], results_[i]);
    }
  }

  [[nodiscard]] double worst() const { return worst_; }
  [[nodiscard]] const std::string& where() const { return where_; }

 private:
  static constexpr DType dtype = sizeof(Float) == 4 ? DType::f32 : DType::f64;

  Float sample() { return static_cast<Float>(random_value(dtype, random_).as_double()); }

  // A power is hardest to get right at the end of the short formula's exponents, and where the result is
  // nearly out of range.
  Float second_operand(Float x) {
    if (op_ != Op::pow || random_() % 2 == 0) return sample();
    if (random_() % 2 == 0) return static_cast<Float>(std::uniform_real_distribution(-2.6, 2.6)(random_));
    const double limit = std::numeric_limits<Float>::max_exponent;
    return static_cast<Float>(std::uniform_real_distribution(-limit, limit)(random_) /
                              std::log2(std::abs(x)));
  }

  void record(Float x, Float y, Float result) {
    const double error = ulp_error(op_, x, y, result);
    if (error <= worst_) return;
    worst_ = error;
    where_ = ir::info(op_).arity == 1 ? fmt::format("{}", x) : fmt::format("{}, {}", x, y);
  }

  Op op_;
  Program program_;
  std::mt19937_64 random_{static_cast<std::uint64_t>(op_)};
  std::vector<Float> x_ = std::vector<Float>(batch);
  std::vector<Float> y_ = x_;
  std::vector<Float> results_ = x_;
  double worst_ = 0;
  std::string where_;
};

bool sweep_functions(std::int64_t stride, const ir::Target& target, std::span<const std::string> names) {
  bool all_within_limit = true;
  fmt::print("| Function | f32 | at | f64 | at |\n|---|--:|---|--:|---|\n");
  for (auto op = Op::pow; ir::is_elementwise(op); op = static_cast<Op>(static_cast<int>(op) + 1)) {
    const bool is_wanted = names.empty() || std::ranges::count(names, ir::info(op).name) > 0;
    if (!is_wanted || !is_approximate(op, DType::f32)) continue;
    Sweep<float> singles(op, target);
    Sweep<double> doubles(op, target);
    singles.run(stride);
    doubles.run(stride);
    fmt::print("| `{}` | {:.2f} | {} | {:.2f} | {} |\n", ir::info(op).name, singles.worst(), singles.where(),
               doubles.worst(), doubles.where());
    std::fflush(stdout);
    all_within_limit &= std::max(singles.worst(), doubles.worst()) <= ulp_limit;
  }
  return all_within_limit;
}

}  // namespace
}  // namespace tenweld::prelude_tests

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  const std::int64_t stride = arguments.empty() ? 0 : std::strtoll(arguments[0].c_str(), nullptr, 10);
  if (stride < 1 || stride > 1 << 20)
    throw std::runtime_error("usage: ulp_sweep STRIDE [TARGET [FUNCTION...]]");
  const auto target = tenweld::runtime::find_target(arguments.size() > 1 ? arguments[1] : "native");
  const auto names = std::span(arguments).subspan(std::min<std::size_t>(2, arguments.size()));
  return tenweld::prelude_tests::sweep_functions(stride, target, names) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
