// Expected values are NumPy's, or those of the numerics page where it departs from NumPy.
#include "tests/reference/interpreter.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <list>

#include "tests/random_programs/builder.h"

namespace tenweld::proof {
namespace {

struct Reference : testing::Test, Builder {
  NodeId given(DType dtype, const Shape& shape, const std::vector<double>& values) {
    std::vector<char>& bytes = memory.emplace_back(values.size() * size_of(dtype));
    for (std::size_t at = 0; at < values.size(); ++at) {
      const ir::Literal value = ir::Literal::from_double(dtype, values[at]);
      std::memcpy(&bytes[at * size_of(dtype)], &value.bits, size_of(dtype));
    }
    inputs.push_back(bytes.data());
    return input(dtype, shape);
  }
  NodeId floats(const std::vector<double>& values) { return given(DType::f32, {std::ssize(values)}, values); }
  NodeId integers(const std::vector<double>& values) {
    return given(DType::i32, {std::ssize(values)}, values);
  }
  NodeId matrix() { return given(DType::f32, {2, 3}, {1, 2, 3, 4, 5, 6}); }

  reference::Result run(NodeId output) {
    program.graph.outputs = {output};
    verify(program.graph);
    return reference::interpret(program.graph, {}, {}, inputs);
  }

  std::string text(NodeId output) {
    const reference::Array array = run(output).outputs.front();
    std::string result;
    for (const reference::Element& element : array.elements)
      result += (result.empty() ? "" : ", ") + to_string(element, array.dtype);
    return result;
  }

  std::list<std::vector<char>> memory;
  std::vector<const void*> inputs;
};

TEST_F(Reference, Integers) {
  const NodeId a = integers({-7, 5, -2147483648.0, 7});
  const NodeId b = integers({2, 0, -1, 32});
  EXPECT_EQ(text(apply(Op::floor_divide, {a, b})), "-4, 0, -2147483648, 0");
  EXPECT_EQ(text(apply(Op::remainder, {a, b})), "1, 0, 0, 7");
  EXPECT_EQ(text(apply(Op::shift_left, {a, b})), "-28, 5, 0, 0");
  EXPECT_EQ(text(apply(Op::shift_right, {a, b})), "-2, 5, -1, 0");
  EXPECT_EQ(text(apply(Op::add, {a, a})), "-14, 10, 0, 14");
  EXPECT_EQ(text(apply(Op::pow, {b, integers({5, 0, 3, 2})})), "32, 1, -1, 1024");
  EXPECT_EQ(text(cast(floats({NAN, 3e9, -1.5}), DType::i32)), "0, 2147483647, -1");
}

TEST_F(Reference, Floats) {
  EXPECT_EQ(text(apply(Op::maximum, {floats({NAN, 1, 2}), floats({1, NAN, 3})})), "nan, nan, 3");
  EXPECT_EQ(text(apply(Op::remainder, {floats({-7, 6, 1}), floats({2, -3, INFINITY})})), "1, -0, 1");
  EXPECT_EQ(text(apply(Op::floor_divide, {floats({-7, 1, -1}), floats({2, 0, INFINITY})})), "-4, inf, -1");
  EXPECT_EQ(text(apply(Op::round, {floats({0.5, 1.5, -2.5})})), "0, 2, -2");
  EXPECT_EQ(text(apply(Op::exp, {floats({-INFINITY, 0, 1})})), "0, 1, 2.7182806 to 2.718283");
}

TEST_F(Reference, Views) {
  const NodeId x = matrix();
  EXPECT_EQ(text(transpose(x)), "1, 4, 2, 5, 3, 6");
  EXPECT_EQ(text(permute(iota({2, 1, 3}, 2), {2, 0, 1})), "0, 0, 1, 1, 2, 2");
  EXPECT_EQ(text(slice(x, 1, 2, 2, -2)), "3, 1, 6, 4");
  EXPECT_EQ(text(window(reshape(x, {6}), 0, 2, 2, 3)), "1, 4, 3, 6");
  EXPECT_EQ(text(pad(x, 1, 1, 0, number(DType::f32, 9))), "9, 1, 2, 3, 9, 4, 5, 6");
  EXPECT_EQ(text(concat({slice(x, 1, 1, 1), x}, 1)), "2, 1, 2, 3, 5, 4, 5, 6");
  EXPECT_EQ(text(update(x, 1, 1, slice(x, 1, 0, 2))), "1, 1, 2, 4, 4, 5");
}

TEST_F(Reference, Rows) {
  const NodeId x = matrix();
  EXPECT_EQ(text(matmul(x, transpose(x))), "14, 32, 32, 77");
  EXPECT_EQ(text(reduce(Combiner::product, x, {0, 1})), "720");
  EXPECT_EQ(text(reduce(Combiner::sum, given(DType::f32, {2, 0}, {}), {1})), "0, 0");
  EXPECT_EQ(text(derive(Op::scan, {x}, {2, 3}, {0}, Combiner::sum)), "1, 2, 3, 5, 7, 9");
  const NodeId row = floats({4, NAN, -1, NAN, -1});
  EXPECT_EQ(text(reduce(Combiner::argmax, row, {0})), "1");
  EXPECT_EQ(text(reduce(Combiner::argmin, slice(row, 0, 0, 3, 2), {0})), "1");
  EXPECT_EQ(text(derive(Op::argsort, {row}, {5})), "2, 4, 0, 1, 3");
  EXPECT_EQ(text(derive(Op::sort, {row}, {5})), "-1, -1, 4, nan, nan");
}

TEST_F(Reference, Indices) {
  const NodeId x = matrix();
  const NodeId ids = integers({-1, 0, 2});
  EXPECT_EQ(text(take(x, 1, ids, true)), "3, 1, 3, 6, 4, 6");
  EXPECT_EQ(text(derive(Op::scatter, {x, x, ids}, {2, 3}, {0, ir::indexed}, Combiner::sum, 1)),
            "3, 2, 7, 9, 5, 16");
  const NodeId last_wins = derive(Op::scatter, {x, x, ids}, {2, 3}, {0, ir::indexed}, Combiner::replace, 1);
  EXPECT_EQ(text(last_wins), "2, 2, 3, 5, 5, 6");
  EXPECT_EQ(run(last_wins).index_error, reference::IndexError::forbidden);
  EXPECT_EQ(run(take(x, 1, ids)).index_error, reference::IndexError::required);
}

TEST_F(Reference, ASumThatMayRoundHasARangeAndNoMore) {
  const NodeId sum = reduce(Combiner::sum, floats({1e8, 1, -1e8}), {0});
  const reference::Element range = run(sum).outputs[0].elements[0];
  EXPECT_TRUE(range.low <= 0 && range.high >= 1);
  EXPECT_EQ(text(apply(Op::less, {sum, floats({0.5, 1000})})), "anything, true");
  const reference::Element tenths =
      run(reduce(Combiner::sum, floats({0.1, 0.2, 0.7}), {0})).outputs[0].elements[0];
  EXPECT_TRUE(tenths.permits(ir::Literal::from_double(DType::f32, 1)));
  EXPECT_FALSE(tenths.permits(ir::Literal::from_double(DType::f32, 1.000002)));
}

}  // namespace
}  // namespace tenweld::proof
