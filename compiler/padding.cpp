#include "compiler/padding.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "compiler/measure.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;
using ir::Stage;
using Kind = ir::ExprNode::Kind;

// A stage that stores `value` in a box, and a literal around it.
struct Padding {
  std::vector<Index> first;
  ir::Shape shape;
  Expr value = nullptr;
  Expr fill = nullptr;
};

std::optional<Padding> padding_of(const ir::Program& program, const ir::Kernel& kernel) {
  const Stage& stage = kernel.stages[0];
  const Expr place = stage.stores[0].place;
  const ir::Array& padded = program.arrays[place->array()];
  Padding box{std::vector<Index>(padded.shape.size()), padded.shape, stage.stores[0].value};
  if (kernel.setup || kernel.stages.size() > 1 || stage.stores.size() > 1 || stage.kind != Stage::Kind::map ||
      !box.value->is(Kind::guard) || !is_plain_temporary(padded))
    return std::nullopt;
  box.fill = box.value->operands[1];
  std::vector<Index> after(padded.shape.size());
  for (; box.value->is(Kind::guard) && box.value->operands[1] == box.fill;
       box.value = box.value->operands[0]) {
    const Index& test = box.value->indices[0];
    const auto is_bounded = [&](const auto& dimension) {
      auto [at, extent, low, high] = dimension;
      const Index before = at - test;
      const Index behind = extent - 1 - at - test;
      if (before.is_constant() && low == 0) return (low = before).constant() > 0;
      return behind.is_constant() && high == 0 && (high = behind).constant() > 0;
    };
    if (std::ranges::none_of(std::views::zip(place->indices, padded.shape, box.first, after), is_bounded))
      return std::nullopt;
  }
  for (auto [extent, low, high] : std::views::zip(box.shape, box.first, after)) extent = extent - low - high;
  const auto is_an_extent = [](const Index& extent) { return extent.interval().low >= 0; };
  return box.fill->is(Kind::literal) && std::ranges::all_of(box.shape, is_an_extent) ? std::optional(box)
                                                                                     : std::nullopt;
}

// Smallest stride first.
std::vector<std::size_t> order_in_memory(const ir::Array& array) {
  auto order =
      std::views::iota(0UZ, array.shape.size()) | std::views::reverse | std::ranges::to<std::vector>();
  if (!array.strides.empty())
    std::ranges::stable_sort(order, {},
                             [&](std::size_t dimension) { return estimate(array.strides[dimension]); });
  return order;
}

// The inside of the box as a new array, which the stage is left to copy.
Stage interior_of(ir::Program& program, Stage& stage, const Padding& box) {
  ir::Store& store = stage.stores[0];
  ir::Array array = program.arrays[store.place->array()];
  array.shape = box.shape;
  if (!array.strides.empty()) array.lay_out(order_in_memory(array));
  const int number = program.add_array(std::move(array));

  Stage interior{.ops = std::exchange(stage.ops, {"pad"})};
  std::erase(interior.ops, "pad");
  if (interior.ops.empty()) interior.ops = stage.ops;
  ir::Bindings shifted;
  std::vector<Index> written, read;
  for (const auto& [at, first, extent] : std::views::zip(store.place->indices, box.first, box.shape)) {
    read.push_back(at - first);
    written.emplace_back(0);
    if (extent != 1) written.back() = Index(interior.axes.emplace_back(ir::new_axis("i", extent)).symbol);
    if (const ir::Symbol symbol = at.as_atom()) shifted.emplace_back(symbol, written.back() + first);
  }
  interior.stores = {{program.load(number, written), substitute(box.value, shifted)}};
  const std::function<Expr(Expr)> from_array = [&](Expr node) {
    return node == box.value ? program.load(number, read)
                             : guard(node->indices[0], from_array(node->operands[0]), box.fill);
  };
  store.value = from_array(store.value);
  return interior;
}

// Whether the kernel would find the same elements of the array, were its rows further apart.
bool keeps_to_dimensions(const ir::Program& program, const ir::Kernel& kernel, int array) {
  const auto is_inside = [](const auto& dimension) {
    const auto& [at, extent] = dimension;
    return provably_less_equal(0, at) && provably_less_equal(at, extent - 1);
  };
  return std::ranges::all_of(kernel.stages, [&](const Stage& stage) {
    return std::ranges::all_of(stage.accesses(), [&](Expr access) {
      return access->array() != array ||
             (!stage.sorts() &&
              std::ranges::all_of(std::views::zip(access->indices, program.arrays[array].shape), is_inside));
    });
  });
}

