#include "compiler/lower.h"

#include <algorithm>

#include "compiler/measure.h"
#include "compiler/views.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Combiner;
using ir::DType;
using ir::Expr;
using ir::Index;
using ir::Node;
using ir::NodeId;
using ir::Op;
using ir::Stage;
using Kind = ir::ExprNode::Kind;

// The elements of a shape. An axis of length 1 needs no loop.
struct Domain {
  explicit Domain(ir::Shape extents) : shape(std::move(extents)) {
    for (const Index& extent : shape) {
      if (extent != 1) axes.push_back(ir::new_axis("i", extent));
      at.push_back(extent == 1 ? Index(0) : Index(axes.back().symbol));
    }
  }

  void keep_in_order(const Index& index) {
    for (Axis& axis : axes) axis.ordered |= index.as_atom() == axis.symbol;
  }

  ir::Shape shape;
  std::vector<Axis> axes;
  std::vector<Index> at;
};

// A node's value at the point `at`.
struct Source {
  std::vector<Index> at;
  Expr value = nullptr;
};

// No CPU computes in 16-bit floats; f32 has enough digits that rounding its result is exact.
Expr widened(Expr value) { return ir::is_half(value->dtype) ? cast(value, DType::f32) : value; }

class Lowering {
 public:
  explicit Lowering(const ir::Graph& graph) : graph_(graph), uses_(graph.nodes().size()) {}

  ir::Program run() && {
    program_.symbols = graph_.symbols;
    program_.in_place.assign(graph_.outputs.size(), -1);
    for (const NodeId output : graph_.outputs) uses_[output] += 2;
    for (const Node& node : graph_.nodes()) {
      const bool sums = node.op == Op::reduce && node.combiner == Combiner::sum;
      for (const NodeId operand : node.operands) uses_[operand] += sums ? 1 : 2;
    }
    for (const Node& node : graph_.nodes()) {
      Domain domain(node.shape);
      const Expr value =
          stays_inside_sum(static_cast<NodeId>(sources_.size())) ? nullptr : lower(node, domain);
      sources_.push_back({domain.at, value});
    }
    for (std::size_t slot = 0; slot < graph_.outputs.size(); ++slot) lower_output(static_cast<int>(slot));
    return std::move(program_);
  }

 private:
  [[nodiscard]] bool stays_inside_sum(NodeId id) const {
    return graph_[id].op == Op::multiply && uses_[id] == 1;
  }

