// What a Tensor points to: a primitive op that waits on its operands, until evaluation gives it storage.
#pragma once

#include <atomic>

#include "api/core/check.h"
#include "api/core/storage.h"
#include "ir/op.h"

namespace tenweld::detail {

using ir::Combiner;
using ir::Op;

// As ir::Operation, which says what each op's attributes are. A parameter's `bits` are its value.
struct Primitive {
  Op op = Op::input;
  DType dtype = f32;
  Shape shape;
  std::vector<Dim> attributes;
  Combiner combiner = Combiner::replace;
  std::uint64_t bits = 0;
};

struct Node : Primitive {
  explicit Node(Primitive&& primitive) : Primitive(std::move(primitive)) {}
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  [[nodiscard]] bool is_evaluated() const { return evaluated.load(std::memory_order_acquire); }
  // Ask under the GraphLock.
  [[nodiscard]] bool is_alias() const {
    return op == Op::reshape && !operands.empty() && shape == operands.front().shape();
  }
  // False for what is cheaper to compute again than to keep: a leaf, a view, or a mere expansion of smaller
  // tensors, such as the products inside a matmul.
  [[nodiscard]] bool worth_storing() const { return expansion_depth == 0; }

  // These are fixed before the node is shared.
  bool traced = false;
  bool made_in_trace = false;
  bool may_fail = false;        // its evaluation checks indices
  bool reads_borrowed = false;  // so it matters when it is evaluated
  bool is_update = false;       // or an alias of one
  bool plain = false;           // a scalar that takes the dtype of what it meets
  std::uint8_t expansion_depth = 1;
  std::uint32_t recent_ops = 0;   // a hash of the last few ops that led here
  std::int64_t source_bytes = 0;  // of the largest tensor that it is an elementwise function of
  // A plain float is f32 until it meets another dtype. Its f64 value is a literal's `exact_bits`, or `exact`.
  std::uint64_t exact_bits = 0;
  Tensor exact;
  int weight = 1;  // how many ops it counts as
  // Upper bounds on what its pending graph holds.
  int pending_ops = 0;
  std::int64_t pending_bytes = 0;

  // These belong to the GraphLock.
  std::vector<Tensor> operands;
  bool computed_before = false;
  std::uint64_t walk = 0;
  int position = 0;  // in that walk

  // `storage` is fixed once `evaluated` is set.
  std::atomic<bool> evaluated = false;
  Storage storage;
};

[[noreturn]] void refuse_missing_value();

inline Node& node_of(const Tensor& x) {
  Node* const node = Access::node(x).get();
  if (node == nullptr) refuse_missing_value();
  return *node;
}

// The caller has checked the op's rule.
Tensor make_node(OpName op, Primitive&& primitive, std::vector<Tensor> operands = {});
Tensor make_evaluated(DType dtype, Shape shape, Storage storage);
// An input or a parameter that gets its value at each call.
Tensor make_placeholder(Op op, DType dtype, Shape shape);
Tensor make_literal(ir::Literal value, Shape shape = {});
// A new node with the same values.
Tensor alias(const Tensor& x);
// Marks a fresh result as worth storing, whatever its last op is.
Tensor costly(Tensor fresh);

// A plain scalar with the value of a Tensor that has no axes.
Tensor make_plain(const Tensor& value);
// The value of a plain number, as given.
std::optional<ir::Literal> plain_value(const Tensor& x);
// The value of a plain integer or a Dim.
std::optional<Dim> plain_dim(const Tensor& x);

// In the default float mode, whatever the caller's is.
ir::Literal convert(ir::Literal value, DType to);
// True if a bool or an integer is in the range of a dtype that is no float.
bool holds(DType dtype, ir::Literal integer);
ir::Literal read_element(const void* element, DType dtype);

}  // namespace tenweld::detail
