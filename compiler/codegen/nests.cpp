#include "compiler/codegen/nests.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/codegen/interior.h"
#include "compiler/codegen/masks.h"
#include "compiler/codegen/reductions.h"
#include "compiler/codegen/values.h"
#include "compiler/in_place.h"
#include "compiler/measure.h"
#include "compiler/needed_part.h"
#include "compiler/schedule/access.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using ir::Statement;
using Vectors = Blocking::Vectors;

// The part of an axis that one register tile covers.
struct Span {
  Index first;
  int copies = 1;
  int lanes = 1;
  std::optional<Index> length;  // set if the last vector may be cut short
};

class NestBuilder {
 public:
  NestBuilder(ir::Program& program, const ScheduledKernel& kernel, Nest nest, Builder& builder)
      : program_(program), kernel_(kernel), nest_(std::move(nest)), builder_(builder) {}

  void run() {
    expand_reductions(nest_, lane(nest_.blocking.lanes));
    stores_ = nest_.stage.stores;
    from_axis(0);
  }

 private:
  const Axis& lane(int lanes) {
    if (!lanes_.contains(lanes)) lanes_.emplace(lanes, ir::new_axis("lane", lanes));
    return lanes_.at(lanes);
  }

  // Whether the last tile may step back over the one before it, and so need no code of its own.
  [[nodiscard]] bool may_overlap(const Axis& axis, const Index& extent, int step,
                                 std::int64_t remainder) const {
    const auto tile = std::ranges::find(kernel_.tile_extents, extent.as_atom(), &TileExtent::symbol);
    const bool is_tiled = tile != kernel_.tile_extents.end();
    const Index whole = is_tiled ? tile->whole : extent;
    const Index shortest = is_tiled ? mod(whole, tile->usual) : extent;
    if (!shortest.is_constant() || shortest.constant() < step) return false;
    const int needed = step / nest_.blocking.copies_along(axis.symbol);
    const std::int64_t covered = (remainder + needed - 1) / needed * needed;
    const double wasted = static_cast<double>(step - covered) / estimate(whole);
    const auto is_repeatable = [&](const ir::Store& store) {
      const ir::Array& array = program_.arrays[store.place->array()];
      const auto is_overwritten = [&](Expr load) {
        return memory_of(program_, load->array()) == memory_of(program_, store.place->array());
      };
      return store.combiner == ir::Combiner::replace &&
             std::ranges::none_of(nest_.stage.loads(), is_overwritten) &&
             (array.storage != ir::Storage::output || program_.in_place[array.slot] < 0);
    };
    const auto is_periodic = [&](Expr node) {
      return std::ranges::any_of(
          node->indices, [&](const Index& index) { return !periods_along(index, axis.symbol).empty(); });
    };
    return wasted <= (nest_.contracts ? 0.01 : 0.08) && nest_.stage.kind != ir::Stage::Kind::update &&
           std::ranges::all_of(stores_, is_repeatable) &&
           std::ranges::none_of(nest_.stage.nodes(), is_periodic) &&
           std::ranges::none_of(nest_.stage.accesses(), is_periodic);
  }

  // The one remainder, other than none, that the extent can leave; nothing if that isn't known.
  [[nodiscard]] std::optional<std::int64_t> known_remainder(const Index& extent, int step) const {
    Index rest = mod(extent, step);
    const auto tile = std::ranges::find(kernel_.tile_extents, extent.as_atom(), &TileExtent::symbol);
    if (tile != kernel_.tile_extents.end() && mod(tile->usual, step) == 0) rest = mod(tile->whole, step);
    return rest.is_constant() ? std::optional(rest.constant()) : std::nullopt;
  }

  void continue_with(std::size_t position, Span span) {
    spans_.push_back(std::move(span));
    from_axis(position + 1);
    spans_.pop_back();
  }