  Expr read(NodeId id, const std::vector<Index>& at) {
    const Source& source = sources_[id];
    if (source.value == nullptr) return elementwise(graph_[id], at);
    ir::Bindings bindings;
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      if (const ir::Symbol symbol = source.at[axis].as_atom()) bindings.emplace_back(symbol, at[axis]);
    }
    return substitute(source.value, std::move(bindings));
  }

  Expr read_broadcast(NodeId id, const std::vector<Index>& at) {
    return read(id, broadcast_indices(graph_[id].shape, at));
  }

  void add_stage(Stage::Kind kind, const Domain& domain, const ir::Store& store, std::string op) {
    program_.kernels.push_back(ir::kernel_of({kind, domain.axes, {store}, {std::move(op)}}));
  }

  Expr materialise(const Domain& domain, Expr value, std::string op, Stage::Kind kind = Stage::Kind::map) {
    const Expr place =
        program_.load(program_.add_array({.dtype = value->dtype, .shape = domain.shape}), domain.at);
    add_stage(kind, domain, {place, value}, std::move(op));
    return place;
  }

  // A row-major copy of the node that nothing else reads.
  int copy_of(NodeId id) {
    const Domain domain(graph_[id].shape);
    return materialise(domain, read(id, domain.at), "copy")->array();
  }

  Expr lower(const Node& node, Domain& domain) {
    ir::ExprPool& pool = *program_.pool;
    if (product(node.shape) == 0) {
      if (node.op == Op::scatter) check_without_writing(node);
      return pool.literal({node.dtype, 0});
    }
    if (ir::is_view(node.op)) return view(node, domain);
    const std::string op = label(node);
    switch (node.op) {
      case Op::input: return input(node, domain);
      case Op::parameter: return pool.make({.kind = Kind::parameter, .dtype = node.dtype, .bits = node.bits});
      case Op::literal: return pool.literal({node.dtype, node.bits});
      case Op::size: return pool.index(node.attributes[0]);
      case Op::iota: return materialise(domain, pool.index(domain.at[node.attributes[0].constant()]), op);
      case Op::pad: return materialise(domain, pad(node, domain.at), op);
      case Op::concat: return materialise(domain, concat(node, node.operands, domain.at), op);
      case Op::reduce: return materialise(domain, reduction(node, domain.at), op);
      case Op::scan: return scan(node, domain);
      case Op::gather: return materialise(domain, gather(node, domain), op);
      case Op::scatter:
      case Op::update: return program_.load(overwrite(node), domain.at);
      case Op::sort:
      case Op::argsort: return sort(node, domain);
      default: return materialise(domain, elementwise(node, domain.at), op);
    }
  }

  Expr input(const Node& node, const Domain& domain) {
    const ir::Input& input = graph_.inputs[node.bits];
    return program_.load(program_.add_array({.storage = ir::Storage::input,
                                             .dtype = node.dtype,
                                             .shape = node.shape,
                                             .strides = node.attributes,
                                             .slot = static_cast<int>(node.bits),
                                             .constant = input.constant,
                                             .donated_to = input.donated_to}),
                         domain.at);
  }

  Expr view(const Node& node, const Domain& domain) {
    const Expr value = read(node.operands[0], view_indices(node, graph_[node.operands[0]].shape, domain.at));
    return has_tangled_indices(value) ? materialise(domain, value, label(node)) : value;
  }

  Expr elementwise(const Node& node, const std::vector<Index>& at) {
    std::vector<Expr> operands;
    for (const NodeId operand : node.operands) operands.push_back(read_broadcast(operand, at));
    if (node.op == Op::cast || node.op == Op::bitcast || node.op == Op::select) {
      return program_.pool->make(
          {.kind = Kind::apply, .dtype = node.dtype, .op = node.op, .operands = operands});
    }
    std::ranges::transform(operands, operands.begin(), widened);
    return cast(apply(node.op, std::move(operands)), node.dtype);
  }

  Expr pad(const Node& node, const std::vector<Index>& at) {
    const ir::Shape& inner = graph_[node.operands[0]].shape;
    const Expr fill = read(node.operands[1], {});
    if (product(inner) == 0) return fill;
    std::vector<Index> inside;
    for (std::size_t axis = 0; axis < at.size(); ++axis) inside.push_back(at[axis] - node.attributes[axis]);
    Expr value = read(node.operands[0], inside);
    for (std::size_t axis = at.size(); axis-- > 0;) {
      value = guard(inside[axis], guard(inner[axis] - 1 - inside[axis], value, fill), fill);
    }
    return value;
  }

  // A binary search for the piece.
  Expr concat(const Node& node, std::span<const NodeId> pieces, std::vector<Index> at) {
    if (pieces.size() == 1) return read(pieces[0], at);
    const std::int64_t axis = node.attributes[0].constant();
    const auto front = pieces.first(pieces.size() / 2);
    const Expr before = concat(node, front, at);
    for (const NodeId piece : front) at[axis] = at[axis] - graph_[piece].shape[axis];
    return guard(at[axis], concat(node, pieces.subspan(front.size()), at), before);
  }

  Expr reduction(const Node& node, const std::vector<Index>& at) {
    const ir::Shape& shape = graph_[node.operands[0]].shape;
    std::vector<Axis> axes;
    std::vector<Index> from = at;
    for (const Index& axis : node.attributes) {
      axes.push_back(ir::new_axis("k", shape[axis.constant()]));
      from.insert(from.begin() + axis.constant(), Index(axes.back().symbol));
    }
    std::vector<Expr> operands{widened(read(node.operands[0], from))};
    if (ir::finds_position(node.combiner)) {
      const Index position(axes[0].symbol);
      operands.push_back(
          program_.pool->index(position, fits(position, DType::i32) ? DType::i32 : DType::i64));
    }
    return cast(reduce(node.combiner, std::move(axes), std::move(operands)), node.dtype);
  }

  Expr scan(const Node& node, Domain& domain) {
    const Index& along = domain.at[node.attributes[0].constant()];
    Expr value = widened(read(node.operands[0], domain.at));
    if (along.is_constant()) return read(node.operands[0], domain.at);
    domain.keep_in_order(along);
    // A running sum can't be blocked, so it gets its accuracy from a wider total.
    if (node.combiner == Combiner::sum && value->dtype == DType::f32) value = cast(value, DType::f64);
    const Expr running = program_.pool->make({.kind = Kind::scan,
                                              .dtype = value->dtype,
                                              .combiner = node.combiner,
                                              .operands = {value},
                                              .indices = {along}});
    return materialise(domain, cast(running, node.dtype), label(node), Stage::Kind::scan);
  }

  Expr checked(const Node& node, Expr index, const Index& extent) {
    const bool narrow = size_of(index->dtype) <= 4 && fits(extent, DType::i32);
    const unsigned flags = (node.bits != 0 ? ir::ExprNode::counts_from_end : 0U) |
                           (node.op == Op::scatter ? ir::ExprNode::for_scatter : 0U);
    return program_.pool->make({.kind = Kind::checked,
                                .dtype = narrow ? DType::i32 : DType::i64,
                                .bits = flags,
                                .operands = {index},
                                .indices = {extent}});
  }

  // A bad index in an argument must be found before any donated input is overwritten.
  void check_early(const Node& node, NodeId indices, const Index& extent) {
    if (std::ranges::all_of(graph_.inputs, [](const ir::Input& input) { return input.donated_to < 0; }))
      return;
    NodeId origin = indices;
    while (ir::is_view(graph_[origin].op) || graph_[origin].op == Op::cast)
      origin = graph_[origin].operands[0];
    if (graph_[origin].op != Op::input && graph_[origin].op != Op::parameter) return;
    const Domain all(graph_[indices].shape);
    add_check(all, checked(node, read(indices, all.at), extent));
  }

  void add_check(const Domain& domain, Expr check) {
    materialise(Domain({}), reduce(Combiner::max, domain.axes, {check}), "check", Stage::Kind::check);
  }

  // An empty array has no place for any value, and dropping them would hide that.
  void check_without_writing(const Node& scatter) {
    const Domain values(graph_[scatter.operands[1]].shape);
    for (const Expr check : indexed_element(scatter, values).second) add_check(values, check);
  }

  // The element that a gather reads or a scatter writes, and the checks on its indices.
  std::pair<std::vector<Index>, std::vector<Expr>> indexed_element(const Node& node, const Domain& domain) {
    std::vector<Index> at;
    std::vector<Expr> checks;
    auto indices = node.operands.begin() + (node.op == Op::gather ? 1 : 2);
    for (const Index& walker : node.attributes) {
      if (walker != ir::indexed) {
        at.push_back(domain.at[walker.constant()]);
        continue;
      }
      const Index& extent = graph_[node.operands[0]].shape[at.size()];
      check_early(node, *indices, extent);
      checks.push_back(checked(node, read_broadcast(*indices++, domain.at), extent));
      at.push_back(program_.pool->position(checks.back(), extent));
    }
    return {at, checks};
  }

  // The checks must run even if the value turns out not to depend on the indices.
  Expr after(Expr value, const std::vector<Expr>& checks) const {
    for (const Expr check : checks) {
      value = program_.pool->make({.kind = Kind::after, .dtype = value->dtype, .operands = {value, check}});
    }
    return value;
  }

  Expr gather(const Node& node, const Domain& domain) {
    const auto [at, checks] = indexed_element(node, domain);
    return after(read(node.operands[0], at), checks);
  }

  int overwrite(const Node& node) {
    const int array = copy_of(node.operands[0]);
    if (const Expr old = sources_[node.operands[0]].value; old->is(Kind::load)) {
      program_.arrays[array].updates = old->array();
    } else {
      program_.arrays[array].updates = array;
    }
    Domain domain(graph_[node.operands[1]].shape);
    if (product(domain.shape) == 0) return array;
    // Through a copy, so that the update itself need never read the old value.
    const Expr value = program_.load(copy_of(node.operands[1]), domain.at);
    if (node.op == Op::update) {
      add_stage(Stage::Kind::update, domain,
                {program_.load(array, view_indices(node, node.shape, domain.at)), value}, label(node));
      return array;
    }
    const auto [at, checks] = indexed_element(node, domain);
    // Only elements that differ on an axis of the result itself are sure not to collide.
    for (const Index& index : domain.at) {
      if (!index.is_constant() && !std::ranges::contains(at, index)) domain.keep_in_order(index);
    }
    add_stage(Stage::Kind::update, domain, {program_.load(array, at), after(value, checks), node.combiner},
              label(node));
    return array;
  }

  Expr sort(const Node& node, Domain& domain) {
    if (domain.at.back().is_constant()) {
      return node.op == Op::sort ? read(node.operands[0], domain.at) : program_.pool->index(0);
    }
    domain.keep_in_order(domain.at.back());
    Expr rows = read(node.operands[0], domain.at);
    if (!is_whole_array(program_, rows, domain.axes))
      rows = program_.load(copy_of(node.operands[0]), domain.at);
    const Expr place =
        program_.load(program_.add_array({.dtype = node.dtype, .shape = node.shape}), domain.at);
    add_stage(node.op == Op::sort ? Stage::Kind::sort : Stage::Kind::argsort, domain, {place, rows},
              label(node));
    return place;
  }

  void lower_output(int slot) {
    const NodeId id = graph_.outputs[slot];
    if (product(graph_[id].shape) == 0) return;
    const Domain domain(graph_[id].shape);
    const Expr value = read(id, domain.at);
    const bool adopts = is_whole_array(program_, value, domain.axes) &&
                        program_.arrays[value->array()].storage == ir::Storage::temporary;
    ir::Array& array = program_.arrays[adopts ? value->array() : copy_of(id)];
    array.storage = ir::Storage::output;
    array.slot = slot;
  }

  const ir::Graph& graph_;
  std::vector<int> uses_;  // 1 for a single use by a sum; any other use counts 2
  std::vector<Source> sources_;
  ir::Program program_;
};

}  // namespace

ir::Program lower(const ir::Graph& graph) { return Lowering(graph).run(); }

}  // namespace tenweld::compiler
