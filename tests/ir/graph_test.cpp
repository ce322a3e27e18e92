#include "ir/graph.h"

#include <gmock/gmock.h>

#include <stdexcept>

#include "ir/plan.h"

namespace tenweld::ir {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Nodes 0 to 3 are f32[4, n], f32[4, m], i32[4] and an f32 scalar.
struct GraphTest : testing::Test {
  Symbol n = make_symbol("n");
  Symbol m = make_symbol("m");
  Shape shape{4, Index(n)};

  [[nodiscard]] Graph with(const Node& last) const {
    Graph graph;
    graph.symbols = {n, m};
    graph.inputs.resize(3);
    graph.add({{.op = Op::input, .bits = 0, .shape = shape}});
    graph.add({{.op = Op::input, .bits = 1, .shape = {4, Index(m)}}});
    graph.add({{.op = Op::input, .dtype = DType::i32, .bits = 2, .shape = {4}}});
    graph.add({{.op = Op::literal, .bits = 0x3fc00000}});
    graph.outputs = {graph.add(last)};
    return graph;
  }

  void expect_refused(const Node& node, const char* rule) const {
    EXPECT_THAT([&] { verify(with(node)); }, ThrowsMessage<std::logic_error>(HasSubstr(rule)));
  }
};

TEST_F(GraphTest, EqualNodesShareAnId) {
  Graph graph = with({{.op = Op::exp, .shape = shape}, {0}});
  EXPECT_EQ(graph.add({{.op = Op::exp, .shape = shape}, {0}}), 4);
  EXPECT_EQ(graph.add({{.op = Op::log, .shape = shape}, {0}}), 5);
}

TEST_F(GraphTest, AcceptsWhatSomeSizesMakeRight) {
  EXPECT_NO_THROW(verify(with({{.op = Op::add, .shape = shape}, {0, 1}})));
  EXPECT_NO_THROW(verify(with({{.op = Op::reshape, .shape = {8}}, {0}})));
  EXPECT_NO_THROW(
      verify(with({{.op = Op::slice, .shape = {2, 9}, .attributes = {3, -2, Index(m), 1}}, {0}})));
}

TEST_F(GraphTest, RefusesWhatNoSizesMakeRight) {
  const Index size(n);
  expect_refused({{.op = Op::exp, .shape = shape}, {7}}, "operands come before");
  expect_refused({{.op = Op::add, .shape = shape}, {0}}, "number of operands");
  expect_refused({{.op = Op::add, .shape = shape}, {0, 2}}, "one dtype");
  expect_refused({{.op = Op::exp, .dtype = DType::i32, .shape = {4}}, {2}}, "takes its operands' dtype");
  expect_refused({{.op = Op::less, .shape = shape}, {0, 0}}, "gives the op's dtype");
  expect_refused({{.op = Op::exp, .shape = {4, size + 1}}, {0}}, "broadcast");
  expect_refused({{.op = Op::bitcast, .dtype = DType::i64, .shape = shape}, {0}}, "same width");
  expect_refused({{.op = Op::literal, .shape = {Index(make_symbol("stray"))}}}, "lists each symbol");
  expect_refused({{.op = Op::reshape, .shape = {4, size + 1}}, {0}}, "number of elements");
  expect_refused({{.op = Op::permute, .shape = {4, 4}, .attributes = {0, 0}}, {0}}, "each axis once");
  expect_refused({{.op = Op::slice, .shape = {3, 1}, .attributes = {0, 2, 0, 1}}, {0}}, "lies within");
  expect_refused({{.op = Op::window, .dtype = DType::i32, .shape = {3, 3}, .attributes = {0, 1, 1}}, {2}},
                 "lie within");
  expect_refused({{.op = Op::pad, .shape = shape, .attributes = {0, 1}}, {0, 3}}, "lies within");
  expect_refused({{.op = Op::concat, .shape = {7, size}, .attributes = {0}}, {0, 1}}, "joined extent");
  expect_refused({{.op = Op::reduce, .combiner = Combiner::sum, .attributes = {1, 0}}, {0}}, "ascend");
  expect_refused({{.op = Op::scan, .shape = shape, .attributes = {0}}, {0}}, "combiner");
  expect_refused({{.op = Op::gather, .shape = {4}, .attributes = {0, indexed}}, {0, 3}}, "integers");
  expect_refused({{.op = Op::argsort, .shape = shape}, {0}}, "i64 for positions");
}

TEST_F(GraphTest, RefusesADonationOfAnotherType) {
  Graph graph = with({{.op = Op::exp, .shape = shape}, {0}});
  graph.inputs[0].donated_to = 0;
  EXPECT_NO_THROW(verify(graph));
  graph.inputs[2].donated_to = 0;
  EXPECT_THROW(verify(graph), std::logic_error);
}

TEST_F(GraphTest, PrintsNamesAsText) {
  Graph graph = with({{.op = Op::reduce, .combiner = Combiner::max, .shape = {4}, .attributes = {1}}, {0}});
  graph.inputs[0].name = "\"];\n&lt;\\";
  EXPECT_EQ(to_string(graph), R"(%0: f32[4, n] = input 0 ""];\x0a&lt;\"
%1: f32[4, m] = input 1
%2: i32[4] = input 2
%3: f32[] = literal 1.5
%4: f32[4] = max %0 [1]
return %4
)");
  EXPECT_THAT(to_dot(graph), HasSubstr(R"(n0 [label="input 0 \"\"];\\x0a&amp;lt;\\\"\nf32[4, n]"];)"));
  EXPECT_THAT(to_dot(graph), HasSubstr("n0 -> n4;"));
}

TEST(Plan, SourceDefinesEachHelperOnce) {
  const Plan plan{
      .kernels = {{"a", {"int x;", "int y;"}, "void a();"}, {"b", {"int x;", "int z;"}, "void b();"}}};
  EXPECT_EQ(source(plan), "int x;\nint y;\nint z;\n\nvoid a();\n\nvoid b();\n");
  EXPECT_EQ(source(plan.kernels[1]), "int x;\nint z;\n\nvoid b();\n");
}

}  // namespace
}  // namespace tenweld::ir
