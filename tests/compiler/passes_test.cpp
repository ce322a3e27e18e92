// What each pass removes. Results are checked with the pass and without it.
#include "tests/compiler/compiler_test.h"

namespace tenweld::proof {
namespace {

using Passes = CompilerTest;

TEST_F(Passes, SimplifyDropsWhatChangesNothing) {
  const NodeId x = floats({64, 64});
  const NodeId one = apply(Op::subtract, {number(DType::f32, 3), number(DType::f32, 2)});
  const NodeId same = apply(Op::multiply, {x, one});
  const NodeId result = apply(Op::add, {derive(Op::sort, {x}, {64, 64}), derive(Op::sort, {same}, {64, 64})});
  EXPECT_LT(checked({result}).kernels, checked({result}, {"simplify"}).kernels);
}

TEST_F(Passes, SimplifyKeepsWhatOnlyFastMathWouldDrop) {
  const NodeId x = input(DType::f32, {3000}, {Filling::Kind::special});
  const NodeId zero = number(DType::f32, 0);
  checked({apply(Op::add, {x, zero}), apply(Op::multiply, {x, zero}), apply(Op::subtract, {x, x}),
           apply(Op::equal, {x, x}), apply(Op::divide, {x, number(DType::f32, 3)}),
           cast(cast(x, DType::f16), DType::f32)});
}

TEST_F(Passes, IndexComponentFusionTurnsAOneHotSumIntoALoad) {
  const NodeId table = floats({100, 64});
  const NodeId ids = input(DType::i64, {32, 1, 1}, {Filling::Kind::range, -20, 120});
  const NodeId chosen =
      apply(Op::select, {apply(Op::equal, {iota({100, 1}, 0), ids}), table, number(DType::f32, 0)});
  const NodeId rows = reduce(Combiner::sum, chosen, {1});
  EXPECT_EQ(checked({rows}).loads_from_input[0], 32 * 64);
  EXPECT_GE(checked({rows}, {"index_component_fusion"}).loads_from_input[0], 100 * 64);
}

TEST_F(Passes, IndexComponentFusionGivesAnIndexNoArray) {
  const NodeId result =
      apply(Op::add, {transpose(reshape(iota({4096}, 0), {64, 64})), input(DType::i64, {64, 64})});
  EXPECT_EQ(checked({result}, {"multi_expr"}).other_stores, 0);
  EXPECT_GE(checked({result}, {"multi_expr", "index_component_fusion"}).other_stores, 4096);
}

TEST_F(Passes, MultiExprInlinesAPointwiseProducer) {
  const NodeId negated = apply(Op::negate, {floats({4097})});
  const NodeId result = apply(Op::add, {slice(negated, 0, 0, 4096), slice(negated, 0, 1, 4096)});
  EXPECT_EQ(checked({result}).other_stores, 0);
  EXPECT_GE(checked({result}, {"multi_expr"}).other_stores, 4096);
}

TEST_F(Passes, MultiExprDoesNotRepeatCostlyWork) {
  const NodeId costly = apply(Op::tanh, {floats({256})});
  PlanShape shape = checked({apply(Op::add, {costly, floats({300, 256})})});
  EXPECT_LE(shape.lanes_computed[Op::tanh], 256 * 300 / 8);
}

TEST_F(Passes, MultiExprKeepsCostlyWorkOutOfASerialScan) {
  const NodeId costly = apply(Op::tanh, {floats({50'000})});
  EXPECT_EQ(checked({derive(Op::scan, {costly}, {50'000}, {0}, Combiner::max)}).kernels, 2);
}

TEST_F(Passes, PostMultiExprMergesAReductionWithItsBroadcast) {
  const NodeId result = softmax(floats({256, 100}), 1);
  EXPECT_EQ(checked({result}).kernels, 1);
  EXPECT_GE(checked({result}, {"post_multi_expr"}).kernels, 3);
}

TEST_F(Passes, ScalarizeKeepsTemporariesOutOfMemory) {
  const NodeId result = softmax(floats({256, 100}), 1);
  EXPECT_EQ(checked({result}).temporaries, 0);
  EXPECT_GE(checked({result}, {"scalarize"}).temporaries, 2);
}

TEST_F(Passes, DeadStoreRemovesWhatNobodyReads) {
  const NodeId kept = floats({64, 64});
  const NodeId sliced_away = derive(Op::scan, {floats({64, 64})}, {64, 64}, {1}, Combiner::sum);
  const NodeId result = apply(Op::negate, {slice(concat({kept, sliced_away}, 0), 0, 0, 64)});
  EXPECT_EQ(checked({result}).arrays, 2);
  EXPECT_GE(checked({result}, {"dead_store"}).loads_from_input[1], 64 * 64);
}

TEST_F(Passes, LayoutPacksAConstantOnce) {
  const NodeId rows = floats({48, 96});
  const NodeId result = matmul(rows, transpose(constant(DType::f32, {128, 96})));
  EXPECT_EQ(checked({result}).loads_from_input[1], 0);
  EXPECT_GE(checked({result}, {"layout"}).loads_from_input[1], 128 * 96);
}

TEST_F(Passes, ScheduleReusesLoadsAcrossARegisterTile) {
  const NodeId a = floats({48, 64});
  const NodeId result = matmul(a, floats({64, 128}));
  EXPECT_LT(50 * checked({result}).iterations, checked({result}, {"schedule"}).iterations);
}

TEST_F(Passes, PlanMemoryReusesTheArena) {
  NodeId x = floats({64, 64});
  for (int round = 0; round < 6; ++round) x = transpose(derive(Op::sort, {x}, {64, 64}));
  EXPECT_LE(checked({x}).arena_bytes, 2 * 64 * 64 * 4);
  EXPECT_GE(checked({x}, {"plan_memory"}).arena_bytes, 5 * 64 * 64 * 4);
}

TEST_F(Passes, PlanMemoryWritesOneRowOfAVariableInPlace) {
  const Index position = symbol({7, 0, 499});
  const NodeId old = floats({500, 64});
  const NodeId cache = update(old, 0, position, floats({1, 64}));
  program.graph.inputs[0].donated_to = 0;
  PlanShape shape = checked({cache});
  EXPECT_EQ(shape.stores_to_output[0] + shape.other_stores, 64);
  EXPECT_GE(checked({cache}, {"plan_memory"}).stores_to_output[0], 500 * 64);
}

TEST_F(Passes, OneReductionCarriesTwoAccumulators) {
  const NodeId x = floats({256, 512});
  PlanShape shape =
      checked({reduce(Combiner::sum, x, {1}), reduce(Combiner::sum, apply(Op::multiply, {x, x}), {1})});
  EXPECT_EQ(shape.kernels, 1);
  EXPECT_EQ(shape.loads_from_input[0], 256 * 512);
}

TEST_F(Passes, ReductionsNest) {
  const NodeId weights = cast(input(DType::u8, {256, 8, 32}), DType::i32);
  const NodeId products = apply(Op::multiply, {weights, cast(input(DType::i8, {8, 32}), DType::i32)});
  const NodeId blocks = cast(reduce(Combiner::sum, products, {2}), DType::f32);
  const PlanShape shape =
      checked({reduce(Combiner::sum, apply(Op::multiply, {blocks, floats({256, 8})}), {1})});
  EXPECT_EQ(shape.kernels, 1);
  EXPECT_EQ(shape.temporaries, 0);
}

}  // namespace
}  // namespace tenweld::proof
