#include "compiler/layout.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>

#include "compiler/measure.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;

constexpr double fewest_channels = 8;

// The axes of channels, if the stage is a contraction that slides a window. A convolution sums over them. Its
// weights' gradient sums over the positions instead, and keeps them.
std::vector<ir::Symbol> channels_of(const ir::Stage& stage) {
  if (!is_contraction(stage)) return {};
  for (const Expr reduction : reductions_of(stage)) {
    const std::vector<Expr> loads = streamed_loads(reduction);
    const auto plain_axes = [](Expr load, const std::vector<Axis>& axes) {
      std::vector<ir::Symbol> plain;
      for (const Axis& axis : axes) {
        if (estimate(axis.extent) >= fewest_channels &&
            std::ranges::contains(load->indices, Index(axis.symbol)))
          plain.push_back(axis.symbol);
      }
      return plain;
    };
    const auto sliding = [](Expr load, const std::vector<Axis>& axes) {
      double extent = 1;
      for (const Axis& axis : axes) {
        if (load->depends_on(axis.symbol) && !std::ranges::contains(load->indices, Index(axis.symbol)))
          extent *= estimate(axis.extent);
      }
      return extent;
    };
    for (const Expr load : loads) {
      const std::vector<ir::Symbol> summed = plain_axes(load, reduction->axes);
      const double taps = sliding(load, stage.axes);
      if (summed.empty() || sliding(load, reduction->axes) == 1) continue;
      if (taps == 1 || taps * 2 > sliding(load, reduction->axes)) return {summed.back()};
      std::vector<ir::Symbol> kept;
      for (const Expr each : loads) kept.append_range(plain_axes(each, stage.axes));
      return kept;
    }
  }
  return {};
}

// The axis of channels, if the stage slides a window over each of them apart, and its input comes from a
// contraction.
ir::Symbol depthwise_channel(const ir::Stage& stage, const std::vector<bool>& follows_contraction) {
  if (is_contraction(stage)) return nullptr;
  for (const Expr reduction : reductions_of(stage)) {
    const std::vector<Expr> loads = streamed_loads(reduction);
    if (loads.size() != 2) continue;
    const auto [filter, image] =
        std::ranges::minmax(loads, {}, [&](Expr load) { return footprint(load, stage.axes); });
    const auto channel =
        std::ranges::find_if(stage.axes, [&](const Axis& axis) { return filter->depends_on(axis.symbol); });
    const auto slides = [](const Index& index) { return index.terms().size() > 1; };
    if (follows_contraction[image->array()] && channel != stage.axes.end() &&
        estimate(channel->extent) >= 2 * fewest_channels && std::ranges::any_of(image->indices, slides))
      return channel->symbol;
  }
  return nullptr;
}

// As in the gradient of a dense layer that follows convolutions. Another layout would split its long axis.
bool is_flattened_into_outputs(const ir::Stage& stage, Expr load) {
  const auto is_divided = [&](const Axis& axis) {
    return std::ranges::count_if(load->indices, [&](const Index& index) {
             return !periods_along(index, axis.symbol).empty();
           }) > 1;
  };
  return std::ranges::any_of(stage.axes, is_divided) && is_contraction(stage) && channels_of(stage).empty();
}

// The dimension that the load walks together with its last, as one axis: heads that are joined again.
std::optional<std::size_t> joined_to_last(Expr load) {
  const ir::Atom last = load->indices.empty() ? nullptr : load->indices.back().as_atom();
  if (!last || last->kind != ir::AtomNode::Kind::mod || estimate(last->right) < fewest_channels)
    return std::nullopt;
  const auto found = std::ranges::find(load->indices, floor_div(last->left, last->right));
  if (load->indices.end() - found <= 2) return std::nullopt;
  return found - load->indices.begin();
}

// The last of the dimensions gets the stride 1.
void make_innermost(ir::Array& array, const std::vector<std::size_t>& dimensions) {
  std::vector<std::size_t> order(array.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t other) { return std::ranges::contains(dimensions, other); });
  order.append_range(dimensions);
  std::ranges::reverse(order);
  array.lay_out(order);
}

}  // namespace

void layout(ir::Program& program) {
  std::vector<bool> is_free(program.arrays.size());
  std::vector<bool> follows_contraction(program.arrays.size());
  int depthwise_stages = 0;  // one alone doesn't repay the transposes around it
  for (const ir::Kernel& kernel : program.kernels) {
    const ir::Stage& stage = kernel.stages[0];
    const int array = stage.stores[0].place->array();
    is_free[array] = stage.kind == ir::Stage::Kind::map &&
                     program.arrays[array].storage == ir::Storage::temporary &&
                     program.arrays[array].updates < 0;
    depthwise_stages += depthwise_channel(stage, follows_contraction) ? 1 : 0;
    follows_contraction[array] = is_contraction(stage);
    for (const Expr load : stage.loads()) {
      if (follows_contraction[load->array()]) follows_contraction[array] = true;
      const std::optional<std::size_t> heads = joined_to_last(load);
      if (heads && is_free[load->array()] && is_contraction(stage)) {
        make_innermost(program.arrays[load->array()], {*heads, load->indices.size() - 1});
        is_free[load->array()] = false;
      }
      if (is_flattened_into_outputs(stage, load)) is_free[load->array()] = false;
    }
    if (stage.sorts()) is_free[stage.stores[0].value->array()] = false;
  }

  std::vector<std::optional<std::size_t>> innermost(program.arrays.size());
  for (const ir::Kernel& kernel : program.kernels | std::views::reverse) {
    const ir::Stage& stage = kernel.stages[0];
    const Expr place = stage.stores[0].place;
    std::vector<ir::Symbol> channels = channels_of(stage);
    if (const ir::Symbol channel = depthwise_channel(stage, follows_contraction);
        channel && depthwise_stages > 1)
      channels.push_back(channel);
    if (const auto chosen = innermost[place->array()]) {
      channels.push_back(place->indices[*chosen].as_atom());
      // A 1 x 1 convolution inside such a chain has no window to be known by.
      for (const Expr reduction : reductions_of(stage)) {
        if (is_contraction(stage))
          channels.push_back(std::ranges::max(reduction->axes, {}, [](const Axis& axis) {
                               return estimate(axis.extent);
                             }).symbol);
      }
    }
    for (const Expr load : stage.loads()) {
      const auto dimension = std::ranges::find_if(load->indices, [&](const Index& index) {
        return !index.is_constant() && std::ranges::contains(channels, index.as_atom());
      });
      if (dimension == load->indices.end() || !is_free[load->array()] || innermost[load->array()]) continue;
      innermost[load->array()] = dimension - load->indices.begin();
      make_innermost(program.arrays[load->array()], {*innermost[load->array()]});
    }
  }
}

}  // namespace tenweld::compiler
