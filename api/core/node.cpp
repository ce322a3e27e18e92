#include "api/core/node.h"

#include <algorithm>
#include <cstring>

#include "api/core/evaluate.h"
#include "api/core/trace.h"
#include "api/grad/tape.h"
#include "runtime/float_mode.h"

namespace tenweld::detail {
namespace {

// So long a chain of expansions is worth storing after all.
constexpr int longest_expansion = 32;

// On small tensors, compiling a long graph costs far more than fusing it saves, and most of that cost is in
// the ops that are not pointwise.
constexpr std::int64_t small_bytes = 1 << 20;
constexpr int small_kernel_weight = 128;

Tensor new_tensor(Primitive&& primitive) {
  Tensor tensor;
  Access::node(tensor) = std::make_shared<Node>(std::move(primitive));
  return tensor;
}

// The constant axes' share, which check_shape has bounded.
std::int64_t bytes_of(const Node& node) {
  std::int64_t bytes = ir::size_of(to_ir(node.dtype));
  for (const Dim& extent : node.shape) bytes *= extent.is_constant() ? extent.value() : 1;
  return bytes;
}

void inherit(Node& node, const Node& operand) {
  node.traced |= operand.traced;
  node.recent_ops += operand.recent_ops << 8;
  if (operand.is_evaluated()) {
    node.reads_borrowed |= operand.storage.is_borrowed();
    node.pending_bytes += operand.storage.buffer.size();
    node.source_bytes =
        std::max(node.source_bytes, std::min(bytes_of(operand), operand.storage.buffer.size()));
  } else {
    node.may_fail |= operand.may_fail;
    node.reads_borrowed |= operand.reads_borrowed;
    node.pending_ops += operand.pending_ops;
    node.pending_bytes += operand.pending_bytes;
    node.source_bytes = std::max(node.source_bytes, operand.source_bytes);
    node.expansion_depth = std::max(node.expansion_depth, operand.expansion_depth);
  }
  node.pending_ops = std::min(node.pending_ops, 2 * max_pending_ops);
  node.pending_bytes = std::min(node.pending_bytes, ir::largest_extent);
}

void judge_storing(Node& node) {
  const std::int64_t bytes = bytes_of(node);
  if (ir::is_view(node.op)) return;
  if (ir::is_elementwise(node.op) && bytes > node.source_bytes && ++node.expansion_depth < longest_expansion)
    return;
  if (!node.operands.empty()) node.expansion_depth = 0;
  if (node.op >= Op::concat && std::max(bytes, node.source_bytes) <= small_bytes)
    node.weight = small_kernel_weight;
  node.source_bytes = bytes;
}

}  // namespace

// Frees a chain of any length without recursion.
Node::~Node() {
  thread_local std::vector<Tensor>* dying = nullptr;
  if (operands.empty()) return;
  if (dying != nullptr) {
    std::ranges::move(operands, std::back_inserter(*dying));
    return;
  }
  dying = &operands;
  while (!operands.empty()) {
    const Tensor last = std::move(operands.back());
    operands.pop_back();
  }
  dying = nullptr;
}

void refuse_missing_value() {
  throw TypeError("this Tensor has no value: it is default-made, or was moved from");
}

Tensor make_node(OpName op, Primitive&& primitive, std::vector<Tensor> operands) {
  check_shape(op, primitive.shape);
  Tensor tensor = new_tensor(std::move(primitive));
  Node& node = node_of(tensor);
  node.operands = std::move(operands);
  node.traced = !std::ranges::all_of(node.shape, &Dim::is_constant) ||
                !std::ranges::all_of(node.attributes, &Dim::is_constant);
  node.made_in_trace = Trace::current() != nullptr;
  node.may_fail = node.op == Op::gather || node.op == Op::scatter;
  node.is_update = node.op == Op::update || node.op == Op::scatter ||
                   (node.is_alias() && node_of(node.operands.front()).is_update);
  node.recent_ops = static_cast<std::uint32_t>(node.op);

  for (const Tensor& operand : node.operands) inherit(node, node_of(operand));
  judge_storing(node);
  node.pending_ops += node.weight;
  Tape::record(tensor);
  if (!node.traced && !node.made_in_trace) limit_pending(tensor);
  return tensor;
}

Tensor make_evaluated(DType dtype, Shape shape, Storage storage) {
  Tensor tensor = new_tensor({Op::input, dtype, std::move(shape)});
  Node& node = node_of(tensor);
  node.storage = std::move(storage);
  node.evaluated.store(true, std::memory_order_release);
  return tensor;
}

Tensor make_placeholder(Op op, DType dtype, Shape shape) {
  Tensor tensor = make_node("compile", {op, dtype, std::move(shape)});
  node_of(tensor).traced = true;
  return tensor;
}

Tensor make_literal(ir::Literal value, Shape shape) {
  return make_node(
      "full",
      {.op = Op::literal, .dtype = from_ir(value.dtype), .shape = std::move(shape), .bits = value.bits});
}

Tensor alias(const Tensor& x) { return make_node("reshape", {Op::reshape, x.dtype(), x.shape()}, {x}); }

Tensor costly(Tensor fresh) {
  Node& node = node_of(fresh);
  node.expansion_depth = 0;
  node.source_bytes = bytes_of(node);
  return fresh;
}

Tensor make_plain(const Tensor& value) {
  const bool is_real = is_float(value.dtype());
  Tensor plain = is_real ? make_node("astype", {Op::cast, f32}, {value}) : alias(value);
  node_of(plain).plain = true;
  if (is_real) node_of(plain).exact = value;
  return plain;
}

std::optional<ir::Literal> plain_value(const Tensor& x) {
  const Node& node = node_of(x);
  if (!node.plain || node.op != Op::literal) return std::nullopt;
  return ir::Literal{to_ir(node.dtype == f32 ? f64 : node.dtype), node.exact_bits};
}

std::optional<Dim> plain_dim(const Tensor& x) {
  const Node& node = node_of(x);
  if (!node.plain || node.dtype != i64) return std::nullopt;
  if (node.op == Op::literal) return static_cast<std::int64_t>(node.bits);
  return node.op == Op::size ? std::optional(node.attributes.front()) : std::nullopt;
}

ir::Literal convert(ir::Literal value, DType to) {
  const runtime::DefaultFloatMode mode;
  return value.cast(to_ir(to));
}

bool holds(DType dtype, ir::Literal integer) {
  const ir::Literal narrowed = integer.cast(to_ir(dtype));
  return narrowed.cast(integer.dtype) == integer && (narrowed.as_double() < 0) == (integer.as_double() < 0);
}

ir::Literal read_element(const void* element, DType dtype) {
  ir::Literal value{to_ir(dtype)};
  std::memcpy(&value.bits, element, size_of(dtype));
  return value;
}

}  // namespace tenweld::detail
