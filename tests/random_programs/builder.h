// Writes graphs without the public API, so that every primitive is reached in every form.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/random_programs/program.h"

namespace tenweld::proof {

using ir::Combiner;
using ir::DType;
using ir::Index;
using ir::NodeId;
using ir::Op;
using ir::Shape;
using Axes = std::vector<std::int64_t>;

Shape joined(Shape front, const Shape& back);

class Builder {
 public:
  Program program;

  // By value, since adding a node moves the others.
  [[nodiscard]] Shape shape(NodeId x) const { return program.graph[x].shape; }
  [[nodiscard]] DType dtype(NodeId x) const { return program.graph[x].dtype; }
  [[nodiscard]] std::int64_t rank(NodeId x) const { return std::ssize(program.graph[x].shape); }
  [[nodiscard]] std::vector<std::int64_t> values(const Index& index) const;  // at each call

  // Takes a value for each call. The first symbol may set the number of calls.
  Index symbol(const std::vector<std::int64_t>& values, ir::Interval interval = {0, ir::largest_extent},
               std::int64_t hint = ir::default_hint);
  NodeId input(DType dtype, const Shape& shape, const Filling& filling = {}, const Shape& strides = {});
  NodeId constant(DType dtype, const Shape& shape);
  NodeId parameter(const ir::Literal& value);
  NodeId literal(const ir::Literal& value, const Shape& shape = {});
  NodeId number(DType dtype, double value) { return literal(ir::Literal::from_double(dtype, value)); }
  NodeId size(const Index& value);
  NodeId iota(const Shape& shape, std::int64_t axis);

  NodeId apply(Op op, const std::vector<NodeId>& operands);
  NodeId cast(NodeId x, DType dtype, Op op = Op::cast);
  // Any op that keeps its first operand's dtype, or gives positions.
  NodeId derive(Op op, const std::vector<NodeId>& operands, const Shape& shape, const Shape& attributes = {},
                Combiner combiner = Combiner::replace, std::uint64_t bits = 0);

  NodeId reshape(NodeId x, const Shape& shape) { return derive(Op::reshape, {x}, shape); }
  NodeId insert_axis(NodeId x, std::int64_t axis);
  NodeId permute(NodeId x, const Axes& axes);
  NodeId transpose(NodeId x);  // the last two axes
  NodeId slice(NodeId x, std::int64_t axis, const Index& start, const Index& length, std::int64_t step = 1);
  NodeId update(NodeId x, std::int64_t axis, const Index& start, NodeId values, std::int64_t step = 1);
  NodeId window(NodeId x, std::int64_t axis, const Index& width, std::int64_t step = 1,
                std::int64_t dilation = 1);
  NodeId pad(NodeId x, std::int64_t axis, const Index& before, const Index& after, NodeId fill);
  NodeId concat(const std::vector<NodeId>& parts, std::int64_t axis);
  NodeId reduce(Combiner combiner, NodeId x, const Axes& axes);
  NodeId reduce_keeping(Combiner combiner, NodeId x, std::int64_t axis);
  NodeId take(NodeId x, std::int64_t axis, NodeId indices, bool wraps = false);
  NodeId matmul(NodeId a, NodeId b);
  NodeId softmax(NodeId x, std::int64_t axis);
};

}  // namespace tenweld::proof
