// The Evaluator's indices, masks, loads and stores.
#include <algorithm>
#include <bit>

#include "compiler/codegen/values.h"
#include "compiler/measure.h"
#include "compiler/schedule/access.h"

namespace tenweld::compiler {

using ir::DType;
using ir::Expr;
using ir::Index;
using ir::Op;
using ir::Statement;
using ir::Value;
using AtomKind = ir::AtomNode::Kind;

namespace {

bool fits_with_its_parts(const Index& index, DType dtype) {
  bool all_fit = fits(index, dtype);
  for_each_atom(index, [&](const ir::Atom& atom) {
    all_fit = all_fit && fits(atom->left, dtype) && fits(atom->right, dtype);
  });
  return all_fit;
}

DType narrowest_for(const Index& index) {
  return fits_with_its_parts(index, DType::i32) ? DType::i32 : DType::i64;
}

// The small unsigned numbers, such as pixels, that an offset is just a widened copy of; or null.
Expr codes_behind(const Index& offset) {
  const ir::Atom atom = offset.as_atom();
  if (!atom || atom->value == nullptr || !atom->value->is(ir::ExprNode::Kind::checked)) return nullptr;
  Expr codes = atom->value->operands[0];
  if (codes->is(Op::cast) && size_of(codes->dtype) >= 4) codes = codes->operands[0];
  return codes->is(ir::ExprNode::Kind::load) && is_unsigned(codes->dtype) && size_of(codes->dtype) <= 2
             ? codes
             : nullptr;
}

}  // namespace

void Evaluator::bind_positions(Expr node) {
  for (const ir::Symbol& position : node->positions) {
    if (lanes_of(position->value) > 1) continue;
    const Value found = value(position->value);
    Scope* const home = home_of(position->value);
    if (home->positions.insert(position).second) {
      home->statements.push_back({.kind = Statement::Kind::bind, .arguments = {found}, .symbol = position});
    }
  }
}

bool Evaluator::varies(const Index& index) const {
  bool found = false;
  for_each_atom(index, [&](const ir::Atom& atom) {
    found |= atom == lane_.symbol || (atom->value != nullptr && lanes_of(atom->value) > 1);
  });
  return found;
}

Index Evaluator::uniform_part(const Index& index) const {
  std::vector<ir::Term> terms = index.terms();
  std::erase_if(terms, [&](const ir::Term& term) { return varies(Index(0, std::vector{term})); });
  return {index.constant(), std::move(terms)};
}

std::optional<Index> Evaluator::stride_of(const Index& index) const {
  const auto stride = stride_along(index, lane_.symbol);
  return stride && !varies(*stride) && !varies(substitute(index, lane_.symbol, 0)) ? stride : std::nullopt;
}

Value Evaluator::atom_value(const ir::Atom& atom, DType dtype, int lanes) {
  const auto converted = [&](Value exact) {
    return exact.dtype == dtype ? exact : builder_.apply(Op::cast, dtype, {exact});
  };
  if (atom == lane_.symbol) return builder_.call("iota", {.dtype = dtype, .lanes = lanes}, {});
  if (atom->value != nullptr) return converted(value(atom->value, lanes));
  const DType exact = narrowest_for(Index(atom));
  const Value left = index_value(atom->left, exact, lanes);
  const auto divisor = static_cast<std::uint64_t>(atom->right.constant());
  const bool divides = atom->kind == AtomKind::floor_div;
  if ((divides || atom->kind == AtomKind::mod) && atom->right.is_constant() && std::has_single_bit(divisor)) {
    const Value right = index_value(divides ? std::countr_zero(divisor) : atom->right - 1, exact, lanes);
    return converted(builder_.apply(divides ? Op::shift_right : Op::bit_and, exact, {left, right}));
  }
  const Op op = divides                       ? Op::floor_divide
                : atom->kind == AtomKind::mod ? Op::remainder
                : atom->kind == AtomKind::min ? Op::minimum
                                              : Op::maximum;
  return converted(builder_.apply(op, exact, {left, index_value(atom->right, exact, lanes)}));
}

Value Evaluator::index_value(const Index& index, DType dtype, int lanes) {
  if (index.is_constant()) return builder_.literal(ir::Literal::from_integer(dtype, index.constant()), lanes);
  if (!varies(index)) return builder_.call("from_bits", {.dtype = dtype, .lanes = lanes}, {index});
  const Index uniform = uniform_part(index);
  const Index varying = index - uniform;
  std::optional<Value> sum;
  if (uniform != 0) sum = index_value(uniform, dtype, lanes);
  for (const ir::Term& term : varying.terms()) {
    Index scale = term.coefficient;
    std::optional<Value> product;
    const auto multiply = [&](Value factor) {
      product = product ? builder_.apply(Op::multiply, dtype, {*product, factor}) : factor;
    };
    for (const ir::Atom& atom : term.factors) {
      if (varies(Index(atom))) {
        multiply(atom_value(atom, dtype, lanes));
      } else {
        scale = scale * Index(atom);
      }
    }
    if (scale != 1) multiply(index_value(scale, dtype, lanes));
    sum = sum ? builder_.apply(Op::add, dtype, {*sum, *product}) : *product;
  }
  return *sum;
}

Value Evaluator::condition(const Index& nonnegative, int lanes) {
  // Far from zero only the sign matters, so a narrow type will do.
  constexpr std::int64_t far = 1 << 30;
  const Index uniform = uniform_part(nonnegative);
  const Index varying = nonnegative - uniform;
  const bool clamps = !fits(nonnegative, DType::i32) && fits_with_its_parts(varying, DType::i16);
  const DType dtype = clamps ? DType::i32 : narrowest_for(nonnegative);
  const Value tested =
      index_value(clamps ? varying + max(min(uniform, far), -far) : nonnegative, dtype, lanes);
  return builder_.apply(Op::less_equal, DType::boolean, {index_value(0, dtype, lanes), tested});
}

Value Evaluator::active_lanes(Expr node, int lanes) {
  Index first = 0;
  Index end = lanes;
  std::vector<ir::Argument> sets;
  for (const Index& each : node->conditions) {
    const auto stride = stride_of(each);
    const Index start = substitute(each, lane_.symbol, 0);
    if (!stride || !stride->is_constant()) {
      const Value holds = condition(each, lanes);
      sets.emplace_back(builder_.define(
          DType::boolean, 0,
          {.kind = Statement::Kind::call, .arguments = {holds}, .text = "to_lanes", .form = holds}));
    } else if (stride->constant() > 0) {
      first = max(first, ceil_div(-start, *stride));
    } else {
      end = min(end, *stride == 0 ? (min(start, 0) + 1) * lanes : floor_div(start, -*stride) + 1);
    }
  }
  sets.insert(sets.end(), {first, end});
  return builder_.define(DType::boolean, 0, {.kind = Statement::Kind::lanes, .arguments = std::move(sets)});
}

void Evaluator::prefetch_beside(Expr load, const ir::Address& start) {
  constexpr std::int64_t bytes_ahead = 2048;
  const auto found = std::ranges::find(prefetches_, load->array(), &Prefetch::array);
  if (found == prefetches_.end()) return;
  const auto fetch = [&](const Index& from, const Index& distance) {
    builder_.call_for_effect("prefetch", {.dtype = load->dtype}, {ir::Address{start.array, from}, distance});
  };
  if (found->turns == 0) return fetch(start.offset, bytes_ahead / size_of(load->dtype));
  const auto [array, width, terms, turn, turns, blocks_ahead] = *found;
  prefetches_.erase(found);
  const std::int64_t line = ir::buffer_alignment / size_of(load->dtype);
  const Index term = mod(floor_div(start.offset, width), terms);
  const std::int64_t share = (width + turns - 1) / turns;
  // Once for each trip of an unrolled loop, where that leaves no line out.
  const ir::Symbol& trip = builder_.scope()->symbol;
  const Index skipped = trip && share * unrolled_ <= line ? mod(Index(trip), unrolled_) : 0;
  const std::int64_t pace = std::min(share, line);
  builder_.branch(-skipped, [&] {
    fetch(start.offset - term * width,
          blocks_ahead * terms * width + (mod(turn, ir::ceil_div(width, pace)) * terms + term) * pace);
  });
}

Value Evaluator::load(Expr node) {
  const Value form{.dtype = node->dtype, .lanes = lanes_of(node)};
  const Index& offset = node->indices[0];
  const ir::Address start = builder_.address(node->array(), uniform_part(offset), false);
  const auto stride = form.lanes == 1 ? 1 : stride_of(offset);
  const bool is_whole = node->conditions.empty();
  prefetch_beside(node, start);
  if (stride == 1 && is_whole) return builder_.call("load", form, {start});
  if (stride && is_shuffled(*stride) && is_whole)
    return builder_.call("load_shuffled", form, {start, *stride});
  const Value active = active_lanes(node, form.lanes);
  if (stride == 1) return builder_.call("load_masked", form, {start, active});
  if (stride) return builder_.call("load_strided", form, {start, *stride, active});
  const Index varying = offset - start.offset;
  const DType width = narrowest_for(varying);
  const Value offsets = index_value(varying, width, form.lanes);  // which checks them
  // LLVM then loads each code by itself, which is quicker than taking lanes out of a register.
  if (const Expr codes = codes_behind(varying); codes != nullptr && is_whole && form.dtype != DType::boolean)
    return builder_.call("gather_by_codes", form, {start, value(codes)});
  return builder_.call(width == DType::i32 ? "gather32" : "gather64", form, {start, offsets, active});
}

// Strided stores that fill each other's gaps become shuffles and whole stores.
bool Evaluator::store_interleaved(const std::vector<ir::Store>& stores, const std::vector<Value>& values,
                                  std::size_t first, std::vector<bool>& done) {
  const Expr place = stores[first].place;
  const auto stride = stride_of(place->indices[0]);
  if (!stride || !is_short(*stride) || stride->constant() < 2 || !place->conditions.empty() ||
      stores[first].combiner != ir::Combiner::replace)
    return false;
  std::vector<std::size_t> group;
  for (int gap = 0; gap < stride->constant(); ++gap) {
    const auto found =
        std::ranges::find(stores, with_indices(place, {place->indices[0] + gap}), &ir::Store::place);
    if (found == stores.end() || done[found - stores.begin()]) return false;
    group.push_back(found - stores.begin());
  }
  std::vector<ir::Argument> arguments{
      builder_.address(place->array(), uniform_part(place->indices[0]), true)};
  for (const std::size_t member : group) {
    arguments.emplace_back(values[member]);
    done[member] = true;
  }
  builder_.call_for_effect("store_interleaved", values[first], std::move(arguments));
  return true;
}

void Evaluator::store(Expr place, Value stored) {
  const Index& offset = place->indices[0];
  const ir::Address start = builder_.address(place->array(), uniform_part(offset), true);
  const auto stride = stored.lanes == 1 ? 1 : stride_of(offset);
  if (stride == 1 && place->conditions.empty())
    return builder_.call_for_effect("store", stored, {start, stored});
  const Value active = active_lanes(place, stored.lanes);
  if (stride == 1) return builder_.call_for_effect("store_masked", stored, {start, stored, active});
  if (stride) return builder_.call_for_effect("store_strided", stored, {start, *stride, stored, active});
  builder_.call_for_effect(
      "scatter64", stored,
      {start, index_value(offset - start.offset, DType::i64, stored.lanes), stored, active});
}

}  // namespace tenweld::compiler
