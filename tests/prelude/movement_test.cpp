#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "tests/prelude/support/expected.h"
#include "tests/prelude/support/program.h"
#include "tests/prelude/support/values.h"

namespace tenweld::prelude_tests {
namespace {

using compiler::VectorType;
using ir::DType;
using ir::Literal;
using Offsets = std::vector<std::int64_t>;

// An array that touches an unreadable page at one end.
class GuardedArray {
 public:
  GuardedArray(const Values& values, bool guards_start) : values_(values) {
    const Bytes bytes = to_bytes(values);
    const std::size_t page = sysconf(_SC_PAGESIZE);
    const std::size_t usable = ((bytes.size() / page) + 1) * page;
    mapped_ = usable + (2 * page);
    mapping_ = static_cast<char*>(mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(mapping_ + page, usable, PROT_READ | PROT_WRITE);
    start_ = mapping_ + page + (guards_start ? 0 : usable - bytes.size());
    std::ranges::copy(bytes, start_);
  }
  GuardedArray(const GuardedArray&) = delete;
  GuardedArray& operator=(const GuardedArray&) = delete;
  ~GuardedArray() { munmap(mapping_, mapped_); }

  [[nodiscard]] char* at(std::int64_t index) const {
    return start_ + (index * ir::size_of(values_[0].dtype));
  }
  [[nodiscard]] Values values() const { return from_bytes(values_[0].dtype, start_, std::ssize(values_)); }

 private:
  Values values_;
  char* mapping_ = nullptr;
  std::size_t mapped_ = 0;
  char* start_ = nullptr;
};

// A helper that moves lane i to or from memory at `offsets[i]`.
struct Access {
  std::string name;
  std::string call;  // {0} is the helper, and {1} the vector of offsets; `n` is the mask, and `x` the vector
  std::int64_t stride;
  DType offset_dtype = DType::i64;
  bool is_masked = true;

  [[nodiscard]] bool stores() const { return call.contains("(to"); }
};

const std::vector<Access> accesses{
    {"load_masked", "{0}(a, n)", 1},
    {"store_masked", "{0}(to, x, n)", 1},
    {"load_strided", "{0}(a, m, n)", -3},
    {"store_strided", "{0}(to, m, x, n)", 5},
    {"gather32", "{0}(a, {1}, n)", -2, DType::i32},
    {"gather64", "{0}(a, {1}, n)", 3},
    {"scatter64", "{0}(to, {1}, x, n)", -7},
};

int add_access(Program& program, const Access& access, VectorType type) {
  compiler::Prelude& prelude = program.prelude();
  const std::string helper = access.is_masked ? prelude.helper(access.name, type)
                                              : prelude.load_shuffled(type, static_cast<int>(access.stride));
  const std::string call = fmt::format(fmt::runtime(access.call), helper,
                                       prelude.helper("load", {access.offset_dtype, type.lanes}) + "(b)");
  return program.add(type.dtype, {type.dtype, access.offset_dtype},
                     access.stores() ? fmt::format("{} x = {}(a); {};", prelude.type(type),
                                                   prelude.helper("load", type), call)
                                     : fmt::format("{}(to, {});", prelude.helper("store", type), call));
}

// The array spans only the active lanes, so touching any other lane at its guarded end is a crash.
void check_access(Program& program, int function, const Access& access, VectorType type, std::uint64_t mask,
                  bool guards_start) {
  Values offsets;
  std::vector<int> active;
  for (int lane = 0; lane < type.lanes; ++lane) {
    offsets.push_back(Literal::from_integer(access.offset_dtype, lane * access.stride));
    if ((mask >> lane & 1) != 0) active.push_back(lane);
  }
  const std::int64_t first = active.empty() ? -1 : active.front() * access.stride;
  const std::int64_t last = active.empty() ? -1 : active.back() * access.stride;
  const std::int64_t origin = -std::min(first, last);
  Values memory = random_values(type.dtype, std::abs(last - first) + 1, 1);
  const GuardedArray array(memory, guards_start);
  const Values given = random_values(type.dtype, type.lanes, 2);
  Bytes vector = to_bytes(given);
  Program::Arguments arguments{
      vector.data(), array.at(origin), nullptr, nullptr, static_cast<std::int64_t>(mask), access.stride};
  const Bytes offset_bytes = to_bytes(offsets);
  arguments.b = offset_bytes.data();
  if (access.stores()) std::tie(arguments.to, arguments.a) = std::pair(array.at(origin), vector.data());
  program.call(function, arguments);

  Values loaded(type.lanes, Literal{type.dtype});
  for (const int lane : active) {
    loaded[lane] = memory[origin + (lane * access.stride)];
    memory[origin + (lane * access.stride)] = given[lane];
  }
  EXPECT_TRUE(access.stores() ? array.values() == memory
                              : from_bytes(type.dtype, vector.data(), type.lanes) == loaded)
      << fmt::format("{} of {}x{} by {}, lanes {:#x}", access.name, ir::name(type.dtype), type.lanes,
                     access.stride, mask);
}

class Movement : public testing::TestWithParam<Machine> {
 protected:
  // `add` writes a function for a type, and returns what checks it.
  void for_types(const std::vector<DType>& dtypes,
                 const std::function<std::function<void()>(VectorType)>& add) {
    for (const DType dtype : dtypes) {
      for (const int lanes : lane_counts(GetParam(), dtype, turn_++)) checks_.push_back(add({dtype, lanes}));
    }
  }

