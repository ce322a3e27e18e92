#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/index.h"
#include "ir/literal.h"
#include "ir/op.h"

namespace tenweld::ir {

class ExprPool;

// The value of one element, as a function of loop indices. Equal expressions are one pointer.
using Expr = const ExprNode*;

// A loop variable. The symbol's own bound may be looser than `extent`, which may depend on outer axes.
struct Axis {
  Symbol symbol;
  Index extent;
  bool ordered = false;  // its iterations must run one by one, in order

  bool operator==(const Axis&) const = default;
};

Axis new_axis(std::string name, const Index& extent);

struct ExprNode {
  enum class Kind : std::uint8_t {
    literal,    // `bits`
    parameter,  // number `bits`
    index,      // indices[0], wrapped to an integer dtype
    condition,  // indices[0] >= 0
    guard,      // indices[0] >= 0 ? operands[0] : operands[1]; the other one may read out of range
    load,       // from array number `bits` at `indices`; 0, and no access, unless all `conditions` are >= 0
    apply,      // `op` on the operands
    reduce,     // joins the operands over `axes`. For argmax and argmin they are a value and its position
    scan,       // joins operands[0] over the iterations so far of the loop whose variable is indices[0]
    checked,    // operands[0] as a position below indices[0]; fails the kernel if it is not one
    after,      // operands[0], once the check operands[1] has passed
    dot,        // the sum of products of the parts of two u32 words; `bits` is a DotParts
  };
  // The first operand's by the second's. A u7 is a u8 below 128.
  enum DotParts : std::uint8_t { bf16_by_bf16, u8_by_i8, u7_by_i8, i16_by_i16 };
  // For `checked`.
  static constexpr unsigned counts_from_end = 1, for_scatter = 2;

  Kind kind = Kind::literal;
  DType dtype = DType::f32;
  Op op = Op::literal;
  Combiner combiner = Combiner::replace;
  std::uint64_t bits = 0;
  std::vector<Expr> operands;
  std::vector<Index> indices;
  std::vector<Index> conditions;  // of a load or a check
  std::vector<Axis> axes;

  // The pool fills in the rest.
  ExprPool* pool = nullptr;
  std::vector<Symbol> positions;    // the symbols in its indices that stand for tensor data
  std::vector<std::uint64_t> free;  // sorted ids of the other symbols that its value depends on
  bool reads = false;               // it or a part of it loads or checks
  bool reduces = false;             // it or a part of it is a reduction or a scan

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] bool is(Op other) const { return kind == Kind::apply && op == other; }
  [[nodiscard]] bool depends_on(const Symbol& symbol) const;
  [[nodiscard]] int array() const { return static_cast<int>(bits); }
  [[nodiscard]] Literal literal() const { return {dtype, bits}; }
};

// Owns expressions. Making one folds what can be folded exactly.
class ExprPool {
 public:
  ExprPool() = default;
  ExprPool(const ExprPool&) = delete;
  ExprPool& operator=(const ExprPool&) = delete;

  Expr make(ExprNode node);
  Expr literal(const Literal& value);
  Expr index(const Index& value, DType dtype = DType::i64);
  Expr condition(const Index& nonnegative);
  Expr load(int array, DType dtype, std::vector<Index> indices);
  // An index that stands for `value`, which must lie in [0, extent).
  Index position(Expr value, const Index& extent);

 private:
  Expr intern(ExprNode node);

  std::deque<ExprNode> nodes_;
  std::unordered_multimap<std::uint64_t, Expr> by_hash_;
  std::unordered_multimap<Expr, Symbol> positions_;
};

// For ops whose result's dtype follows from the operands'.
Expr apply(Op op, std::vector<Expr> operands);
Expr cast(Expr value, DType dtype);
Expr bitcast(Expr value, DType dtype);
Expr guard(const Index& nonnegative, Expr value, Expr otherwise);
Expr reduce(Combiner combiner, std::vector<Axis> axes, std::vector<Expr> operands);
Expr with_indices(Expr node, std::vector<Index> indices);

// Whether every value of the index is one of the integer dtype.
bool fits(const Index& index, DType dtype);

using Bindings = std::vector<std::pair<Symbol, Index>>;

// Rewrites each node of a DAG once.
class Rewriter {
 public:
  // Gives a node's replacement, or null to keep the node and rewrite its parts.
  using Rule = std::function<Expr(Expr, Rewriter&)>;

  explicit Rewriter(Rule rule) : rule_(std::move(rule)) {}
  explicit Rewriter(Bindings bindings);

  Expr operator()(Expr node);
  Index operator()(const Index& index);
  Expr with_rewritten_parts(Expr node);

 private:
  Rule rule_;
  Bindings bindings_;
  std::unordered_map<Expr, Expr> done_;
};

inline Expr substitute(Expr node, Bindings bindings) { return Rewriter(std::move(bindings))(node); }

// The operands, then the values of the positions.
std::vector<Expr> parts(Expr node);
// Each node once, after its parts. `enter`, if given, says whether to visit a node's parts.
std::vector<Expr> nodes_of(std::span<const Expr> roots, const std::function<bool(Expr)>& enter = {});
inline std::vector<Expr> nodes_of(Expr root) { return nodes_of({&root, 1}); }

}  // namespace tenweld::ir
