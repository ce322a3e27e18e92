// Plans written by hand, so that the runtime is tested apart from the compiler.
#include "runtime/executable.h"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <cstring>
#include <limits>
#include <numeric>
#include <thread>

#include "runtime/cpu.h"
#include "runtime/heap.h"
#include "runtime/jit.h"
#include "tests/runtime/support.h"

namespace tenweld::runtime {
namespace {

using ir::Index;
using ir::Role;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Longs = std::vector<std::int64_t>;

// `statement` sees the arrays as a, b and c, and runs for each task i.
ir::KernelCode kernel(const std::string& name, const std::string& statement,
                      const std::string& type = "long") {
  return {name,
          {},
          fmt::format(
              "/* Arrays: */\n"
              "int {0}(void* const* arrays, const long* scalars, char* scratch, long begin, long end) {{\n"
              "#define a (({1}*)arrays[0])\n#define b (({1}*)arrays[1])\n#define c (({1}*)arrays[2])\n"
              "  for (long i = begin; i < end; ++i) {{ {2} }}\n"
              "  return 0;\n}}\n",
              name, type, statement)};
}

ir::PlanArray array(Role role, const Index& count, int slot = -1) {
  return {role, ir::DType::i64, {count}, slot, count * 8};
}

// Writes its last array.
ir::Step step(int kernel, std::vector<int> arrays, const Index& tasks) {
  std::vector<bool> writes(arrays.size());
  writes.back() = true;
  const std::vector<std::string> names(arrays.size(), "x");
  return {.kernel = kernel,
          .arrays = std::move(arrays),
          .writes = writes,
          .tasks = tasks,
          .work = tasks,
          .array_names = names};
}

Settings always_parallel() { return {.target = native_target(), .parallel_min = 0}; }

// One kernel from an input to an output, both of a symbolic length.
ir::Plan map_plan(const std::string& statement, const std::string& type = "long") {
  const ir::Symbol symbol = ir::make_symbol("n");
  const Index n(symbol);
  return {.symbols = {symbol},
          .kernels = {kernel("map", statement, type)},
          .arrays = {array(Role::input, n, 0), array(Role::output, n, 0)},
          .steps = {step(0, {0, 1}, n)}};
}

// output = reversed(2 * input) + parameter, through a temporary.
ir::Plan two_step_plan() {
  ir::Plan plan = map_plan("b[i] = 2 * a[i];");
  const Index n(plan.symbols[0]);
  plan.kernels.push_back(kernel("flip", "b[i] = a[scalars[0] - i] + scalars[1];"));
  plan.arrays.push_back(array(Role::temporary, n));
  plan.arrays.back().offset = ir::round_up(n, 64);
  plan.arena_bytes = ir::round_up(n, 64) + n * 8;
  plan.steps = {step(0, {0, 2}, n), step(1, {2, 1}, n)};
  plan.steps[1].sizes = {n - 1};
  plan.steps[1].parameters = {1};
  return plan;
}

template <typename T>
std::vector<T> call(const Executable& executable, const std::vector<T>& input, std::uint64_t parameter = 0) {
  std::vector<T> output(input.size());
  const Longs symbols(executable.plan().symbols.size(), std::ssize(input));
  executable.run({symbols, std::array<std::uint64_t, 2>{0, parameter},
                  std::array<const void*, 2>{input.data(), nullptr}, std::array<void*, 1>{output.data()}});
  return output;
}

Longs count_to(std::int64_t count) {
  Longs values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

bool two_steps_are_right(const Executable& executable, std::int64_t n, std::int64_t parameter) {
  Longs expected(n);
  for (std::int64_t i = 0; i < n; ++i) expected[i] = 2 * (n - 1 - i) + parameter;
  return call(executable, count_to(n), parameter) == expected;
}

TEST(Executable, FollowsSizesParametersAndThreadCountsFromCallToCall) {
  const Executable executable(two_step_plan(), {}, always_parallel());
  for (const int threads : {1, 3, 8}) {
    const ThreadCount count(threads);
    for (const std::int64_t n : {1, 0, 2, 77, 77, 5000, 1}) {
      EXPECT_TRUE(two_steps_are_right(executable, n, n + threads)) << n << " on " << threads;
    }
  }
}

TEST(Executable, ServesManyThreadsAndPoolTasksAtOnce) {
  const ThreadCount count(3);
  const Executable executable(two_step_plan(), {}, always_parallel());
  std::atomic<int> right = 0;
  const auto call_often = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t turn = begin; turn < end; ++turn)
      right += two_steps_are_right(executable, turn * 9, turn) ? 1 : 0;
  };
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) caller = std::jthread(call_often, 0, 100);
    parallel_for(100, call_often);
  }
  EXPECT_EQ(right, 500);
}

