// Programs that the compiler once got wrong.
#include "tests/compiler/compiler_test.h"

namespace tenweld::proof {
namespace {

using Regression = CompilerTest;

TEST_F(Regression, AGuardOnAnIndexThatAGuardedGatherGave) {
  const Filling in_range{Filling::Kind::range, 0, 3};
  const NodeId table = pad(floats({2}), 0, 1, 0, number(DType::f32, 0));
  const NodeId same_for_all = take(table, 0, input(DType::i64, {}, in_range));
  const NodeId scaled = apply(Op::multiply, {floats({2}), same_for_all});
  const NodeId first = take(pad(scaled, 0, 1, 0, number(DType::f32, 0)), 0, input(DType::i64, {2}, in_range));
  const NodeId next = cast(apply(Op::less, {same_for_all, floats({19})}), DType::i64);
  checked({first});
  checked({take(table, 0, next)});
}

TEST_F(Regression, TheDiagonalOfAFusedReduction) {
  for (const std::int64_t rows : {19, 300}) {
    const NodeId sums = reduce(Combiner::sum, floats({rows, 7, rows}), {1});
    checked({derive(Op::gather, {sums, iota({rows}, 0)}, {rows}, {0, ir::indexed})});
  }
}

TEST_F(Regression, AWindowOverWholeRowsOfAStoredProducer) {
  for (const std::int64_t rows : {40, 3000}) {
    const NodeId stored = reduce(Combiner::sum, floats({rows, 27, 6}), {2});
    checked({reduce(Combiner::sum, window(stored, 0, 2), {1, 2})});
  }
}

TEST_F(Regression, AScatterIntoAnEmptyAxisIsAnIndexError) {
  const NodeId ids = input(DType::i64, {3}, {Filling::Kind::range, 0, 1});
  checked({derive(Op::scatter, {floats({0}), floats({3}), ids}, {0}, {ir::indexed})});
}

TEST_F(Regression, ANarrowedLastLaneIsStoredAtItsOwnWidth) {
  for (const std::int64_t size : {17, 2417}) {
    checked({apply(Op::add, {input(DType::bf16, {size}), input(DType::bf16, {size})})});
    for (const DType narrow : {DType::i8, DType::i16, DType::i32}) {
      checked({cast(input(DType::i64, {size}), narrow)});
    }
  }
}

TEST_F(Regression, ASearchReadsNoPositionsPastItsLastChunk) {
  const Index rows = symbol({21, 1, 30'000}, {1, ir::largest_extent}, 1 << 18);
  checked({reduce(Combiner::argmax, floats({rows, 2}), {0})});
  checked({reduce(Combiner::argmin, floats({rows}), {0})});
}

TEST_F(Regression, PaddingSurvivesANarrowingCast) {
  const NodeId sum = apply(Op::add, {input(DType::u64, {2}), input(DType::u64, {})});
  checked({cast(pad(sum, 0, 0, 2, number(DType::u64, 0)), DType::i8)});
}

}  // namespace
}  // namespace tenweld::proof
