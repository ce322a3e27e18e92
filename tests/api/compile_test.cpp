#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "api/inspect.h"
#include "tests/api/support.h"
#include "tests/temporary_folder.h"

namespace tenweld::test {
namespace {

TEST(Compile, OneProgramServesEverySize) {
  const Dim rows{"rows"};
  const CompileCounter compiles;
  const auto f = compile(
      [&](const Tensor& x) {
        return std::tuple{sum(x, 0), reshape(x, {-1})[Slice{1, end, 2}], x[Slice{-2, end}] * rows,
                          roll(x, {1}, 0)};
      },
      Spec{f32, {rows, 2}});
  for (const int count : {1, 0, 2, 77}) {
    const auto [sums, odd, last, rolled] = f(counting({count, 2}));
    Values expected_odd;
    Values expected_last;
    Values expected_rolled;
    for (int at = 0; at < 2 * count; ++at) {
      if (at % 2 == 1) expected_odd.push_back(at);
      if (at >= 2 * count - 4) expected_last.push_back(at * count);
      expected_rolled.push_back((at + 2 * count - 2) % (2 * count));
    }
    EXPECT_THAT(values(sums), Near({1.0 * count * (count - 1), 1.0 * count * count}));
    EXPECT_THAT(values(odd), Near(expected_odd));
    EXPECT_EQ(last.shape(), (Shape{std::min(count, 2), 2}));
    EXPECT_EQ(last.to_vector<float>(), std::vector<float>(expected_last.begin(), expected_last.end()));
    EXPECT_THAT(values(rolled), Near(expected_rolled));
  }
  EXPECT_EQ(compiles.count(), 1);
}

TEST(Compile, ACallChecksWhatWasAssumed) {
  const Dim n{"n"};
  const Dim m{"m"};
  const Function f =
      compile([](const Tensor& a, const Tensor& b, const Tensor& /*c*/) { return a + b + a[1]; },
              Spec{f32, {n}}, Spec{f32, {m}, "b"}, Spec{f32, {2 * n}});
  const Tensor two = counting({2});
  const Tensor four = counting({4});
  EXPECT_ERROR(ShapeError, "add: the shapes [n] and [m] don't broadcast", f(two, ones({1}), four));
  EXPECT_ERROR(ShapeError, "argument 2 has the shape [2]; the function takes [2 * n], where n = 2, m = 2",
               f(two, two, two));
  EXPECT_ERROR(IndexError, "index 1 is out of range", f(ones({1}), ones({1}), two));
  EXPECT_ERROR(ShapeError, "argument \"b\" has the shape [2, 1]", f(two, ones({2, 1}), four));
  EXPECT_ERROR(TypeError, "argument 0 is f64; the function takes f32", f(ones({2}, f64), two, four));
  EXPECT_ERROR(TypeError, "got 1 arguments; the function takes 3", f(two));
  EXPECT_THAT(values(f(two, two, four)), Near({1, 3}));
}

TEST(Compile, WhatCannotBeTracedIsAClearError) {
  const Spec spec{f32, {3}};
  Tensor escaped;
  const Function f = compile([&](const Tensor& x) { return escaped = x; }, spec);
  EXPECT_ERROR(TypeError, "has no values to read",
               compile([](const Tensor& x) { return sum(x).item<float>(); }, spec));
  EXPECT_ERROR(TypeError, "depends on the values", compile([](const Tensor& x) { return x[x > 0]; }, spec));
  EXPECT_ERROR(TypeError, "depends on the values",
               compile([](const Tensor& x) { return unique_values(x); }, spec));
  EXPECT_ERROR(TypeError, "from another compile",
               compile([&](const Tensor& x) { return x + escaped; }, spec));
  EXPECT_ERROR(ShapeError, "no argument gives the value of the Dim \"n\"",
               compile([] { return zeros({Dim("n")}); }));
  EXPECT_ERROR(ValueError, "no pass \"nope\"",
               compile([] { return 1; }, Options{.disabled_passes = {"nope"}}));
  EXPECT_ERROR(TypeError, "default-made", Function()());
  EXPECT_FALSE(is_tracing());
}

TEST(Compile, ArgumentsMayAliasBeStridedOrBeUnaligned) {
  const Spec spec{f32, {2, 2}};
  const Function f = compile([](const Tensor& a, const Tensor& b) { return a * 10 + b; }, spec, spec);
  const Tensor x = counting({2, 2});
  const Tensor held = f(x, x);
  EXPECT_THAT(values(f(transpose(x), x)), Near({0, 21, 12, 33}));
  EXPECT_THAT(values(f(flip(x), broadcast_to(x[1], {2, 2}))), Near({32, 23, 12, 3}));
  std::array<char, 17> bytes{};
  std::memcpy(bytes.data() + 1, x.memory().data, 16);
  const std::array<std::int64_t, 2> shape{2, 2};
  EXPECT_THAT(values(f(View{bytes.data() + 1, f32, shape}, x)), Near({0, 11, 22, 33}));
  EXPECT_THAT(values(held), Near({0, 11, 22, 33}));
}

TEST(Compile, AnElementwiseResultKeepsTheAxisOrderOfItsArguments) {
  using Strides = std::vector<std::int64_t>;
  const Spec spec{f32, {Dim{"a"}, Dim{"b"}, Dim{"c"}}};
  const auto f = compile(
      [](const Tensor& x, const Tensor& y) { return std::tuple{x + y[0], x - y, sum(x, 0)}; }, spec, spec);
  for (const Shape& stored : {Shape{2, 3, 4}, {3, 3, 3}, {5, 1, 2}, {1, 4, 1}, {2, 3, 0}}) {
    for (std::vector<int> order{0, 1, 2}; std::ranges::next_permutation(order).found;) {
      const Tensor x = permute_dims(counting(stored), order);
      if (x.shape(0) == 0) continue;
      const Tensor y = tensor(x.to_vector<float>(), x.shape());
      const auto [shifted, difference, total] = f(x, y);
      const auto [expected_shifted, expected_difference, expected_total] = f(y, y);
      EXPECT_EQ(shifted.memory().strides, x.memory().strides);
      EXPECT_EQ(difference.memory().strides, y.memory().strides);
      EXPECT_EQ(values(shifted), values(expected_shifted));
      EXPECT_EQ(values(difference), values(expected_difference));
      EXPECT_EQ(values(total), values(expected_total));
    }
  }

  const Function negated = compile([](const Tensor& x) { return -x; }, Spec{f32, {3, 2}});
  const Tensor x = transpose(counting({2, 3}));
  EXPECT_EQ(negated(x).memory().strides, (Strides{1, 3}));
  std::vector<float> memory(6);
  negated.into(borrow(memory.data(), {3, 2}), x);
  EXPECT_THAT(memory, testing::ElementsAre(0, -3, -1, -4, -2, -5));
}

TEST(Compile, LargeCapturedTensorsServeStridedArgumentsToo) {
  const Tensor weights = counting({2, 1 << 18});
  const Function f = compile([&](const Tensor& x) { return matmul(x, weights); }, Spec{f32, {2, 2}});
  EXPECT_EQ(f(transpose(counting({2, 2})))(1, 5).item<float>(), 1 * 5 + 3 * ((1 << 18) + 5));
}

TEST(Compile, NumbersAreArguments) {
  const Dim length{"length"};
  const Function f = compile([](const Tensor& x, const Tensor& scale, const Dim& count,
                                const Tensor& offset) { return x[Slice{0, count}] * (1 - scale) + offset; },
                             Spec{f64, {3}}, Spec::real(), length, Spec{i32, {}});
  const Tensor x = tensor<double>({1, 2, 4});
  EXPECT_THAT(values(f(x, 0.1, 2, 0)), Near({1 - 0.1, 2 * (1 - 0.1)}));
  EXPECT_THAT(values(f(x, 3, 3, 1)), Near({-1, -3, -7}));
  EXPECT_ERROR(IndexError, "the slice bound length is out of range", f(x, 0, 4, 0));
  EXPECT_ERROR(ShapeError, "argument 2 is -1", f(x, 0, -1, 0));
  EXPECT_ERROR(TypeError, "argument 2 is the f64 1.5", f(x, 0, 1.5, 0));
  EXPECT_ERROR(TypeError, "argument 3 is the i64 4294967296", f(x, 0, 1, 1LL << 32));
}

TEST(Compile, IntoWritesTheCallersMemory) {
  const Function f = compile([](const Tensor& x) { return flip(x) + 1; }, Spec{f32, {3}});
  std::vector<float> buffer{1, 2, 3, 0, 0, 0};
  const Tensor whole = borrow(buffer.data(), {6});
  const Tensor front = borrow(buffer.data(), {3});
  f.into(borrow(buffer.data() + 3, {3}), front);
  EXPECT_THAT(values(whole), Near({1, 2, 3, 4, 3, 2}));
  f.into(front, front);
  EXPECT_THAT(values(whole), Near({4, 3, 2, 4, 3, 2}));
  f.into(whole[Slice{0, end, 2}], counting({3}));
  EXPECT_THAT(values(whole), Near({3, 3, 2, 4, 1, 2}));

  Tensor own = counting({3});
  const Tensor earlier = own;
  f.into(own, own);
  EXPECT_THAT(values(own), Near({3, 2, 1}));
  EXPECT_THAT(values(earlier), Near({0, 1, 2}));
  EXPECT_ERROR(TypeError, "make each output with borrow", f.into(earlier, front));
  EXPECT_ERROR(TypeError, "read-only", f.into(borrow(std::as_const(buffer).data(), {3}), front));
  EXPECT_ERROR(ShapeError, "output 0 has the shape [6]", f.into(whole, front));
}

TEST(Compile, DescribesItsKernels) {
  const Function f =
      compile([](const Tensor& x) { return exp(x) + 1; }, Spec{f32, {100}}, Options{.disabled_passes = {}});
  const std::vector<Kernel> kernels = f.kernels();
  ASSERT_EQ(kernels.size(), 1U);
  EXPECT_EQ(kernels[0].arrays.size(), 2U);
  EXPECT_EQ(kernels[0].bytes_moved, 800);
  EXPECT_THAT(kernels[0].source, HasSubstr("Arrays:"));
  EXPECT_THAT(f.source(), HasSubstr(kernels[0].name));
  EXPECT_THAT(f.explain(), HasSubstr("exp"));
  const Tensor x = counting({100});
  EXPECT_EQ(f.profile(std::array{Argument(&x)}).size(), 1U);
}

TEST(Compile, AFamilySharesCodeAcrossSizesAndCaptures) {
  const ProgramFamily family;
  const CompileCounter compiles;
  for (int rows = 1; rows <= 100; ++rows) {
    const Tensor captured = tensor<float>({1, static_cast<float>(rows)});
    const Function f(compile_program(
        [&](const std::vector<Tensor>& x) { return std::vector{sum(x[0], 0) / rows * captured}; },
        {{f32, {rows, 2}}}, {}, &family));
    ASSERT_THAT(values(f(counting({rows, 2}))), Near({rows - 1.0, 1.0 * rows * rows}, 1e-2));
  }
  EXPECT_LE(compiles.count(), 3);
}

TEST(Compile, APlanComesFromTheDiskOnlyForAnEqualGraph) {
  const TemporaryFolder folder;
  const Options options{.disabled_passes = {}, .debug = 0, .cache_dir = folder.path()};
  const auto make = [](const Dim& rows, double offset, float weight, const Options& chosen) {
    const Tensor weights = tensor<float>({weight, 1});
    return compile([&](const Tensor& x) { return sum(x * weights + offset, 1)[Slice{.step = 2}]; },
                   Spec{f32, {rows, 2}}, chosen);
  };
  const auto is_from_disk = [](const Function& f) {
    return detail::plan_of(f).kernels.at(0).loops == nullptr;
  };
  const Function first = make(Dim{"rows"}, 1, 10, options);
  const Function second = make(Dim{"rows"}, 1, 20, options);
  EXPECT_FALSE(is_from_disk(first));
  EXPECT_TRUE(is_from_disk(second));
  EXPECT_EQ(second.explain() + second.source(), first.explain() + first.source());
  EXPECT_THAT(values(first(counting({3, 2}))), Near({3, 47}));
  EXPECT_THAT(values(second(counting({3, 2}))), Near({3, 87}));

  Options unfused = options;
  unfused.disabled_passes = {"multi_expr"};
  EXPECT_FALSE(is_from_disk(make(Dim{"rows"}, 1, 10, unfused)));
  EXPECT_FALSE(is_from_disk(make(Dim{"rows"}, 2, 10, options)));
  EXPECT_FALSE(is_from_disk(make(Dim{"rows"} + 1, 1, 10, options)));
  EXPECT_FALSE(is_from_disk(make(Dim{"other"}, 1, 10, options)));

  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    std::filesystem::resize_file(entry, entry.file_size() - 1);
  EXPECT_FALSE(is_from_disk(make(Dim{"rows"}, 1, 10, options)));
}

TEST(Compile, DroppedFunctionsFreeTheirCode) {
  const std::int64_t before = statistics().kernels_loaded;
  for (int round = 0; round < 5; ++round) {
    const Function f = compile([&](const Tensor& x) { return x * (round + 0.123); }, Spec{f32, {3}});
    EXPECT_GT(statistics().kernels_loaded, before);
  }
  EXPECT_EQ(statistics().kernels_loaded, before);
}

TEST(Variables, AreReadAndAssignedAtEachCall) {
  const Variable total(zeros({2}));
  const Function add = compile(
      [&](const Tensor& x) {
        total.assign(total + sum(x, 0));
        return max(total);
      },
      Spec{f32, {Dim("batch"), 2}});
  EXPECT_EQ(add(counting({2, 2})).item<float>(), 4);
  const Tensor snapshot = total;
  const Tensor pending = total + 0;
  EXPECT_EQ(add(total.value()[newaxis]).item<float>(), 8);
  EXPECT_THAT(values(snapshot), Near({2, 4}));
  EXPECT_THAT(values(pending), Near({2, 4}));
  total.assign(1);
  EXPECT_EQ(add(ones({1, 2})).item<float>(), 2);
  EXPECT_ERROR(ShapeError, "assign: got f32[3] for a Variable of f32[2]", total.assign(zeros({3})));
  EXPECT_ERROR(TypeError, "assign: got f64[2]", total.assign(zeros({2}, f64)));
  EXPECT_THROW(total.assign(take(total, tensor<int>({0, 5}))), IndexError);
  EXPECT_THAT(values(total), Near({2, 2}));
}

TEST(Variables, SwapAndMayStartFromOneTensor) {
  const Tensor start = counting({3});
  const Variable a(start);
  const Variable b(start);
  const auto step = compile([&] {
    const Tensor old = a;
    a.assign(flip(b) + 1);
    b.assign(old);
  });
  step();
  step();
  step();
  EXPECT_THAT(values(a), Near({2, 3, 4}));
  EXPECT_THAT(values(b), Near({3, 2, 1}));
  EXPECT_THAT(values(start), Near({0, 1, 2}));
}

TEST(Variables, ARowIsWrittenInPlaceAndABadCallWritesNothing) {
  const Variable cache(zeros({1000, 2}));
  const Tensor table = counting({3, 2});
  const Function write = compile(
      [&](const Dim& position, const Tensor& id) {
        cache.assign(update(cache, position, position + 1));
        return sum(cache, 0) + embedding(table, id);
      },
      Dim("position"), Spec{i64, {}}, Options{.disabled_passes = {}});
  write(4, 0);
  const void* const address = cache.value().memory().data;
  EXPECT_ERROR(IndexError, "position = 1000", write(1000, 0));
  EXPECT_ERROR(IndexError, "embedding: index 3 in argument 1", write(5, tensor<std::int64_t>({3}, {})));
  EXPECT_THAT(values(write(999, 1)), Near({1007, 1008}));
  EXPECT_EQ(cache.value().memory().data, address);
}

TEST(Variables, AReservedOneTakesMemoryOnlyWhereItIsWritten) {
  constexpr std::int64_t rows = 4096;
  const Variable cache = Variable::reserve({rows, getpagesize()}, u8);
  const auto write = compile([&](const Dim& row) { cache.assign(update(cache, row, 7)); }, Dim("row"),
                             Options{.disabled_passes = {}});
  write(5);
  std::vector<unsigned char> is_resident(rows);
  void* const data = const_cast<void*>(cache.value().memory().data);
  ASSERT_EQ(mincore(data, rows * getpagesize(), is_resident.data()), 0);
  EXPECT_EQ(std::ranges::count(is_resident, 1), 1);
  EXPECT_THAT(values(cache.value()(Slice{4, 7}, 9)), Near({0, 7, 0}));
}

TEST(Compile, CallsComeFromThreadsPoolTasksAndChildren) {
  const Variable calls(zeros({}, i64));
  const Function f = compile(
      [&](const Tensor& x) {
        calls.assign(calls + 1);
        return sum(x);
      },
      Spec{f32, {100'000}});
  const Tensor x = ones({100'000});
  const auto call = [&](std::int64_t begin, std::int64_t end) {
    for (; begin < end; ++begin) EXPECT_EQ(f(x).item<float>(), 100'000);
  };
  {
    const std::jthread one(call, 0, 100);
    const std::jthread two(call, 0, 100);
    parallel_for(100, call);
  }
  EXPECT_EQ(calls.value().item<int>(), 300);

  const pid_t child = fork();
  if (child == 0) _exit(f(x).item<float>() == 100'000 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace tenweld::test
