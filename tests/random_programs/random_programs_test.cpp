#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "tests/random_programs/generator.h"
#include "tests/random_programs/memory.h"
#include "tests/random_programs/sweep.h"

namespace tenweld::proof {
namespace {

TEST(RandomPrograms, AgreeWithTheReference) {
  const Tally tally = sweep(0, 250, [](const Finding& finding) { ADD_FAILURE() << describe(finding); });
  // The comparison is worth little unless most elements have one right value.
  EXPECT_GT(tally.exact, 2 * (tally.within_range + tally.unjudged));
  EXPECT_GT(tally.index_errors, 0);
}

TEST(RandomPrograms, AreValidAndReachEveryOpAndDtype) {
  std::set<Op> ops;
  std::set<DType> dtypes;
  for (std::uint64_t seed = 0; seed < 5000; ++seed) {
    const Program program = random_program(seed);
    ASSERT_NO_THROW(verify(program.graph)) << "seed " << seed;
    for (const ir::Node& node : program.graph.nodes()) {
      ops.insert(node.op);
      dtypes.insert(node.dtype);
    }
  }
  EXPECT_EQ(ops.size(), static_cast<std::size_t>(Op::argsort) + 1);
  EXPECT_EQ(dtypes.size(), ir::dtype_count);
}

TEST(RandomPrograms, ShrinkToTheNodeAtFault) {
  const auto scans = [](const Program& program) {
    return std::ranges::any_of(program.graph.nodes(),
                               [](const ir::Node& node) { return node.op == Op::scan; });
  };
  int shrunk = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Program program = random_program(seed);
    if (!scans(program)) continue;
    const Program smallest = shrink(program, scans);
    EXPECT_NO_THROW(verify(smallest.graph));
    EXPECT_EQ(smallest.graph.nodes().size(), 2) << to_string(smallest);
    ++shrunk;
  }
  EXPECT_GT(shrunk, 5);
}

TEST(RandomPrograms, BuffersCatchStrayAccesses) {
  const GuardedBuffer buffer(100, 0xff);
  volatile std::byte* const bytes = buffer.bytes().data();
  EXPECT_DEATH(bytes[100] = std::byte{0}, "");
  EXPECT_TRUE(buffer.margins_are_intact());
  bytes[-1] = std::byte{0};
  EXPECT_FALSE(buffer.margins_are_intact());
}

}  // namespace
}  // namespace tenweld::proof
