#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/index.h"
#include "ir/literal.h"
#include "ir/op.h"

namespace tenweld::ir {

using NodeId = std::int32_t;

// What a node computes, apart from its operands.
//
//   op           operands               attributes
//   input        -                      a stride per axis, in elements; none if row-major. `bits`: its slot
//                                       An axis that may be empty at a call must not have the stride 0
//   parameter    -                      - (rank 0, passed by value at each call; `bits`: its slot)
//   literal      -                      - (`bits` fills the whole shape)
//   size         -                      the value (rank 0, i64)
//   iota         -                      the axis whose index is the value (i64)
//   elementwise  arity many             - (operands broadcast: axes align at the end, a constant 1 stretches)
//   reshape      x                      -
//   permute      x                      per result axis, the axis of x
//   broadcast    x                      -
//   slice        x                      per axis: start, step (a constant, not 0); the shape gives lengths
//   window       x                      axis, step, dilation. Adds a last axis w: x[i * step + w * dilation]
//   pad          x, rank-0 fill         per axis, the count before x
//   concat       one or more            axis
//   reduce       x                      the dropped axes, ascending. argmax and argmin take one, and give i64
//   scan         x                      axis (inclusive; sum, product, max or min)
//   gather       x, indices...          per axis of x: the result axis that walks it, or `indexed` to take it
//                                       from the next operand. Indices are integers, broadcast to the result
//   scatter      x, values, indices...  as gather, with `values` as the result. The last duplicate wins
//   update       x, values              as slice, with `values` as the result
//   sort         x                      - (last axis, ascending, stable, NaN last; argsort gives i64)
//
// Gather and scatter check their indices when they run; `bits` is 1 if negative ones count from the end.
// Everything else is in range by construction: whoever builds a graph checks what depends on symbols.
struct Operation {
  Op op = Op::literal;
  DType dtype = DType::f32;
  Combiner combiner = Combiner::replace;
  std::uint64_t bits = 0;
  Shape shape;
  std::vector<Index> attributes;

  bool operator==(const Operation&) const = default;
};

inline constexpr std::int64_t indexed = -1;
inline constexpr int max_rank = 16;

struct Node : Operation {
  std::vector<NodeId> operands;

  bool operator==(const Node&) const = default;
};

struct Input {
  std::string name;       // any text
  bool constant = false;  // the same bytes at every call, so it may be folded and packed once
  // The output that may take over this input's memory, as a Variable's next value does; -1 for none.
  // The input is row-major, has that output's shape and dtype, and overlaps no other input.
  int donated_to = -1;
};

// A pure DAG. Operands come before their users, so a loop over the nodes is a topological walk.
class Graph {
 public:
  // Equal nodes get one id.
  NodeId add(Node node);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const Node& operator[](NodeId id) const { return nodes_[id]; }

  std::vector<Input> inputs;
  std::vector<Symbol> symbols;  // all in shapes and attributes, in the order that a call passes them
  std::vector<NodeId> outputs;  // each is written row-major to its own buffer

 private:
  std::vector<Node> nodes_;
  std::unordered_multimap<std::uint64_t, NodeId> by_hash_;
};

// Throws std::logic_error at the first node whose operands, dtype or shape break its rule.
void verify(const Graph& graph);

// A node's op, or for a reduction its combiner.
std::string label(const Operation& operation);
std::string to_string(const Graph& graph);
std::string to_dot(const Graph& graph);

}  // namespace tenweld::ir