  void run_checks() {
    for (const auto& check : checks_) check();
  }

  // Calls a function of one array, whose result is `count` elements.
  Values run(int function, const Values& operand, DType result, int count, std::int64_t n = 0) {
    const Bytes input = to_bytes(operand);
    Bytes output(static_cast<std::size_t>(count) * ir::size_of(result));
    program_.call(function, {.to = output.data(), .a = input.data(), .n = n});
    return from_bytes(result, output.data(), count);
  }

  std::string helper(std::string_view name, VectorType type) { return program_.prelude().helper(name, type); }

  Program program_{GetParam()};
  // One for each way that lanes are held.
  const std::vector<DType> layouts_{DType::boolean, DType::u8,  DType::f16, DType::i32,
                                    DType::u64,     DType::f32, DType::f64};

 private:
  std::vector<std::function<void()>> checks_;
  int turn_ = 0;
};

TEST_P(Movement, InactiveLanesTouchNoMemory) {
  for (const Access& access : accesses) {
    for_types(layouts_, [&](VectorType type) {
      return [&, type, function = add_access(program_, access, type)] {
        const std::uint64_t every = ~std::uint64_t{0};
        std::vector<std::uint64_t> masks{0, every, every << 1, 0x9e3779b97f4a7c15, 0x0ff0f00fa5a55a5a};
        for (int count = 1; count < type.lanes; ++count) masks.push_back(~(every << count));
        for (const std::uint64_t mask : masks) {
          for (const bool guards_start : {false, true})
            check_access(program_, function, access, type, mask, guards_start);
        }
      };
    });
  }
  run_checks();
}

TEST_P(Movement, ShuffledLoadsStayInsideTheirSpan) {
  for (const int stride : {-1, 2, 3, 4, 7, 8}) {
    const Access access{.name = "load_shuffled", .call = "{0}(a)", .stride = stride, .is_masked = false};
    for_types({DType::boolean, DType::f16, DType::f32}, [&](VectorType type) {
      return [this, access, type, function = add_access(program_, access, type)] {
        for (const bool guards_start : {false, true}) {
          check_access(program_, function, access, type, ~std::uint64_t{0}, guards_start);
        }
      };
    });
  }
  run_checks();
}

TEST_P(Movement, InterleavedStores) {
  for (const int count : {2, 3, 4}) {
    for_types({DType::boolean, DType::f16, DType::f32, DType::i64}, [&](VectorType type) {
      std::string call = program_.prelude().store_interleaved(type, count) + "(to";
      for (int field = 0; field < count; ++field) {
        call += fmt::format(", {}(a + {})", helper("load", type), field * type.lanes);
      }
      return [=, this, function = program_.add(type.dtype, {type.dtype}, call + ");")] {
        const int size = count * type.lanes;
        const Values fields = random_values(type.dtype, size, 4);
        Values expected(size + 1, Literal{type.dtype});
        for (int i = 0; i < size; ++i) expected[i] = fields[(i % count * type.lanes) + (i / count)];
        EXPECT_TRUE(run(function, fields, type.dtype, size + 1) == expected)
            << count << " of " << ir::name(type.dtype) << 'x' << type.lanes;
      };
    });
  }
  run_checks();
}

TEST_P(Movement, Transposes) {
  for (const bool is_edge : {false, true}) {
    for_types(layouts_, [&](VectorType type) {
      type.lanes = std::min(type.lanes, 16);
      const int function = program_.add(type.dtype, {type.dtype},
                                        is_edge ? helper("transpose_edge", type) + "(a, 17, to, 19, n, 3);"
                                                : helper("transpose", type) + "(a, 17, to, 19);");
      return [=, this] {
        const int rows = is_edge ? type.lanes - 1 : type.lanes;
        const int columns = is_edge ? std::min(type.lanes, 3) : type.lanes;
        const Values from = random_values(type.dtype, 16L * 17, 3);
        Values expected(16UL * 19, Literal{type.dtype});
        for (int row = 0; row < rows; ++row) {
          for (int column = 0; column < columns; ++column)
            expected[(column * 19) + row] = from[(row * 17) + column];
        }
        EXPECT_TRUE(run(function, from, type.dtype, 16 * 19, rows) == expected)
            << ir::name(type.dtype) << 'x' << type.lanes << ", edge " << is_edge;
      };
    });
  }
  run_checks();
}

TEST_P(Movement, ReductionsFoldHalvesTogether) {
  for (const ir::Op op : {ir::Op::add, ir::Op::multiply, ir::Op::maximum, ir::Op::minimum}) {
    std::vector<DType> dtypes{DType::i8, DType::u32, DType::i64, DType::f32, DType::f64};
    if (ir::accepts(op, DType::boolean)) dtypes.push_back(DType::boolean);
    for_types(dtypes, [&](VectorType type) {
      const std::string name = fmt::format("reduce_{}", ir::info(op).name);
      const int function = program_.add(type.dtype, {type.dtype},
                                        fmt::format("{}(to, {}({}(a)));", helper("store", {type.dtype, 1}),
                                                    helper(name, type), helper("load", type)));
      return [=, this] {
        for (int seed = 0; seed < 40; ++seed) {
          Values lanes = random_values(type.dtype, type.lanes, seed);
          const Literal result = run(function, lanes, type.dtype, 1)[0];
          for (int half = type.lanes / 2; half > 0; half /= 2) {
            for (int lane = 0; lane < half; ++lane) {
              lanes[lane] = exact_result(op, Values{lanes[lane], lanes[lane + half]}, type.dtype, false);
            }
          }
          ASSERT_TRUE(same(result, lanes[0])) << name << " of " << ir::name(type.dtype) << 'x' << type.lanes;
        }
      };
    });
  }
  run_checks();
}

TEST_P(Movement, MasksAndBoolsConvertBothWays) {
  for (const int lanes : {1, 2, 4, 8, 16, 32, 64}) {
    const VectorType type{DType::boolean, lanes};
    program_.add(DType::u64, {DType::boolean},
                 fmt::format("*to = {}({}(a));", helper("to_lanes", type), helper("load", type)));
    program_.add(DType::boolean, {},
                 fmt::format("{}(to, {}(n));", helper("store", type), helper("from_lanes", type)));
  }
  const std::uint64_t mask = 0x9e3779b97f4a7c95;
  for (int function = 0, lanes = 1; lanes <= 64; lanes *= 2) {
    Values bools;
    Values bytes;  // any byte but 0 is true
    for (int lane = 0; lane < lanes; ++lane) {
      bools.push_back({DType::boolean, mask >> lane & 1});
      bytes.push_back({DType::u8, bools.back().bits << (lane % 8)});
    }
    EXPECT_EQ(run(function++, bytes, DType::u64, 1)[0].bits, mask & (~std::uint64_t{0} >> (64 - lanes)));
    EXPECT_TRUE(run(function++, {}, DType::boolean, lanes, static_cast<std::int64_t>(mask)) == bools)
        << lanes;
  }
}

TEST_P(Movement, ConstantsKeepTheirBits) {
  for_types(all_dtypes(), [&](VectorType type) {
    const Values values = special_values(type.dtype);
    const std::string store = helper("store", type);
    std::string body;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string literal = program_.prelude().literal(values[i], 1);
      body += fmt::format("{}(to + {}, {});\n", helper("store", {type.dtype, 1}), i, literal);
    }
    const int literals = program_.add(type.dtype, {}, body);
    const int spread =
        program_.add(type.dtype, {type.dtype},
                     fmt::format("{0}(to, {1}({2}(a))); {0}(to + {3}, {4}(n));", store, helper("splat", type),
                                 helper("load", {type.dtype, 1}), type.lanes, helper("from_bits", type)));
    return [=, this] {
      EXPECT_TRUE(run(literals, {}, type.dtype, static_cast<int>(values.size())) == values)
          << ir::name(type.dtype);
      for (const Literal& value : values) {
        EXPECT_TRUE(run(spread, {value}, type.dtype, 2 * type.lanes, static_cast<std::int64_t>(value.bits)) ==
                    Values(2UL * type.lanes, value))
            << ir::name(type.dtype) << ' ' << ir::to_string(value);
      }
    };
  });
  run_checks();
}

// A CPU without AVX-512 can still find a builtin that is misspelled.
TEST(Avx512, MaskedMovesCompile) {
  const ir::Target& target = ir::portable_targets().back();
  Program program({target.name, target});
  for (const DType dtype : {DType::boolean, DType::f16, DType::i32, DType::u64, DType::f32, DType::f64}) {
    for (const int bytes : {16, 32, 64}) {
      for (const Access& access : std::span(accesses).first(2)) {
        add_access(program, access, {dtype, bytes / ir::size_of(dtype)});
      }
    }
  }
  EXPECT_NE(runtime::assembly(program.source(), target).find("{%k1}"), std::string::npos);
  for (const std::string& compiler : other_compilers()) {
    run_compiler(compiler, program.source(), "-march=x86-64-v4 -S -o /dev/null");
  }
}

INSTANTIATE_TEST_SUITE_P(, Movement, testing::ValuesIn(machines()));

}  // namespace
}  // namespace tenweld::prelude_tests