  // Runs `body` with the first element of each of `count` steps.
  void repeat(const Axis& axis, const Index& count, const Index& first, int step,
              const std::function<void(const Index&)>& body) {
    if (count.interval().high <= 0) return;
    if (count.interval().high == 1 && !axis.ordered) return builder_.branch(count - 1, [&] { body(first); });
    const Axis counter = ir::new_axis(axis.symbol->name, count);
    builder_.loop(counter, [&] { body(first + Index(counter.symbol) * step); });
  }

  void from_axis(std::size_t position) {
    const std::vector<Axis>& axes = nest_.stage.axes;
    if (position + (nest_.stage.sorts() ? 1 : 0) == axes.size()) return innermost();
    const Axis& axis = axes[position];
    const Index extent = ir::Rewriter(first_point())(axis.extent);
    const int copies = nest_.blocking.copies_along(axis.symbol);
    const int step = nest_.blocking.step_along(axis.symbol);
    const int lanes = step / copies;
    const int joined = axis.symbol == nest_.blocking.vector_axis ? nest_.blocking.interleaved : 1;
    const auto whole_tile = [&](const Index& at) {
      continue_with(position, {at, copies / joined, lanes * joined});
    };
    const auto repeat_spans = [&](const Index& count, const Index& first, int each, bool cut_short) {
      repeat(axis, count, first, each * lanes, [&](const Index& at) {
        continue_with(position, {at, each, lanes, cut_short ? std::optional(extent - at) : std::nullopt});
      });
    };
    const auto remainder = known_remainder(extent, step);
    // A running total lives in one loop.
    if (axis.ordered && lanes > 1) return repeat_spans(ceil_div(extent, step), 0, 1, remainder != 0);
    if (const auto interior = position + 1 == axes.size() && lanes > 1
                                  ? find_interior(nest_.stage, axis.symbol)
                                  : std::nullopt) {
      return repeat(axis, ceil_div(extent, step), 0, step, [&](const Index& at) {
        std::vector<Range> tile = box();
        tile.push_back({axis.symbol, at, step});
        const auto without_guards = [&] {
          stores_ = interior->stores;
          whole_tile(at);
          stores_ = nest_.stage.stores;
        };
        builder_.branch(min(margin(*interior, tile), remainder == 0 ? Index(0) : extent - at - step),
                        without_guards, [&] {
                          repeat_spans(remainder == 0 ? copies : min(ceil_div(extent - at, lanes), copies),
                                       at, 1, remainder != 0);
                        });
      });
    }
    if (remainder > 0 && may_overlap(axis, extent, step, *remainder)) {
      return repeat(axis, ceil_div(extent, step), 0, step,
                    [&](const Index& at) { whole_tile(min(at, extent - step)); });
    }

    if (nest_.blocking.vectors == Vectors::transposing)
      return repeat_spans(ceil_div(extent, step), 0, 1, remainder != 0);

    repeat(axis, floor_div(extent, step), 0, step, whole_tile);
    Index done = floor_div(extent, step) * step;
    Index rest = mod(extent, step);
    if (remainder == 0) return;
    // Accumulators side by side hide each other's latency; anything else can go vector by vector.
    if (remainder && (*remainder <= lanes || joined == 1)) {
      const Span last{done, static_cast<int>((*remainder + lanes - 1) / lanes), lanes,
                      *remainder % lanes != 0 ? std::optional<Index>(*remainder) : std::nullopt};
      return builder_.branch(rest - 1, [&] { continue_with(position, last); });
    }
    if (lanes == 1 && copies >= 4) {
      repeat_spans(floor_div(rest, copies / 2), done, copies / 2, false);
      done = done + floor_div(rest, copies / 2) * (copies / 2);
      rest = mod(rest, copies / 2);
    }
    repeat_spans(ceil_div(rest, lanes), done, 1, lanes > 1 && !(remainder && *remainder % lanes == 0));
  }

  [[nodiscard]] ir::Bindings first_point() const {
    ir::Bindings bindings;
    for (std::size_t axis = 0; axis < spans_.size(); ++axis)
      bindings.emplace_back(nest_.stage.axes[axis].symbol, spans_[axis].first);
    return bindings;
  }

