#include "compiler/schedule/dots.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/measure.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::DType;
using ir::Expr;
using ir::Index;
using ir::Op;
using Kind = ir::ExprNode::Kind;

DType unsigned_of(int size) { return size == 1 ? DType::u8 : size == 2 ? DType::u16 : DType::u32; }

// Arrays that read another's memory in wider elements.
class WideViews {
 public:
  explicit WideViews(ir::Program& program) : program_(program) {}

  // `count` elements from the one that `load` reads, as one; null if no view has an element there.
  Expr load(Expr load, int count) {
    ir::Array array = program_.arrays[load->array()];
    if (array.storage == ir::Storage::tile || mod(load->indices[0], count) != 0) return nullptr;
    if (!views_.contains({load->array(), count})) {
      array.dtype = unsigned_of(count * size_of(array.dtype));
      array.shape = {ceil_div(product(array.shape), count)};
      array.strides.clear();
      if (array.shares < 0) array.shares = load->array();
      views_[{load->array(), count}] = program_.add_array(std::move(array));
    }
    return program_.load(views_.at({load->array(), count}), {floor_div(load->indices[0], count)});
  }

 private:
  ir::Program& program_;
  std::map<std::pair<int, int>, int> views_;
};

// The words that an operand's elements make, `group` at a time along an axis.
class Words {
 public:
  Words(WideViews& views, const Axis& along, int group)
      : axis{ir::new_axis("k", ceil_div(*along.symbol->extent, group)).symbol, ceil_div(along.extent, group)},
        views_(views),
        along_(along),
        group_(group),
        has_tail_(mod(along.extent, group) != 0) {}

  Expr of(Expr node) {
    if (const auto found = done_.find(node); found != done_.end()) return found->second;
    return done_[node] = has_tail_ ? assemble(node, 0, group_) : in_parallel(node);
  }

  Axis axis;
  int loose_parts = 0;  // how many times it has had to join pieces

 private:
  // Bitwise ops work on a whole word at once.
  Expr in_parallel(Expr node) {
    if (!node->depends_on(along_.symbol)) return in_each_place(node);
    if (node->is(Op::bitcast)) return of(node->operands[0]);
    if (node->is(Op::bit_and) || node->is(Op::bit_or) || node->is(Op::bit_xor))
      return apply(node->op, {of(node->operands[0]), of(node->operands[1])});
    const bool shifts = node->is(Op::shift_left) || node->is(Op::shift_right);
    if (!shifts || node->dtype != DType::u8 || node->operands[1]->depends_on(along_.symbol))
      return assemble(node, 0, group_);
    const Expr kept = apply(node->op, {node->pool->literal({DType::u8, 0xff}), node->operands[1]});
    return apply(Op::bit_and, {apply(node->op, {of(node->operands[0]), cast(node->operands[1], DType::u32)}),
                               in_each_place(kept)});
  }

  static Expr bits_of(Expr node) {
    return cast(bitcast(node, unsigned_of(size_of(node->dtype))), DType::u32);
  }

  [[nodiscard]] Expr in_each_place(Expr node) const {
    return apply(Op::multiply,
                 {bits_of(node), node->pool->literal({DType::u32, group_ == 4 ? 0x01010101U : 0x10001U})});
  }

  Expr assemble(Expr node, int first, int count) {
    const Index at = Index(axis.symbol) * group_ + first;
    const Expr element = substitute(node, {{along_.symbol, at}});
    if (count == 1) {
      return first == 0
                 ? bits_of(element)
                 : guard(along_.extent - 1 - at, bits_of(element), node->pool->literal({DType::u32, 0}));
    }
    const auto varies = [&](const ir::Symbol& position) {
      return position->value->depends_on(along_.symbol);
    };
    if (!has_tail_ && node->is(Kind::load) && stride_along(node->indices[0], along_.symbol) == 1 &&
        std::ranges::none_of(node->positions, varies)) {
      if (const Expr whole = views_.load(element, count)) return cast(whole, DType::u32);
    }
    ++loose_parts;
    const int half = count / 2;
    const Expr shift = node->pool->literal({DType::u32, static_cast<std::uint64_t>(half * 32 / group_)});
    return apply(Op::bit_or, {assemble(node, first, half),
                              apply(Op::shift_left, {assemble(node, first + half, half), shift})});
  }

  WideViews& views_;
  Axis along_;
  int group_;
  bool has_tail_;
  std::map<Expr, Expr> done_;
};

// The bits that may be set.
std::uint64_t possible_bits(Expr node) {
  const auto of = [&](int operand) { return possible_bits(node->operands[operand]); };
  if (node->is(Kind::literal)) return node->bits;
  if (node->is(Op::bit_and)) return of(0) & of(1);
  if (node->is(Op::bit_or) || node->is(Op::bit_xor)) return of(0) | of(1);
  if (node->is(Op::shift_left) && node->operands[1]->is(Kind::literal) && of(1) < 8) return of(0) << of(1);
  return ~std::uint64_t{0};
}