TEST(Fork, AChildRunsAndCompilesWhileTheParentIsBusy) {
  const ThreadCount count(3);
  const Executable executable(two_step_plan(), {}, always_parallel());
  const std::jthread busy([&](const std::stop_token& stop) {
    for (int turn = 0; !stop.stop_requested(); ++turn) {
      EXPECT_TRUE(two_steps_are_right(executable, 5000, 1));
      if (turn % 8 == 0) load_c(fmt::format("int x = {};", turn), native_target());
    }
  });
  for (int turn = 0; turn < 5; ++turn) {
    EXPECT_TRUE(succeeds(start_child([&] {
      const Executable fresh(map_plan("b[i] = a[i] - 1;"), {}, always_parallel());
      return two_steps_are_right(executable, 5000, 2) && call(fresh, Longs{5, 7}) == Longs{4, 6};
    })));
  }
}

TEST(Executable, ReportsTheFirstBadIndexAndStaysUsable) {
  const ThreadCount count(4);
  ir::Plan plan = map_plan("if (a[i] < 0) { *(long*)scratch = a[i]; return 2; } b[i] = a[i];");
  plan.steps[0].checks = {{"take", 1}, {"embedding", Index(plan.symbols[0]) * 2}};
  const Executable executable(plan, {}, always_parallel());
  Longs ids = count_to(1000);
  ids[400] = -7;
  ids[999] = -9;
  EXPECT_THAT([&] { call(executable, ids); },
              testing::ThrowsMessage<IndexError>(
                  testing::StrEq("embedding: index -7 is out of range for an axis of size 2000")));
  EXPECT_EQ(call(executable, count_to(1000)), count_to(1000));
}

TEST(Executable, RefusesSizesThatOverflowOrCannotFitAndStaysUsable) {
  const Executable executable(two_step_plan(), {}, always_parallel());
  const auto run_with = [&](std::int64_t n) { executable.run({.symbols = std::array{n}}); };
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_THAT([&] { run_with(std::int64_t{1} << 61); }, FailsWith("overflows"));
  }
  EXPECT_THAT([&] { run_with(std::int64_t{1} << 47); }, FailsWith("GiB"));
  EXPECT_TRUE(two_steps_are_right(executable, 3, 0));
}

TEST(Executable, GivesEachThreadAlignedScratchThatLastsForTheStep) {
  const ThreadCount count(4);
  // The header counts this thread's tasks, and the far end repeats the count.
  ir::Plan plan = map_plan(
      "long* s = (long*)scratch; b[i] = (long)s % 64 == 0 && s[15] < scalars[0] && (s[15] == 0 || s[999] == "
      "s[15]);"
      "s[999] = ++s[15];");
  plan.steps[0].sizes = {Index(plan.symbols[0])};
  plan.steps[0].scratch_bytes = 8000;
  const Executable executable(plan, {}, always_parallel());
  for (int turn = 0; turn < 20; ++turn) ASSERT_THAT(call(executable, count_to(3000)), Each(1));
}

TEST(Executable, SplitsOnlyWhatTheSettingsAllow) {
  const ThreadCount count(2);
  ir::Plan plan = map_plan("b[i] = end - begin;");
  plan.steps[0].elementwise = true;
  const auto first_range = [&](const Settings& settings, std::int64_t n) {
    return call(Executable(plan, {}, settings), Longs(n))[0];
  };
  EXPECT_EQ(first_range({.target = native_target(), .parallel_min = 100}, 99), 99);
  EXPECT_EQ(first_range({.target = native_target(), .parallel_min = 100}, 100), 50);
  EXPECT_EQ(first_range({.target = native_target(), .parallel_min = 100, .parallel_elementwise = false}, 100),
            100);
}

TEST(Executable, RunsInTheDefaultFloatModeAndRestoresTheCallers) {
  const ThreadCount count(3);
  const Executable executable(map_plan("b[i] = a[i] / 3;", "double"), {}, always_parallel());
  const double tiny = std::numeric_limits<double>::denorm_min();
  const std::vector<double> input(4096, 5 * tiny);
  const double nearest = 2 * tiny;
  constexpr unsigned flush_and_round_down = 0xbfc0;
  const unsigned before = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(flush_and_round_down);
  const std::vector<double> output = call(executable, input);
  const unsigned after = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(before);
  EXPECT_THAT(output, Each(nearest));
  EXPECT_EQ(after, flush_and_round_down);
}