  [[nodiscard]] std::vector<Range> box() const {
    std::vector<Range> ranges;
    for (const auto& [axis, span] : std::views::zip(nest_.stage.axes, spans_))
      ranges.push_back({axis.symbol, span.first, span.copies * span.lanes});
    return ranges;
  }

  void innermost() {
    if (nest_.stage.sorts()) return sort_row();
    if (nest_.blocking.vectors == Vectors::transposing) return transpose_block();
    const Expr needed = nest_.contracts ? needed_part(nest_.stage) : nullptr;
    if (needed == nullptr) return register_tile(stores_);
    std::vector<ir::Store> fillers = nest_.stage.stores;
    for (ir::Store& store : fillers) store.value = store.value->operands[2];
    builder_.branch(
        margin({{-needed->indices[0] - 1}}, box()), [&] { register_tile(fillers); },
        [&] { register_tile(stores_); });
  }

  void register_tile(const std::vector<ir::Store>& at_one_point) {
    std::vector<ir::Store> stores;
    int lanes = nest_.blocking.lanes;
    for (const Span& span : spans_) lanes = std::max(lanes, span.lanes);
    lane_ = lane(lanes);
    ir::Rewriter without_lane_guards = guards_to_masks(lane_);
    ir::Bindings point = first_point();
    // Row by row, whatever the order of the loops: the registers are counted for one broadcast value at a
    // time.
    auto order = std::views::iota(0UZ, spans_.size()) | std::ranges::to<std::vector>();
    std::ranges::stable_partition(
        order, [&](std::size_t axis) { return point[axis].first != nest_.blocking.vector_axis; });
    const std::function<void(std::size_t, const std::optional<Index>&)> unroll =
        [&](std::size_t level, const std::optional<Index>& mask) {
          if (level == order.size())
            return add_stores(at_one_point, point, mask, without_lane_guards, stores);
          const std::size_t axis = order[level];
          const Span& span = spans_[axis];
          const bool in_vectors = point[axis].first == nest_.blocking.vector_axis;
          for (int copy = 0; copy < span.copies; ++copy) {
            const Index offset = in_vectors ? Index(lane_.symbol) + lane_.extent * copy : Index(copy);
            point[axis].second = span.first + offset;
            unroll(level + 1, span.length && copy == span.copies - 1 ? *span.length - 1 - offset : mask);
          }
        };
    unroll(0, std::nullopt);
    const bool is_whole =
        std::ranges::all_of(std::views::zip(nest_.stage.axes, spans_), [&](const auto& each) {
          const auto& [axis, span] = each;
          return span.copies * span.lanes == nest_.blocking.step_along(axis.symbol);
        });
    std::vector<Prefetch> prefetches = nest_.prefetches;
    for (Prefetch& prefetch : prefetches) prefetch.turn = ir::Rewriter(first_point())(prefetch.turn);
    Evaluator(builder_, lane_, std::move(prefetches), nest_.spares_divider,
              is_whole ? nest_.blocking.unrolled : 1)
        .run(stores);
  }

  void add_stores(const std::vector<ir::Store>& at_one_point, const ir::Bindings& point,
                  const std::optional<Index>& mask, ir::Rewriter& without_lane_guards,
                  std::vector<ir::Store>& stores) const {
    ir::Rewriter at_point(point);
    for (ir::Store store : at_one_point) {
      for (Expr* part : {&store.place, &store.value}) {
        *part = without_lane_guards(at_point(*part));
        if (mask) *part = masked(*part, *mask, lane_);
      }
      if (store.place->is(ir::ExprNode::Kind::load)) stores.push_back(store);
    }
  }

  ir::Address address_at(Expr access, const ir::Bindings& point, bool written) {
    return builder_.address(access->array(), ir::Rewriter(point)(access->indices[0]), written);
  }

