#include "ir/stages.h"

#include <algorithm>
#include <utility>

namespace tenweld::ir {
namespace {

std::vector<int> distinct(std::vector<int> arrays) {
  std::ranges::sort(arrays);
  arrays.erase(std::unique(arrays.begin(), arrays.end()), arrays.end());
  return arrays;
}

}  // namespace

Index flat_index(const std::vector<Index>& indices, const Shape& shape) {
  Index flat;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    flat = recombine(flat * shape[axis] + indices[axis]);
  return flat;
}

void Array::lay_out(const std::vector<std::size_t>& order) {
  strides.resize(order.size());
  Index stride = 1;
  for (const std::size_t dimension : order)
    strides[dimension] = std::exchange(stride, stride * shape[dimension]);
}

Index Array::offset_of(const std::vector<Index>& indices) const {
  if (strides.empty()) return flat_index(indices, shape);
  Index sum;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) sum = sum + strides[axis] * indices[axis];
  return recombine(sum);
}

std::vector<Expr> Stage::values() const {
  std::vector<Expr> roots;
  for (const Store& store : stores) {
    roots.push_back(store.value);
    for (const Expr part : parts(store.place)) roots.push_back(part);
  }
  return roots;
}

std::vector<Expr> Stage::loads() const {
  std::vector<Expr> found = nodes();
  std::erase_if(found, [](Expr node) { return !node->is(ExprNode::Kind::load); });
  return found;
}

std::vector<Expr> Stage::accesses() const {
  std::vector<Expr> found = loads();
  for (const Store& store : stores) found.push_back(store.place);
  return found;
}

const Axis* Stage::find_axis(const Symbol& symbol) const {
  const auto found = std::ranges::find(axes, symbol, &Axis::symbol);
  return found != axes.end() ? &*found : nullptr;
}

void Stage::rewrite_values(Rewriter& rewriter) {
  for (Store& store : stores) {
    store = {rewriter.with_rewritten_parts(store.place), rewriter(store.value), store.combiner};
  }
}

void Stage::rewrite_values_and_places(Rewriter& rewriter) {
  for (Store& store : stores) store = {rewriter(store.place), rewriter(store.value), store.combiner};
}

void Stage::rename_axes(const Bindings& names) {
  Rewriter rewriter(names);
  rewrite_values_and_places(rewriter);
  for (Axis& axis : axes) axis.symbol = rewriter(Index(axis.symbol)).as_atom();
}

int Kernel::halo() const { return std::ranges::max_element(stages, {}, &Stage::halo)->halo; }

std::vector<int> Kernel::arrays_read() const {
  std::vector<int> arrays;
  for (const Stage& stage : stages) {
    for (const Expr access : stage.kind == Stage::Kind::update ? stage.accesses() : stage.loads()) {
      arrays.push_back(access->array());
    }
  }
  return distinct(std::move(arrays));
}

std::vector<int> Kernel::arrays_written() const {
  std::vector<int> arrays;
  for (const Stage& stage : stages) {
    for (const Store& store : stage.stores) arrays.push_back(store.place->array());
  }
  return distinct(std::move(arrays));
}

Kernel kernel_of(Stage stage) {
  Kernel kernel{.shared = stage.axes};
  std::erase_if(kernel.shared, [](const Axis& axis) { return axis.ordered; });
  kernel.stages.push_back(std::move(stage));
  return kernel;
}

int Program::add_array(Array array) {
  arrays.push_back(std::move(array));
  return static_cast<int>(arrays.size()) - 1;
}

Expr Program::load(int array, std::vector<Index> indices) const {
  return pool->load(array, arrays[array].dtype, std::move(indices));
}

std::vector<Index> indices_of(const std::vector<Axis>& axes) {
  std::vector<Index> indices;
  for (const Axis& axis : axes) indices.emplace_back(axis.symbol);
  return indices;
}

Shape extents_of(const std::vector<Axis>& axes) {
  Shape extents;
  for (const Axis& axis : axes) extents.push_back(axis.extent);
  return extents;
}

}  // namespace tenweld::ir