// The even or the odd bytes of a word, each widened to 16 bits.
Expr widened_bytes(Expr word, const Axis& parity, bool is_signed) {
  const auto with = [](Op op, Expr value, std::uint64_t number) {
    return apply(op, {value, value->pool->literal({DType::u32, number})});
  };
  const Expr shift = word->pool->index(Index(parity.symbol) * 8, DType::u32);
  const Expr bytes = with(Op::bit_and, apply(Op::shift_right, {word, shift}), 0x00ff00ff);
  if (!is_signed) return bytes;
  // A sign bit times 511 is that bit and the byte above it.
  const Expr signs = with(Op::bit_and, bytes, 0x00800080);
  return apply(Op::bit_or, {bytes, apply(Op::subtract, {with(Op::shift_left, signs, 9), signs})});
}

// The sum over `axes` of the dots of two words, in the form that the target does best.
Expr sum_of_dots(const ir::Target& target, std::vector<Axis> axes, Expr first_part, std::vector<Expr> words) {
  using Parts = ir::ExprNode::DotParts;
  const bool widens = !target.has_int8_dot && target.instructions != ir::InstructionSet::neon;
  Parts parts = Parts::u8_by_i8;
  if (is_float(first_part->dtype)) {
    parts = Parts::bf16_by_bf16;
  } else if (widens && target.instructions != ir::InstructionSet::sse2 &&
             (possible_bits(first_part) & 128) == 0) {
    parts = Parts::u7_by_i8;
  } else if (widens) {
    parts = Parts::i16_by_i16;
    axes.push_back(ir::new_axis("k", 2));
    words = {widened_bytes(words[0], axes.back(), false), widened_bytes(words[1], axes.back(), true)};
  }
  const DType dtype = parts == Parts::bf16_by_bf16 ? DType::f32 : DType::i32;
  return reduce(
      ir::Combiner::sum, std::move(axes),
      {first_part->pool->make({.kind = Kind::dot, .dtype = dtype, .bits = parts, .operands = words})});
}

// The narrow operands of the term, an unsigned one first; none unless a dot takes them.
std::vector<Expr> dot_operands(const ir::Target& target, Expr term) {
  if (target.has_int8_dot && term->is(Op::cast) && term->dtype == DType::i32 && !term->reduces) {
    // A plain sum of bytes is a dot with ones.
    const Expr bytes = term->operands[0];
    if (bytes->dtype == DType::u8) return {bytes, term->pool->literal({DType::i8, 1})};
    if (bytes->dtype == DType::i8) return {term->pool->literal({DType::u8, 1}), bytes};
  }
  if (!term->is(Op::multiply) || !term->operands[0]->is(Op::cast) || !term->operands[1]->is(Op::cast))
    return {};
  std::vector<Expr> operands{term->operands[0]->operands[0], term->operands[1]->operands[0]};
  if (operands[1]->dtype == DType::u8) std::swap(operands[0], operands[1]);
  const auto are = [&](DType first, DType second, DType total) {
    return operands[0]->dtype == first && operands[1]->dtype == second && term->dtype == total;
  };
  const bool fits = are(DType::u8, DType::i8, DType::i32) ||
                    (target.has_bf16_dot && are(DType::bf16, DType::bf16, DType::f32));
  return fits && !term->reduces ? operands : std::vector<Expr>{};
}

}  // namespace

void form_dots(ir::Program& program, const ir::Target& target, ir::Stage& stage) {
  WideViews views(program);
  ir::Rewriter rewriter([&](Expr sum, ir::Rewriter&) -> Expr {
    if (!sum->reduces) return sum;
    if (!sum->is(Kind::reduce) || sum->combiner != ir::Combiner::sum) return nullptr;
    const std::vector<Expr> operands = dot_operands(target, sum->operands[0]);
    if (operands.empty()) return nullptr;
    const int group = 4 / size_of(operands[0]->dtype);

    Expr best = nullptr;
    double least_cost = 1;  // for each product, against a plain multiply
    for (std::size_t position = sum->axes.size(); position-- > 0;) {
      Words words(views, sum->axes[position], group);
      double cost = volume({words.axis}) / volume({sum->axes[position]});
      std::vector<Expr> both;
      for (const Expr operand : operands) {
        words.loose_parts = 0;
        both.push_back(words.of(operand));
        if (!is_constant(program.arrays, operand))
          cost += 4.0 * words.loose_parts * footprint(operand, stage.axes) / volume(stage.axes);
      }
      if (cost >= least_cost) continue;
      least_cost = cost;
      std::vector<Axis> axes = sum->axes;
      axes[position] = words.axis;
      best = sum_of_dots(target, std::move(axes), operands[0], both);
    }
    return best;
  });
  stage.rewrite_values(rewriter);
}

}  // namespace tenweld::compiler