  void sort_row() {
    constexpr std::int64_t scratch_bytes_an_element = 32;
    const ir::Store& store = nest_.stage.stores[0];
    const Axis& row = nest_.stage.axes.back();
    ir::Bindings point = first_point();
    point.emplace_back(row.symbol, 0);
    const int scratch = program_.add_array({.storage = ir::Storage::tile,
                                            .dtype = ir::DType::u8,
                                            .shape = {row.extent * scratch_bytes_an_element}});
    builder_.call_for_effect(nest_.stage.kind == ir::Stage::Kind::sort ? "sort" : "argsort",
                             {.dtype = store.value->dtype},
                             {address_at(store.value, point, false), address_at(store.place, point, true),
                              row.extent, builder_.address(scratch, 0, true)});
  }

  void transpose_block() {
    const Blocking& blocking = nest_.blocking;
    const ir::Store& store = nest_.stage.stores[0];
    const ir::Bindings point = first_point();
    const auto length = [&](const ir::Symbol& axis) {
      const Span& span = spans_[nest_.stage.find_axis(axis) - nest_.stage.axes.data()];
      return min(span.length.value_or(blocking.lanes), blocking.lanes);
    };
    const auto stride = [&](Expr access, const ir::Symbol& axis) {
      return ir::Rewriter(point)(*lane_stride(access, axis, blocking.lanes));
    };
    std::vector<ir::Argument> arguments{
        address_at(store.value, point, false), stride(store.value, blocking.vector_axis),
        address_at(store.place, point, true), stride(store.place, blocking.row_axis)};
    const ir::Value form{.dtype = store.value->dtype, .lanes = blocking.lanes};
    const Index rows = length(blocking.vector_axis);
    const Index columns = length(blocking.row_axis);
    builder_.branch(
        rows + columns - 2 * blocking.lanes, [&] { builder_.call_for_effect("transpose", form, arguments); },
        [&] {
          arguments.insert(arguments.end(), {rows, columns});
          builder_.call_for_effect("transpose_edge", form, arguments);
        });
  }

  ir::Program& program_;
  const ScheduledKernel& kernel_;
  Nest nest_;
  Builder& builder_;
  std::map<int, Axis> lanes_;
  Axis lane_;  // of the current register tile
  std::vector<ir::Store> stores_;
  std::vector<Span> spans_;  // for the axes so far
};

}  // namespace

std::vector<Statement> build_task(ir::Program& program, const ScheduledKernel& kernel, Builder& builder) {
  // The first word of the scratch reports a bad index; the rest of its header holds keys.
  constexpr std::uint64_t key_slots = ir::scratch_header_bytes / 8;
  std::uint64_t slot = 1;
  const auto add_nest = [&](const Nest& nest) {
    builder.add(
        {.kind = Statement::Kind::comment, .text = fmt::format("{}", fmt::join(nest.stage.ops, ", "))});
    std::vector<Statement> body =
        builder.block(nullptr, [&] { NestBuilder(program, kernel, nest, builder).run(); });
    if (nest.key && slot < key_slots) {
      builder.add({.kind = Statement::Kind::memoised,
                   .arguments = {*nest.key + 1},
                   .number = slot++,
                   .body = std::move(body)});
    } else {
      std::ranges::move(body, std::back_inserter(builder.scope()->statements));
    }
  };
  const std::function<void(std::span<const Nest>, std::size_t)> add_rounds = [&](std::span<const Nest> nests,
                                                                                 std::size_t depth) {
    if (depth < nests[0].rounds.size())
      return builder.loop(nests[0].rounds[depth], [&] { add_rounds(nests, depth + 1); });
    std::ranges::for_each(nests, add_nest);
  };
  return builder.block(nullptr, [&] {
    for (const auto& [symbol, value] : kernel.per_task)
      builder.add({.kind = Statement::Kind::bind, .arguments = {value}, .symbol = symbol});
    for (auto first = kernel.nests.begin(); first != kernel.nests.end();) {
      const auto end = std::find_if(first, kernel.nests.end(),
                                    [&](const Nest& nest) { return nest.rounds != first->rounds; });
      add_rounds({std::exchange(first, end), end}, 0);
    }
  });
}

}  // namespace tenweld::compiler