// A stage for each padded dimension, over the slices on both sides of the box.
ir::Kernel border_of(const ir::Program& program, const Stage& copy, const Padding& box) {
  const Expr place = copy.stores[0].place;
  ir::Kernel kernel{.shared = copy.axes};
  for (const auto& [at, first, inside, whole] :
       std::views::zip(place->indices, box.first, box.shape, program.arrays[place->array()].shape)) {
    if (inside == whole) continue;
    const Axis slice = ir::new_axis("i", whole - inside);
    const Index position(slice.symbol);
    const Index past_the_box = min(max(position - first + 1, 0), 1) * inside;
    Stage& stage = kernel.stages.emplace_back(
        Stage{Stage::Kind::update,
              copy.axes,
              {{substitute(place, {{at.as_atom(), position + past_the_box}}), box.fill}},
              copy.ops});
    *std::ranges::find(stage.axes, at.as_atom(), &Axis::symbol) = slice;
    std::erase_if(kernel.shared, [&](const Axis& axis) { return axis.symbol == at.as_atom(); });
  }
  return kernel;
}

}  // namespace

void separate_padding(ir::Program& program) {
  std::vector<bool> is_reduced(program.arrays.size());
  std::vector<ir::Kernel> kernels;
  for (ir::Kernel& kernel : program.kernels) {
    Stage& stage = kernel.stages[0];
    is_reduced[stage.stores[0].place->array()] =
        stage.kind == Stage::Kind::map && stage.stores[0].value->reduces;
    const std::optional<Padding> box = padding_of(program, kernel);
    const auto is_whole_result = [&](Expr load) {
      return is_reduced[load->array()] && product(program.arrays[load->array()].shape) == product(box->shape);
    };
    const auto is_in_place_already = [&] {
      return box->value->is(Kind::load) && program.arrays[box->value->array()].shape == box->shape;
    };
    if (box && !box->value->reduces && std::ranges::any_of(stage.loads(), is_whole_result) &&
        !is_in_place_already())
      kernels.push_back(ir::kernel_of(interior_of(program, stage, *box)));
    kernels.push_back(std::move(kernel));
  }
  program.kernels = std::move(kernels);
}

void pad_in_place(ir::Program& program) {
  std::vector<std::vector<ir::Kernel*>> users(program.arrays.size());
  for (ir::Kernel& kernel : program.kernels) {
    for (const int array : kernel.arrays_read()) users[array].push_back(&kernel);
    for (const int array : kernel.arrays_written()) users[array].push_back(&kernel);
  }
  std::vector<bool> has_moved(program.arrays.size());
  for (ir::Kernel& kernel : program.kernels) {
    const std::optional<Padding> box = padding_of(program, kernel);
    if (!box || !box->value->is(Kind::load)) continue;
    const Expr place = kernel.stages[0].stores[0].place;
    const int source = box->value->array();
    const ir::Array& inner = program.arrays[source];
    const auto shifted = [&](std::vector<Index> indices) {
      for (auto [at, first] : std::views::zip(indices, box->first)) at = at + first;
      return indices;
    };
    const auto can_move = [&](const ir::Kernel* user) {
      return user == &kernel || keeps_to_dimensions(program, *user, source);
    };
    if (!is_plain_temporary(inner) || has_moved[source] || inner.shape != box->shape ||
        shifted(box->value->indices) != place->indices ||
        order_in_memory(inner)[0] != order_in_memory(program.arrays[place->array()])[0] ||
        !std::ranges::all_of(users[source], can_move))
      continue;
    kernel = border_of(program, kernel.stages[0], *box);
    has_moved[place->array()] = true;
    ir::Rewriter into_padded([&](Expr node, ir::Rewriter& rewriter) -> Expr {
      if (!node->is(Kind::load) || node->array() != source) return nullptr;
      return program.load(place->array(), shifted(rewriter.with_rewritten_parts(node)->indices));
    });
    for (ir::Kernel* user : users[source]) {
      for (Stage& stage : user->stages) stage.rewrite_values_and_places(into_padded);
    }
  }
}

}  // namespace tenweld::compiler
