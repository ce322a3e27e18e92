#include "compiler/layout.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "compiler/measure.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Index;

constexpr double fewest_channels = 8;

// The axis of channels, if the stage slides a window along other axes while it sums over that one.
ir::Symbol summed_channels(const ir::Stage& stage) {
  if (!is_contraction(stage)) return nullptr;
  for (const Expr reduction : reductions_of(stage)) {
    for (const Expr load : streamed_loads(reduction)) {
      const Axis* channels = nullptr;
      bool slides = false;
      for (const Axis& axis : reduction->axes) {
        const bool is_plain = std::ranges::find(load->indices, Index(axis.symbol)) != load->indices.end();
        if (is_plain && estimate(axis.extent) >= fewest_channels) channels = &axis;
        slides |= !is_plain && load->depends_on(axis.symbol);
      }
      if (channels != nullptr && slides) return channels->symbol;
    }
  }
  return nullptr;
}

void make_innermost(ir::Array& array, std::size_t dimension) {
  array.strides.assign(array.shape.size(), 1);
  Index stride = array.shape[dimension];
  for (std::size_t other = array.shape.size(); other-- > 0;) {
    if (other == dimension) continue;
    array.strides[other] = stride;
    stride = stride * array.shape[other];
  }
}

}  // namespace

void layout(ir::Program& program) {
  std::vector<bool> is_free(program.arrays.size());
  for (const ir::Kernel& kernel : program.kernels) {
    const ir::Stage& stage = kernel.stages[0];
    const int array = stage.stores[0].place->array();
    is_free[array] = stage.kind == ir::Stage::Kind::map &&
                     program.arrays[array].storage == ir::Storage::temporary &&
                     program.arrays[array].updates < 0;
    if (stage.sorts()) is_free[stage.stores[0].value->array()] = false;
  }

  std::vector<std::optional<std::size_t>> innermost(program.arrays.size());
  for (const ir::Kernel& kernel : program.kernels | std::views::reverse) {
    const ir::Stage& stage = kernel.stages[0];
    const Expr place = stage.stores[0].place;
    std::vector<ir::Symbol> channels;
    if (const ir::Symbol summed = summed_channels(stage)) channels.push_back(summed);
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
        return !index.is_constant() && std::ranges::find(channels, index.as_atom()) != channels.end();
      });
      if (dimension == load->indices.end() || !is_free[load->array()] || innermost[load->array()]) continue;
      innermost[load->array()] = dimension - load->indices.begin();
      make_innermost(program.arrays[load->array()], *innermost[load->array()]);
    }
  }
}

}  // namespace tenweld::compiler
