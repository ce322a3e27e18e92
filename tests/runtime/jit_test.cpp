#include "runtime/jit.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <fstream>
#include <thread>

#include "runtime/cpu.h"
#include "runtime/digest.h"
#include "runtime/disk_cache.h"
#include "tests/runtime/support.h"
#include "tests/temporary_folder.h"

namespace tenweld::runtime {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string returning(int value) { return fmt::format("int f(void) {{ return {}; }}", value); }
int result_of(const std::shared_ptr<const Code>& code) { return code->function<int()>("f")(); }

TEST(Jit, CallsTheMathLibrary) {
  const auto code = load_c("double f(double x) { return __builtin_tgamma(x); }", native_target());
  EXPECT_EQ(code->function<double(double)>("f")(5), 24);
}

TEST(Jit, RunsVectorsWiderThanTheInstructions) {
  const ir::Target wide{.instructions = std::min(native_target().instructions, ir::InstructionSet::avx2),
                        .vector_bytes = 64,
                        .vector_registers = 32};
  const auto code = load_c(
      "typedef int V __attribute__((vector_size(64), aligned(4)));\n"
      "static inline V twice(V x) { return x + x; }\n"
      "void f(V* x) { *x = twice(*x); }",
      wide);
  std::array<int, 16> values{};
  values.fill(21);
  code->function<void(int*)>("f")(values.data());
  EXPECT_THAT(values, testing::Each(42));
}

TEST(Jit, AddsNeitherFmaNorVectorsNorUnrolling) {
  const std::string text = assembly(
      "void f(float* restrict a, float* restrict b) { for (int i = 0; i < 64; ++i) a[i] += b[i] * b[i]; }",
      portable_target(ir::InstructionSet::avx2));
  EXPECT_THAT(text, testing::Not(HasSubstr("fmadd")));
  ASSERT_THAT(text, HasSubstr("vmulss"));
  EXPECT_EQ(text.find("vmulss"), text.rfind("vmulss"));
}

TEST(Jit, EnablesTheDotInstructionsThatATargetClaims) {
  ir::Target target = portable_target(ir::InstructionSet::avx512);
  const std::string source =
      "#if !defined __AVX512VNNI__ || !defined __AVX512BF16__\n#error no dots\n#endif\nint dots;";
  EXPECT_THAT([&] { assembly(source, target); }, FailsWith("no dots"));
  target.has_bf16_dot = target.has_int8_dot = true;
  EXPECT_THAT(assembly(source, target), HasSubstr("dots"));
}

TEST(Jit, AnErrorShowsTheSourceAndTheCause) {
  const auto load = [](const char* source) {
    return [source] { (void)load_c(source, native_target())->address("f"); };
  };
  EXPECT_THAT(load("int g;\nint f(void) { return nobody; }"), FailsWith("undeclared identifier 'nobody'"));
  EXPECT_THAT(load("int g;\nint f(void) { return nobody; }"), FailsWith("1 | int g;"));
  EXPECT_THAT(load("#include <stdio.h>"), FailsWith("not found"));
  EXPECT_THAT(load("int absent(void); int f(void) { return absent(); }"), FailsWith("absent"));
  EXPECT_THAT(load("void f(void) { __asm__(\"nonsense\"); }"), FailsWith("invalid instruction"));
  EXPECT_THAT(load("int g;"), FailsWith("[ f ]"));
}

TEST(Jit, CompilesEqualFilesOnceAndKeepsEqualNamesApart) {
  const ThreadCount count(3);
  const std::int64_t before = jit_statistics().compiled;
  const std::array sources{returning(1), returning(22), returning(1), returning(333), returning(22)};
  std::vector<int> results;
  for (const auto& code : load_c(sources, native_target())) results.push_back(result_of(code));
  EXPECT_THAT(results, testing::ElementsAre(1, 22, 1, 333, 22));
  EXPECT_EQ(jit_statistics().compiled - before, 3);
}

std::int64_t executable_bytes() {
  std::ifstream maps("/proc/self/maps");
  std::int64_t bytes = 0;
  for (std::string range, access, rest; maps >> range >> access && std::getline(maps, rest);) {
    if (access[2] != 'x') continue;
    bytes += static_cast<std::int64_t>(std::stoull(range.substr(range.find('-') + 1), nullptr, 16) -
                                       std::stoull(range, nullptr, 16));
  }
  return bytes;
}

TEST(Jit, FreesTheCodeOfAThousandDroppedFunctions) {
  const TemporaryFolder cache;
  const auto load_and_drop = [&](int value) {
    return result_of(load_c(returning(value), native_target(), cache.path()));
  };
  load_and_drop(0);
  const std::int64_t before = executable_bytes();
  for (int turn = 0; turn < 1000; ++turn) ASSERT_EQ(load_and_drop(turn % 10), turn % 10);
  EXPECT_EQ(jit_statistics().loaded, 0);
  EXPECT_EQ(executable_bytes(), before);

  const auto kept = load_c(returning(0), native_target());
  EXPECT_EQ(result_of(kept), 0);
  EXPECT_GT(executable_bytes(), before);
}

class Cache : public testing::Test {
 protected:
  // Whether Clang had to run.
  bool compiles(int value = 7, const ir::Target& target = native_target()) {
    const std::int64_t before = jit_statistics().compiled;
    EXPECT_EQ(result_of(load_c(returning(value), target, folder)), value);
    return jit_statistics().compiled != before;
  }
  [[nodiscard]] fs::path only_entry() const { return fs::directory_iterator(folder)->path(); }

