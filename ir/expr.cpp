// Making expressions: hash-consing, and the folding that keeps index arithmetic visible as such.
#include "ir/expr.h"

#include <algorithm>
#include <optional>

#include "ir/fold.h"
#include "ir/hash.h"

namespace tenweld::ir {
namespace {

using Kind = ExprNode::Kind;

std::optional<bool> decide(const Index& nonnegative) {
  if (provably_less_equal(0, nonnegative)) return true;
  if (provably_less_equal(nonnegative, -1)) return false;
  return std::nullopt;
}

bool within(const Index& index, std::int64_t bound) {
  return index.interval().low >= -bound && index.interval().high <= bound;
}

// The node's exact value, if it is an index small enough that arithmetic on it can't overflow or balloon.
std::optional<Index> as_index(Expr node) {
  constexpr int most_atoms = 8;
  std::optional<Index> value;
  if (node->is(Kind::index)) value = node->indices[0];
  if (node->is(Kind::literal) && is_integer(node->dtype)) value = node->literal().as_integer();
  if (!value || !fits(*value, node->dtype) || !within(*value, largest_extent << 6)) return std::nullopt;
  int atoms = 0;
  for_each_atom(*value, [&](const Atom&) { ++atoms; });
  return atoms <= most_atoms ? value : std::nullopt;
}

Expr fold_index_cast(Expr operand, DType dtype) {
  if (!operand->is(Kind::index)) return nullptr;
  const Index& value = operand->indices[0];
  const bool exact = fits(value, operand->dtype);
  if (is_integer(dtype) && (exact || size_of(dtype) <= size_of(operand->dtype))) {
    return operand->pool->index(value, dtype);
  }
  // Vectors of 32-bit integers convert far faster than those of 64.
  if (exact && size_of(operand->dtype) == 8 && fits(value, DType::i32)) {
    return cast(operand->pool->index(value, DType::i32), dtype);
  }
  return nullptr;
}

Expr fold_index_arithmetic(const ExprNode& node, ExprPool& pool) {
  const auto a = as_index(node.operands.front());
  const auto b = as_index(node.operands.back());
  if (!a || !b) return nullptr;
  const bool divides = b->is_constant() && b->constant() > 0 && within(*b, 1 << 30);
  const bool small_product =
      (within(*a, 1 << 26) && within(*b, 1 << 26)) || within(*a, 1 << 6) || within(*b, 1 << 6);
  switch (node.op) {
    case Op::negate: return pool.index(-*a, node.dtype);
    case Op::add: return pool.index(*a + *b, node.dtype);
    case Op::subtract: return pool.index(*a - *b, node.dtype);
    case Op::multiply: return small_product ? pool.index(*a * *b, node.dtype) : nullptr;
    case Op::floor_divide: return divides ? pool.index(floor_div(*a, *b), node.dtype) : nullptr;
    case Op::remainder: return divides ? pool.index(mod(*a, *b), node.dtype) : nullptr;
    case Op::maximum: return pool.index(max(*a, *b), node.dtype);
    case Op::minimum: return pool.index(min(*a, *b), node.dtype);
    case Op::less: return pool.condition(*b - *a - 1);
    case Op::less_equal: return pool.condition(*b - *a);
    case Op::equal:
    case Op::not_equal: {
      const Expr equal = apply(Op::bit_and, {pool.condition(*a - *b), pool.condition(*b - *a)});
      return node.op == Op::equal ? equal : apply(Op::bit_not, {equal});
    }
    default: return nullptr;
  }
}

Expr fold_apply(const ExprNode& node, ExprPool& pool) {
  const Expr first = node.operands.front();
  const Expr last = node.operands.back();
  if (std::ranges::all_of(node.operands, [](Expr operand) { return operand->is(Kind::literal); })) {
    std::vector<Literal> values;
    for (const Expr operand : node.operands) values.push_back(operand->literal());
    const auto value = fold(node.op, node.dtype, values);
    return value ? pool.literal(*value) : nullptr;
  }
  if (node.op == Op::select)
    return first->is(Kind::literal) ? node.operands[first->bits != 0 ? 1 : 2] : nullptr;
  if (node.op == Op::cast || node.op == Op::bitcast) {
    if (first->dtype == node.dtype) return first;
    return node.op == Op::cast ? fold_index_cast(first, node.dtype) : nullptr;
  }
  if (node.op == Op::bit_not && first->is(Kind::condition)) return pool.condition(-first->indices[0] - 1);
  if (last->is(Kind::literal) && is_right_identity(node.op, last->literal())) return first;
  if (node.op == Op::bit_and && node.dtype == DType::boolean) {
    if (first->is(Kind::literal)) return first->bits != 0 ? last : first;
    if (last->is(Kind::literal)) return last;
  }
  return fold_index_arithmetic(node, pool);
}

Expr fold_reduce(ExprNode& node, ExprPool& pool) {
  const bool finds = finds_position(node.combiner);
  const Expr empty = pool.literal(finds ? Literal{node.dtype, 0} : identity(node.combiner, node.dtype));
  if (std::ranges::any_of(node.axes, [](const Axis& axis) { return axis.extent == 0; })) return empty;
  for (const Axis& axis : node.axes) {
    if (axis.extent != 1) continue;
    for (Expr& operand : node.operands) operand = substitute(operand, {{axis.symbol, 0}});
  }
  std::erase_if(node.axes, [](const Axis& axis) { return axis.extent == 1; });
  if (!node.axes.empty()) return nullptr;
  if (finds) return node.operands[1];
  Expr total = empty;
  for (const Expr term : node.operands) {
    const bool fuses = node.combiner == Combiner::sum && is_float(node.dtype) && term->is(Op::multiply);
    total = fuses ? apply(Op::fma, {term->operands[0], term->operands[1], total})
                  : apply(joining_op(node.combiner), {term, total});
  }
  return total;
}

Expr fold_access(ExprNode& node, ExprPool& pool) {
  std::vector<Index> open;
  for (const Index& condition : node.conditions) {
    const auto holds = decide(condition);
    if (holds == false) return pool.literal({node.dtype, 0});
    if (!holds && !std::ranges::contains(open, condition)) open.push_back(condition);
  }
  node.conditions = std::move(open);
  if (node.is(Kind::load)) return nullptr;
  const auto value = as_index(node.operands[0]);
  const bool in_range =
      value && provably_less_equal(0, *value) && provably_less_equal(*value + 1, node.indices[0]);
  return in_range ? pool.index(*value, node.dtype) : nullptr;
}

void derive_dependencies(ExprNode& node) {
  node.positions.clear();
  node.free.clear();
  const auto note = [&](const Atom& atom) {
    if (atom->kind != AtomNode::Kind::symbol) return;
    if (atom->value == nullptr) {
      node.free.push_back(atom->id);
    } else if (!std::ranges::contains(node.positions, atom)) {
      node.positions.push_back(atom);
    }
  };
  for (const Index& index : node.indices) for_each_atom(index, note);
  for (const Index& index : node.conditions) for_each_atom(index, note);
  for (const Axis& axis : node.axes) for_each_atom(axis.extent, note);
  node.reads = node.is(Kind::load) || node.is(Kind::checked);
  node.reduces = node.is(Kind::reduce) || node.is(Kind::scan);
  for (const Expr part : parts(&node)) {
    node.free.append_range(part->free);
    node.reads |= part->reads;
    node.reduces |= part->reduces;
  }
  std::ranges::sort(node.free);
  node.free.erase(std::unique(node.free.begin(), node.free.end()), node.free.end());
  for (const Axis& axis : node.axes) std::erase(node.free, axis.symbol->id);
}

bool same(const ExprNode& a, const ExprNode& b) {
  return a.kind == b.kind && a.dtype == b.dtype && a.op == b.op && a.combiner == b.combiner &&
         a.bits == b.bits && a.operands == b.operands && a.indices == b.indices &&
         a.conditions == b.conditions && a.axes == b.axes;
}

}  // namespace

Axis new_axis(std::string name, const Index& extent) { return {make_axis(std::move(name), extent), extent}; }

bool fits(const Index& index, DType dtype) {
  const Interval range = index.interval();
  if (size_of(dtype) == 8) return is_signed(dtype) || range.low >= 0;
  return range.low >= Literal::lowest(dtype).as_integer() &&
         range.high <= Literal::highest(dtype).as_integer();
}

bool ExprNode::depends_on(const Symbol& symbol) const { return std::ranges::binary_search(free, symbol->id); }

Expr ExprPool::make(ExprNode node) {
  Expr folded = nullptr;
  switch (node.kind) {
    case Kind::index:
      if (node.indices[0].is_constant())
        return literal(Literal::from_integer(node.dtype, node.indices[0].constant()));
      break;
    case Kind::condition:
      if (const auto holds = decide(node.indices[0])) return literal({DType::boolean, *holds ? 1U : 0U});
      break;
    case Kind::guard:
      if (const auto holds = decide(node.indices[0])) return node.operands[*holds ? 0 : 1];
      if (node.operands[0] == node.operands[1]) return node.operands[0];
      break;
    case Kind::after:
      if (!node.operands[1]->reads) return node.operands[0];
      break;
    case Kind::load:
    case Kind::checked: folded = fold_access(node, *this); break;
    case Kind::apply: folded = fold_apply(node, *this); break;
    case Kind::reduce: folded = fold_reduce(node, *this); break;
    default: break;
  }
  return folded != nullptr ? folded : intern(std::move(node));
}

Expr ExprPool::intern(ExprNode node) {
  std::uint64_t hash = mix(
      mix(static_cast<int>(node.kind) << 16 | static_cast<int>(node.op) << 8 | static_cast<int>(node.dtype),
          0),
      node.bits);
  for (const Expr operand : node.operands) hash = mix(hash, reinterpret_cast<std::uintptr_t>(operand));
  for (const Index& index : node.indices) hash = mix(hash, index.hash());
  for (const Index& index : node.conditions) hash = mix(hash, index.hash());
  for (auto [candidate, end] = by_hash_.equal_range(hash); candidate != end; ++candidate) {
    if (same(*candidate->second, node)) return candidate->second;
  }
  node.pool = this;
  derive_dependencies(node);
  return by_hash_.emplace(hash, &nodes_.emplace_back(std::move(node)))->second;
}

Expr ExprPool::literal(const Literal& value) { return intern({.dtype = value.dtype, .bits = value.bits}); }

Expr ExprPool::index(const Index& value, DType dtype) {
  return make({.kind = Kind::index, .dtype = dtype, .indices = {value}});
}

Expr ExprPool::condition(const Index& nonnegative) {
  return make({.kind = Kind::condition, .dtype = DType::boolean, .indices = {nonnegative}});
}

Expr ExprPool::load(int array, DType dtype, std::vector<Index> indices) {
  return intern({.kind = Kind::load,
                 .dtype = dtype,
                 .bits = static_cast<std::uint64_t>(array),
                 .indices = std::move(indices)});
}

Index ExprPool::position(Expr value, const Index& extent) {
  if (const auto known = as_index(value)) return *known;
  for (auto [candidate, end] = positions_.equal_range(value); candidate != end; ++candidate) {
    if (candidate->second->extent == extent) return Index(candidate->second);
  }
  return Index(positions_.emplace(value, make_axis("at", extent, value))->second);
}

Expr apply(Op op, std::vector<Expr> operands) {
  const Expr last = operands.back();
  const DType dtype = info(op).gives == Gives::boolean ? DType::boolean : last->dtype;
  return last->pool->make({.kind = Kind::apply, .dtype = dtype, .op = op, .operands = std::move(operands)});
}

Expr cast(Expr value, DType dtype) {
  return value->pool->make({.kind = Kind::apply, .dtype = dtype, .op = Op::cast, .operands = {value}});
}

Expr bitcast(Expr value, DType dtype) {
  return value->pool->make({.kind = Kind::apply, .dtype = dtype, .op = Op::bitcast, .operands = {value}});
}

Expr guard(const Index& nonnegative, Expr value, Expr otherwise) {
  return value->pool->make(
      {.kind = Kind::guard, .dtype = value->dtype, .operands = {value, otherwise}, .indices = {nonnegative}});
}

Expr reduce(Combiner combiner, std::vector<Axis> axes, std::vector<Expr> operands) {
  const Expr last = operands.back();
  return last->pool->make({.kind = Kind::reduce,
                           .dtype = last->dtype,
                           .combiner = combiner,
                           .operands = std::move(operands),
                           .axes = std::move(axes)});
}

Expr with_indices(Expr node, std::vector<Index> indices) {
  ExprNode changed = *node;
  changed.indices = std::move(indices);
  return node->pool->make(std::move(changed));
}

}  // namespace tenweld::ir
