// What the runtime takes from its surroundings: variables, the CPU, cgroups, memory and threads.
#include <atomic>
#include <cstring>
#include <latch>
#include <map>
#include <random>
#include <thread>

#include "runtime/buffer.h"
#include "runtime/cpu.h"
#include "runtime/environment.h"
#include "runtime/heap.h"
#include "runtime/resources.h"
#include "tests/runtime/support.h"
#include "tests/temporary_folder.h"

namespace tenweld::runtime {
namespace {

using namespace std::chrono_literals;

Environment parse(const std::map<std::string, std::string>& variables) {
  return parse_environment([&](const char* name) {
    const auto entry = variables.find(name);
    return entry == variables.end() ? nullptr : entry->second.c_str();
  });
}

TEST(Environment, ReadsEachVariable) {
  const Environment read = parse({{"TENWELD_DEBUG", "2"},
                                  {"TENWELD_THREADS", "5"},
                                  {"TENWELD_PARALLEL_MIN", "0"},
                                  {"TENWELD_PARALLEL_ELEMENTWISE", "0"},
                                  {"TENWELD_DISABLE", "simplify, layout ,"},
                                  {"TENWELD_TARGET", "x86-64"},
                                  {"TENWELD_CACHE_DIR", "/c"}});
  EXPECT_EQ(read.settings.debug, 2);
  EXPECT_EQ(read.threads, 5);
  EXPECT_EQ(read.settings.parallel_min, 0);
  EXPECT_FALSE(read.settings.parallel_elementwise);
  EXPECT_THAT(read.disabled_passes, testing::ElementsAre("simplify", "layout"));
  EXPECT_EQ(read.settings.target.vector_bytes, 16);
  EXPECT_EQ(read.settings.cache_dir, "/c");
}

TEST(Environment, HasDefaults) {
  EXPECT_EQ(parse({}).settings.parallel_min, 16384);
  EXPECT_EQ(parse({}).settings.target, native_target());
  EXPECT_EQ(parse({{"HOME", "/h"}}).settings.cache_dir, "/h/.cache/tenweld");
  EXPECT_EQ(parse({{"HOME", "/h"}, {"XDG_CACHE_HOME", "/x"}}).settings.cache_dir, "/x/tenweld");
  EXPECT_EQ(parse({{"HOME", "/h"}, {"XDG_CACHE_HOME", "x"}}).settings.cache_dir, "/h/.cache/tenweld");
  EXPECT_EQ(parse({{"HOME", "/h"}, {"TENWELD_CACHE_DIR", ""}}).settings.cache_dir, "");
}

TEST(Environment, OpenMpOnlyLowersTheDefaultThreadCount) {
  const auto threads_with = [](const char* value) {
    return default_thread_count(parse({{"OMP_NUM_THREADS", value}}), 8);
  };
  EXPECT_EQ(threads_with("1"), 1);
  EXPECT_EQ(threads_with("4,2"), 4);
  for (const char* value : {"64", "", "0", "-1", "many"}) EXPECT_EQ(threads_with(value), 8) << value;
  EXPECT_EQ(default_thread_count(parse({{"OMP_NUM_THREADS", "1"}, {"TENWELD_THREADS", "16"}}), 8), 16);
}

TEST(Environment, ABadValueNamesItsVariable) {
  for (const char* name : {"TENWELD_DEBUG", "TENWELD_THREADS", "TENWELD_PARALLEL_MIN",
                           "TENWELD_PARALLEL_ELEMENTWISE", "TENWELD_TARGET"}) {
    for (const char* value : {"-1", "1x", "1.0", "99999999999999999999"}) {
      EXPECT_THAT(([&] { parse({{name, value}}); }), FailsWith(name)) << value;
    }
  }
}

TEST(Cpu, RefusesATargetThatItCannotRun) {
  const ir::Target& cpu = portable_target(ir::InstructionSet::avx2);
  EXPECT_EQ(find_target("x86-64-v3", cpu).vector_bytes, 32);
  EXPECT_THAT([&] { find_target("x86-64-v4", cpu); }, FailsWith("can't run the target \"x86-64-v4\""));
}

TEST(Resources, TheTightestCgroupLimitBinds) {
  const TemporaryFolder root;
  write_file(root.path() / "proc/self/cgroup", "0::/a/b\n");
  write_file(root.path() / "sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  write_file(root.path() / "sys/fs/cgroup/a/b/memory.max", "max\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), std::nullopt);
  EXPECT_EQ(cgroup_memory_limit(root.path()), std::nullopt);
  write_file(root.path() / "sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  write_file(root.path() / "sys/fs/cgroup/cpu.max", "800000 100000\n");
  write_file(root.path() / "sys/fs/cgroup/memory.max", "4096\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 2.5);
  EXPECT_EQ(cgroup_memory_limit(root.path()), 4096);
}

TEST(Resources, ReadsVersionOneCgroups) {
  const TemporaryFolder root;
  write_file(root.path() / "proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1\n");
  write_file(root.path() / "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  write_file(root.path() / "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 0.5);
}

TEST(Resources, CountsPhysicalCoresWithinTheQuota) {
  const TemporaryFolder root;
  const std::vector<std::string> siblings{"0,3", "1,4", "2,5", "0,3", "1,4", "2,5"};
  for (std::size_t cpu = 0; cpu < siblings.size(); ++cpu) {
    write_file(
        root.path() / ("sys/devices/system/cpu/cpu" + std::to_string(cpu)) / "topology/thread_siblings_list",
        siblings[cpu]);
  }
  const std::vector all{0, 1, 2, 3, 4, 5};
  EXPECT_EQ(usable_cores(all, root.path()), 3);
  EXPECT_EQ(usable_cores(std::vector{1, 4}, root.path()), 1);
  write_file(root.path() / "proc/self/cgroup", "0::/\n");
  write_file(root.path() / "sys/fs/cgroup/cpu.max", "250000 100000\n");
  EXPECT_EQ(usable_cores(all, root.path()), 2);
  write_file(root.path() / "sys/fs/cgroup/cpu.max", "10000 100000\n");
  EXPECT_EQ(usable_cores(all, root.path()), 1);
}

std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

TEST(Buffer, IsAlignedAndRefusesWhatCannotFit) {
  for (const std::int64_t bytes : {0, 1, 100, 16383, 16384, 5 << 20}) {
    const Buffer buffer = Buffer::allocate(bytes);
    EXPECT_EQ(number(buffer.data()) % 64, 0);
    std::memset(buffer.data(), 1, buffer.size());
  }
  EXPECT_THAT([] { Buffer::allocate(std::int64_t{1} << 50); }, FailsWith("1125899906842624 bytes"));
  EXPECT_THAT([] { Buffer::allocate(INT64_MAX); }, FailsWith("9223372036854775807 bytes"));
}

TEST(Buffer, IdentityFollowsTheBytes) {
  const Buffer buffer = Buffer::allocate(8);
  const std::uint64_t identity = buffer.identity();
  EXPECT_FALSE(Buffer(buffer).claim_for_writing());
  EXPECT_EQ(buffer.identity(), identity);
  EXPECT_TRUE(buffer.claim_for_writing());
  EXPECT_NE(buffer.identity(), identity);

  const auto owner = std::make_shared<int>();
  Buffer borrowed = Buffer::wrap(owner.get(), 4, Buffer::Kind::borrowed, owner);
  EXPECT_NE(borrowed.identity(), borrowed.identity());
  EXPECT_FALSE(borrowed.claim_for_writing());
  borrowed = {};
  EXPECT_EQ(owner.use_count(), 1);
}

TEST(Heap, StaggersEqualBlocksAndReusesThem) {
  Heap heap(1 << 30, 1 << 30);
  std::vector<std::byte*> blocks(4);
  for (std::byte*& block : blocks) block = heap.allocate(40 << 20);
  for (std::size_t a = 0; a < blocks.size(); ++a) {
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      EXPECT_EQ((number(blocks[a]) - number(blocks[b])) % 4096 >= 512, a != b);
    }
  }
  heap.release(blocks[1], 40 << 20);
  EXPECT_EQ(heap.allocate(40 << 20), blocks[1]);
  for (std::byte* block : blocks) heap.release(block, 40 << 20);
}

TEST(Heap, BlocksNeverOverlapAndTheCacheStaysCapped) {
  constexpr std::int64_t capacity = 4 << 20;
  Heap heap(1 << 30, capacity);
  std::mt19937 random(1);
  std::map<std::byte*, std::int64_t> live;
  const auto release = [&](auto block) {
    const auto [start, bytes] = *block;
    EXPECT_TRUE(start[0] == std::byte(bytes) && start[bytes - 1] == std::byte(bytes));
    heap.release(start, bytes);
    live.erase(block);
    EXPECT_LE(heap.usage().cached, capacity);
  };
  for (int turn = 0; turn < 2000; ++turn) {
    if (live.size() > random() % 60) release(std::next(live.begin(), random() % live.size()));
    const auto bytes = static_cast<std::int64_t>(1 + random() % (16384 << random() % 8));
    std::byte* const start = heap.allocate(bytes);
    const auto next = live.lower_bound(start);
    ASSERT_TRUE(next == live.end() || start + bytes <= next->first);
    ASSERT_TRUE(next == live.begin() || std::prev(next)->first + std::prev(next)->second <= start);
    start[0] = start[bytes - 1] = std::byte(bytes);
    live.emplace(start, bytes);
  }
  while (!live.empty()) release(live.begin());
  heap.trim();
  EXPECT_EQ(heap.usage().live, 0);
  EXPECT_LT(heap.usage().cached, 4096);
}

TEST(Partition, DealsEvenContiguousShares) {
  for (const int threads : {1, 2, 8, 16, 64}) {
    for (const std::int64_t tasks : {0, 1, 7, 64, 1000, 1'000'003}) {
      const Partition partition = Partition::of(tasks, tasks * 100'000, 16384, threads);
      EXPECT_EQ(partition.threads, std::clamp<std::int64_t>(tasks, 1, threads));
      std::int64_t next = 0;
      for (int thread = 0; thread < partition.threads; ++thread) {
        const Range share = partition.range(thread, 0, partition.grains);
        EXPECT_EQ(share.begin, std::exchange(next, share.end));
        EXPECT_LE(share.end - share.begin, (tasks + partition.threads - 1) / partition.threads);
      }
      EXPECT_EQ(next, tasks);
    }
  }
}

TEST(Partition, UsesNoMoreThreadsThanTheWorkPaysFor) {
  EXPECT_EQ(Partition::of(1000, 16383, 16384, 64).threads, 1);
  EXPECT_EQ(Partition::of(1000, 16384, 16384, 64).threads, 2);
  EXPECT_EQ(Partition::of(1000, 65536, 16384, 64).threads, 8);
}

TEST(Pool, RunsEachTaskOnceAtAnyThreadCount) {
  std::mt19937 random(2);
  for (int turn = 0; turn < 1000; ++turn) {
    const ThreadCount count(static_cast<int>(1 + random() % 9));
    std::vector<int> visits(random() % 700);
    parallel_for(std::ssize(visits), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) ++visits[task];
    });
    ASSERT_THAT(visits, testing::Each(1));
  }
}

// Returns only if that many threads are in the job at once.
void meet(int threads) {
  const ThreadCount count(threads);
  std::latch everyone(threads);
  parallel_for(threads, [&](std::int64_t /*begin*/, std::int64_t /*end*/) { everyone.arrive_and_wait(); });
}

TEST(Pool, IdleWorkersUseNoCpuAndWakeAgain) {
  meet(4);
  std::this_thread::sleep_for(200ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(100ms);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 100);
  meet(4);
}

TEST(Fork, AChildGetsWorkersOfItsOwn) {
  meet(3);
  EXPECT_TRUE(succeeds(start_child([] {
    meet(3);
    return true;
  })));
}

TEST(Pool, ANestedLoopRunsOnItsCaller) {
  const ThreadCount count(3);
  std::atomic<std::int64_t> on_caller = 0;
  parallel_for(3, [&](std::int64_t /*begin*/, std::int64_t /*end*/) {
    const std::thread::id caller = std::this_thread::get_id();
    parallel_for(100, [&](std::int64_t begin, std::int64_t end) {
      if (std::this_thread::get_id() == caller) on_caller += end - begin;
    });
  });
  EXPECT_EQ(on_caller, 300);
}

TEST(Pool, RethrowsTheLowestRangesException) {
  const ThreadCount count(4);
  const auto fail = [](std::int64_t begin, std::int64_t /*end*/) {
    throw Error("from " + std::to_string(begin));
  };
  for (int turn = 0; turn < 50; ++turn) EXPECT_THAT([&] { parallel_for(100, fail); }, FailsWith("from 0"));
  EXPECT_THAT([] { set_thread_count(-1); }, FailsWith("got -1"));
}

}  // namespace
}  // namespace tenweld::runtime