TEST(Executable, PrintsAndTimesEachStepWhenAsked) {
  Settings settings = always_parallel();
  const auto output_at = [&](int level) {
    settings.debug = level;
    testing::internal::CaptureStderr();
    call(Executable(two_step_plan(), {}, settings), count_to(4));
    return testing::internal::GetCapturedStderr();
  };
  const Executable loaded(two_step_plan(), {}, settings);
  EXPECT_EQ(output_at(0), "");
  EXPECT_EQ(output_at(1), ir::source(loaded.plan()));
  EXPECT_THAT(output_at(2), testing::AllOf(HasSubstr("machine code in"), HasSubstr("thread(s): flip")));

  Longs values{1};
  const std::vector<double> seconds =
      loaded.profile({values, std::array<std::uint64_t, 2>{0, 5}, std::array<const void*, 1>{values.data()},
                      std::array<void*, 1>{values.data()}});
  EXPECT_THAT(seconds, ElementsAre(testing::Gt(0), testing::Gt(0)));
  EXPECT_EQ(values[0], 7);
}

constexpr std::int64_t weight_count = 8192;
constexpr std::int64_t weight_bytes = weight_count * 8;

// Set-up makes (weights + 1) * factor in two steps; a call adds that to its input.
ir::Plan prepared_plan(const std::string& name, int factor) {
  ir::Plan plan{.kernels = {kernel(name, "b[i] = a[i] + 1;"), kernel("scale", "b[i] = a[i] * scalars[0];"),
                            kernel("add", "c[i] = a[i] + b[i];")},
                .arrays = {array(Role::input, 2, 0), array(Role::input, weight_count, 1),
                           array(Role::prepared, weight_count), array(Role::prepared, weight_count),
                           array(Role::output, 2, 0)},
                .setup = {step(0, {1, 2}, weight_count), step(1, {2, 3}, weight_count)},
                .steps = {step(2, {0, 3, 4}, 2)}};
  plan.setup[1].sizes = {factor};
  return plan;
}

class Prepared : public testing::Test {
 protected:
  Prepared() { std::memcpy(weights.data(), count_to(weight_count + 1).data(), weights.size()); }

  std::unique_ptr<Executable> make(const std::string& name, int factor, std::int64_t offset = 0) {
    return std::make_unique<Executable>(prepared_plan(name, factor), std::array{Constant{1, weights, offset}},
                                        always_parallel());
  }
  [[nodiscard]] std::int64_t copies() const {
    return (Heap::global().usage().live - live_before) / weight_bytes;
  }

  Buffer weights = Buffer::allocate(weight_bytes + 8);
  std::int64_t live_before = Heap::global().usage().live;
};

TEST_F(Prepared, OneCopyServesEveryExecutableUntilTheLastGoes) {
  auto first = make("pack_0", 10);
  const std::int64_t compiled = jit_statistics().compiled;
  auto second = make("pack_7", 10);
  EXPECT_EQ(jit_statistics().compiled, compiled);
  EXPECT_EQ(copies(), 1);
  first.reset();
  EXPECT_THAT(call(*second, Longs{100, 200}), ElementsAre(110, 220));
  second.reset();
  EXPECT_EQ(copies(), 0);
}

TEST_F(Prepared, OtherSizesOffsetsOrBytesGetTheirOwn) {
  const auto first = make("pack", 10);
  EXPECT_THAT(call(*make("pack", 3), Longs{0, 0}), ElementsAre(3, 6));
  EXPECT_THAT(call(*make("pack", 10, 8), Longs{0, 0}), ElementsAre(20, 30));
  ASSERT_TRUE(weights.claim_for_writing()) << "only set-up reads the weights, so they are not kept";
  std::memset(weights.data(), 0, weights.size());
  EXPECT_THAT(call(*make("pack", 10), Longs{0, 0}), ElementsAre(10, 10));
  EXPECT_THAT(call(*first, Longs{0, 0}), ElementsAre(10, 20));
}

TEST_F(Prepared, AnArrayThatTwoStepsWriteIsKeyedByBoth) {
  const auto plain = make("pack", 10);
  ir::Plan plan = prepared_plan("pack", 10);
  plan.kernels.push_back(kernel("patch", "a[1] = -1;"));
  plan.setup.push_back(step(3, {3}, 1));
  const Executable patched(plan, std::array{Constant{1, weights}}, always_parallel());
  EXPECT_THAT(call(patched, Longs{0, 0}), ElementsAre(10, -1));
  EXPECT_THAT(call(*plain, Longs{0, 0}), ElementsAre(10, 20));
}

TEST_F(Prepared, AConstantThatCallsReadIsKept) {
  ir::Plan plan = prepared_plan("pack", 1);
  plan.steps[0].arrays[1] = 1;
  const Executable executable(plan, std::array{Constant{1, weights, 8}}, always_parallel());
  EXPECT_FALSE(weights.claim_for_writing());
  weights = {};
  EXPECT_THAT(call(executable, Longs{10, 20}), ElementsAre(11, 22));
}

}  // namespace
}  // namespace tenweld::runtime