  TemporaryFolder parent;
  std::string folder = parent.path() / "new" / "cache";
};

TEST_F(Cache, HitsOnlyForTheSameSourceAndTarget) {
  EXPECT_TRUE(compiles());
  EXPECT_FALSE(compiles());
  EXPECT_TRUE(compiles(8));
  EXPECT_TRUE(compiles(7, portable_target(ir::InstructionSet::sse2)));
  EXPECT_EQ(DiskCache(folder).usage().entries, 3);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(Cache, ADamagedEntryIsAMissAndIsReplaced) {
  compiles();
  const std::string whole = read_file(only_entry());
  std::vector<std::string> damaged{"", whole.substr(0, 9), whole.substr(0, whole.size() - 1), whole + "x"};
  for (const std::size_t at : {std::size_t{0}, std::size_t{8}, std::size_t{40}, whole.size() - 99}) {
    damaged.push_back(whole);
    damaged.back()[at] ^= 1;
  }
  for (const std::string& bytes : damaged) {
    write_file(only_entry(), bytes);
    EXPECT_TRUE(compiles());
    EXPECT_FALSE(compiles());
  }
}

TEST_F(Cache, AnEntryNamesItsCpuCompilerAndVersionAndServesNoOther) {
  compiles();
  EXPECT_THAT(read_file(only_entry()),
              testing::AllOf(HasSubstr("tenweld 0."), HasSubstr("clang version"), HasSubstr("-tune-cpu")));
  const DiskCache cache(folder);
  cache.write("version 1", "old code");
  fs::rename(fs::path(folder) / (digest("version 1") + ".kernel"),
             fs::path(folder) / (digest("version 2") + ".kernel"));
  EXPECT_EQ(cache.read("version 2"), std::nullopt);
}

TEST_F(Cache, LoadsNothingThatOthersCanWrite) {
  compiles();
  for (const fs::path& path : {fs::path(folder), only_entry()}) {
    for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(path, others, fs::perm_options::add);
      EXPECT_TRUE(compiles()) << path;
      fs::permissions(path, others, fs::perm_options::remove);
      EXPECT_FALSE(compiles()) << path;
    }
  }
}

TEST_F(Cache, LoadsNothingThatAnotherUserOwns) {
  compiles();
  if (chown(folder.c_str(), geteuid() + 1, -1) != 0) GTEST_SKIP() << "only root can give a folder away";
  EXPECT_TRUE(compiles());
}

TEST_F(Cache, WorksWithoutAFolderThatItCanWrite) {
  write_file(parent.path() / "new", "a file where a folder should be");
  EXPECT_TRUE(compiles());
  EXPECT_TRUE(compiles());
}

TEST_F(Cache, AFullDiskLeavesNothingBehind) {
  EXPECT_TRUE(succeeds(start_child([&] {
    const rlimit little_room{100, 100};
    setrlimit(RLIMIT_FSIZE, &little_room);
    std::signal(SIGXFSZ, SIG_IGN);  // so the write fails part way
    return compiles() && !HasFailure();
  })));
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_F(Cache, AKilledWriterLeavesOnlyWholeEntries) {
  const DiskCache cache(folder);
  const std::string value(1 << 20, 'v');
  cache.write("key", value);
  for (int turn = 0; turn < 10; ++turn) {
    const pid_t writer = start_child([&]() -> bool {
      for (;;) cache.write("key", value);
    });
    std::this_thread::sleep_for(std::chrono::microseconds(1000 + 170 * turn));
    kill(writer, SIGKILL);
    EXPECT_FALSE(succeeds(writer));
    EXPECT_TRUE(cache.read("key") == value);
  }
  write_file(fs::path(folder) / "notes.txt", "not an entry");
  cache.clear();
  EXPECT_EQ(only_entry().filename(), "notes.txt");
  EXPECT_EQ(cache.usage().entries, 0);
}

TEST_F(Cache, TwoProcessesFillOneFolder) {
  const auto fill = [&] {
    for (int value = 0; value < 8; ++value) compiles(value);
    return !HasFailure();
  };
  for (const pid_t child : {start_child(fill), start_child(fill)}) EXPECT_TRUE(succeeds(child));
  for (int value = 0; value < 8; ++value) EXPECT_FALSE(compiles(value));
}

TEST_F(Cache, DropsTheLeastRecentlyUsedPastItsCapacity) {
  const DiskCache cache(folder, 10'000);
  const std::string value(1000, 'v');
  for (int key = 0; key < 20; ++key) {
    cache.write(std::to_string(key), value);
    // File times tick coarsely, so age every entry instead of waiting.
    for (const auto& entry : fs::directory_iterator(folder)) {
      fs::last_write_time(entry, entry.last_write_time() - std::chrono::minutes(1));
    }
    EXPECT_TRUE(cache.read("0"));
    EXPECT_LE(cache.usage().bytes, 10'000);
  }
  EXPECT_FALSE(cache.read("1"));
  EXPECT_FALSE(cache.read("10"));
  EXPECT_TRUE(cache.read("14"));
}

}  // namespace
}  // namespace tenweld::runtime
