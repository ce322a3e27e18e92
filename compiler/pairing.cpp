#include "compiler/pairing.h"

#include <algorithm>

namespace tenweld::compiler {

using ir::Axis;
using ir::Expr;
using ir::Index;
using ir::Kernel;
using ir::Stage;

namespace {

constexpr std::int64_t widest_halo = 64;

// A load of what the producer stores.
struct Flow {
  Expr place, load;
  int halo;  // of the stage that loads
};

std::vector<Flow> flows_between(const Kernel& producer, const Kernel& consumer) {
  std::vector<Flow> flows;
  for (const Stage& reader : consumer.stages) {
    for (const Expr load : reader.loads()) {
      for (const Stage& writer : producer.stages) {
        for (const ir::Store& store : writer.stores) {
          if (load->array() == store.place->array()) flows.push_back({store.place, load, reader.halo});
        }
      }
    }
  }
  return flows;
}

// Where the load is, on the dimension that the producer walks with `axis`.
Index read_along(const Flow& flow, const Axis& axis) {
  return flow.load
      ->indices[std::ranges::find(flow.place->indices, Index(axis.symbol)) - flow.place->indices.begin()];
}

const Axis* same_point(const std::vector<Flow>& flows, const Axis& axis, const Kernel& consumer) {
  const Index at = read_along(flows[0], axis);
  const auto match = std::ranges::find(consumer.shared, at.as_atom(), &Axis::symbol);
  const auto agrees = [&](const Flow& flow) { return read_along(flow, axis) == at; };
  const bool pairs = match != consumer.shared.end() && std::ranges::all_of(flows, agrees) &&
                     provably_less_equal(match->extent, axis.extent);
  return pairs ? &*match : nullptr;
}

// How far ahead of `own` the loads go; 0 if that isn't a small, known distance.
std::int64_t reach(const std::vector<Flow>& flows, const Axis& axis, const Axis& own) {
  std::int64_t farthest = 0;
  for (const Flow& flow : flows) {
    const ir::Interval ahead = (read_along(flow, axis) - Index(own.symbol)).interval();
    if (!flow.load->positions.empty() || ahead.low < 0 || ahead.high > widest_halo ||
        stride_along(read_along(flow, axis), own.symbol) != 1)
      return 0;
    farthest = std::max(farthest, ahead.high + flow.halo);
  }
  return farthest;
}

}  // namespace

void Pairing::add(const Axis& a, const Axis& b) {
  if (std::ranges::contains(first, a) || std::ranges::contains(second, b)) return;
  first.push_back(a);
  second.push_back(b);
}

Pairing pair_by_flow(const Kernel& producer, const Kernel& consumer) {
  const std::vector<Flow> flows = flows_between(producer, consumer);
  Pairing pairing;
  for (const Axis& axis : producer.shared) {
    if (const Axis* match = same_point(flows, axis, consumer)) pairing.add(axis, *match);
  }
  return pairing;
}

Pairing pair_with_halo(const Kernel& producer, const Kernel& consumer) {
  const std::vector<Flow> flows = flows_between(producer, consumer);
  Pairing pairing;
  for (const Axis& axis : producer.shared) {
    if (const Axis* match = same_point(flows, axis, consumer)) {
      pairing.add(axis, *match);
      continue;
    }
    for (const Axis& own : consumer.shared) {
      const auto is_alone = [&](const Flow& flow) {
        return std::ranges::all_of(consumer.shared, [&](const Axis& other) {
          return other == own || !mentions(read_along(flow, axis), other.symbol);
        });
      };
      // A kernel has one axis with a halo, its last.
      const bool keeps_halos = (producer.halo() == 0 || axis == producer.shared.back()) &&
                               (consumer.halo() == 0 || own == consumer.shared.back());
      const std::int64_t halo = reach(flows, axis, own);
      if (halo == 0 || !keeps_halos || !std::ranges::all_of(flows, is_alone) ||
          !provably_less_equal(own.extent, axis.extent))
        continue;
      pairing.add(axis, own);
      if (pairing.first.back() == axis) pairing.halo = static_cast<int>(halo);
      return pairing;
    }
  }
  return pairing;
}

Pairing pair_by_input(const ir::Program& program, const Kernel& first, const Kernel& second, int array) {
  const auto first_offset = [&](const Kernel& kernel) {
    for (const Stage& stage : kernel.stages) {
      for (const Expr load : stage.loads()) {
        if (load->array() == array) return program.arrays[array].offset_of(load->indices);
      }
    }
    return Index();
  };
  const ir::Index a = first_offset(first);
  const ir::Index b = first_offset(second);
  Pairing pairing;
  for (const Axis& axis : first.shared) {
    const auto stride = stride_along(a, axis.symbol);
    for (const Axis& other : second.shared) {
      if (stride && *stride != 0 && stride == stride_along(b, other.symbol) && other.extent == axis.extent)
        pairing.add(axis, other);
    }
  }
  return pairing;
}

}  // namespace tenweld::compiler
