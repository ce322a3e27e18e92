#include "compiler/post_multi_expr.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "compiler/fusion_cost.h"
#include "compiler/measure.h"

namespace tenweld::compiler {
namespace {

using ir::Axis;
using ir::Expr;
using ir::Kernel;
using ir::Stage;

// Keeps the pass linear.
constexpr int farthest_neighbour = 256;
constexpr std::size_t most_siblings = 4;

struct Pairing {
  std::vector<Axis> first, second;

  void add(const Axis& a, const Axis& b) {
    if (std::ranges::find(first, a) != first.end() || std::ranges::find(second, b) != second.end()) return;
    first.push_back(a);
    second.push_back(b);
  }
};

std::vector<Expr> loads_of(const Kernel& kernel) {
  std::vector<Expr> loads;
  for (const Stage& stage : kernel.stages) std::ranges::copy(stage.loads(), std::back_inserter(loads));
  return loads;
}

// The shared axis of `kernel` at which `access` is, on the dimension where `model` is at `axis`.
const Axis* counterpart(Expr model, const Axis& axis, Expr access, const Kernel& kernel) {
  const auto dimension = std::ranges::find(model->indices, ir::Index(axis.symbol));
  if (dimension == model->indices.end()) return nullptr;
  const ir::Symbol symbol = access->indices[dimension - model->indices.begin()].as_atom();
  const auto found = std::ranges::find(kernel.shared, symbol, &Axis::symbol);
  return found != kernel.shared.end() ? &*found : nullptr;
}

// The axes along which the consumer reads only what the producer wrote at the same point.
Pairing pair_by_flow(const Kernel& producer, const Kernel& consumer) {
  std::vector<std::pair<Expr, Expr>> flows;
  const std::vector<Expr> loads = loads_of(consumer);
  for (const Stage& stage : producer.stages) {
    for (const ir::Store& store : stage.stores) {
      for (const Expr load : loads) {
        if (load->array() == store.place->array()) flows.emplace_back(store.place, load);
      }
    }
  }
  Pairing pairing;
  for (const Axis& axis : producer.shared) {
    const Axis* match = counterpart(flows[0].first, axis, flows[0].second, consumer);
    const auto agrees = [&](const auto& flow) {
      return counterpart(flow.first, axis, flow.second, consumer) == match;
    };
    if (match != nullptr && std::ranges::all_of(flows, agrees) &&
        provably_less_equal(match->extent, axis.extent)) {
      pairing.add(axis, *match);
    }
  }
  return pairing;
}

// The axes that walk the array in the same way.
Pairing pair_by_input(const ir::Program& program, const Kernel& first, const Kernel& second, int array) {
  const auto first_offset = [&](const Kernel& kernel) {
    const std::vector<Expr> loads = loads_of(kernel);
    return program.arrays[array].offset_of((*std::ranges::find(loads, array, &ir::ExprNode::array))->indices);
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

class Merger {
 public:
  Merger(ir::Program& program, const ir::Target& target)
      : program_(program),
        target_(target),
        kernels_(program.kernels),
        producers_(kernels_.size()),
        merged_into_(kernels_.size()),
        order_(kernels_.size()),
        position_(kernels_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    merged_into_ = position_ = order_;
    std::vector<int> writer(program.arrays.size(), -1);
    for (const int kernel : order_) {
      for (const int array : kernels_[kernel].arrays_read()) {
        if (writer[array] >= 0) producers_[kernel].insert(writer[array]);
      }
      for (const int array : kernels_[kernel].arrays_written()) writer[array] = kernel;
    }
  }

  void run() {
    // Epilogues first: once a kernel has lost an axis, they could join it only by losing theirs.
    for (const bool may_lose_axes : {false, true}) {
      for (const int kernel : std::vector(order_)) {
        if (kernel >= 0) merge_with_producers(kernel, may_lose_axes);
      }
    }
    merge_siblings();
    std::vector<Kernel> result;
    for (const int kernel : order_) {
      if (kernel < 0) continue;
      std::set<std::string> notes;
      for (const auto& [producer, reason] : refusals_[kernel]) {
        if (find(producer) != kernel) notes.insert(reason);
      }
      kernels_[kernel].notes.insert(kernels_[kernel].notes.end(), notes.begin(), notes.end());
      result.push_back(std::move(kernels_[kernel]));
    }
    kernels_ = std::move(result);
  }

 private:
  int find(int kernel) {
    while (merged_into_[kernel] != kernel) kernel = merged_into_[kernel] = merged_into_[merged_into_[kernel]];
    return kernel;
  }

  std::set<int> producers_of(int kernel) {
    std::set<int> current;
    for (const int producer : producers_[kernel]) current.insert(find(producer));
    current.erase(kernel);
    return current;
  }

  void merge_with_producers(int kernel, bool may_lose_axes) {
    for (bool merged = true; merged;) {
      kernel = find(kernel);
      const std::set<int> all = producers_of(kernel);
      std::vector<int> nearest_first(all.begin(), all.end());
      std::ranges::sort(nearest_first, std::greater{}, [&](int producer) { return position_[producer]; });
      merged = std::ranges::any_of(nearest_first, [&](int producer) {
        if (kernels_[producer].setup != kernels_[kernel].setup) return false;
        std::string reason = obstacle(producer, kernel);
        if (reason.empty()) {
          const Pairing pairing = pair_by_flow(kernels_[producer], kernels_[kernel]);
          const std::size_t axes = std::max(kernels_[producer].shared.size(), kernels_[kernel].shared.size());
          if (!may_lose_axes && pairing.first.size() < axes) return false;
          reason = try_merge(producer, kernel, pairing);
        }
        if (reason.empty()) return true;
        if (may_lose_axes) {
          refusals_[kernel][producer] = fmt::format("not fused with the {} before it: {}",
                                                    kernels_[producer].stages.back().ops[0], reason);
        }
        return false;
      });
    }
  }

  void merge_siblings() {
    std::vector<std::vector<int>> readers(program_.arrays.size());
    for (const int kernel : std::vector(order_)) {
      if (kernel < 0 || find(kernel) != kernel ||
          std::ranges::any_of(kernels_[kernel].stages, is_contraction))
        continue;
      for (const int array : kernels_[kernel].arrays_read()) {
        // Only an input that is a large part of the work is worth reading once.
        if (estimate(product(program_.arrays[array].shape)) * 16 < work_of(kernels_[find(kernel)])) continue;
        for (const int reader : readers[array] | std::views::reverse | std::views::take(most_siblings)) {
          const auto [first, second] = std::minmax({find(reader), find(kernel)},
                                                   [&](int a, int b) { return position_[a] < position_[b]; });
          if (first == second || producers_of(second).contains(first) ||
              kernels_[first].setup != kernels_[second].setup)
            continue;
          if (obstacle(first, second).empty())
            try_merge(first, second, pair_by_input(program_, kernels_[first], kernels_[second], array));
        }
        readers[array].push_back(kernel);
      }
    }
  }

  std::string obstacle(int first, int second) {
    if (position_[second] - position_[first] > farthest_neighbour) return "they are far apart";
    for (const int kernel : {first, second}) {
      const Stage& stage = kernels_[kernel].stages[0];
      if (stage.sorts()) return "a sort needs whole rows in memory";
      if (stage.kind == Stage::Kind::check) return "indices are checked first";
      if (program_.arrays[stage.stores[0].place->array()].updates >= 0)
        return "an update stands alone, to be done in place";
    }
    return "";
  }

  // Gives the reason, if it doesn't merge them.
  std::string try_merge(int first, int second, const Pairing& pairing) {
    std::vector<int> before;
    std::set<int> dependent{first};
    std::vector<int> after;
    for (int position = position_[first] + 1; position < position_[second]; ++position) {
      const int kernel = order_[position];
      if (kernel < 0) continue;
      const bool depends = std::ranges::any_of(
          producers_[kernel], [&](int producer) { return dependent.contains(find(producer)); });
      (depends ? after : before).push_back(kernel);
      if (depends) dependent.insert(kernel);
    }
    const std::set<int> needed = producers_of(second);
    if (std::ranges::any_of(after, [&](int kernel) { return needed.contains(kernel); })) {
      return "another kernel must run between them";
    }
    std::string reason = reason_to_keep_apart(program_, target_, {kernels_[first], pairing.first},
                                              {kernels_[second], pairing.second});
    if (!reason.empty()) return reason;

    absorb(kernels_[first], std::move(kernels_[second]), pairing);
    merged_into_[second] = first;
    producers_[first].merge(producers_[second]);
    refusals_[first].merge(refusals_[second]);
    before.push_back(first);
    before.insert(before.end(), after.begin(), after.end());
    std::fill(order_.begin() + position_[first], order_.begin() + position_[second] + 1, -1);
    int position = position_[second] + 1 - static_cast<int>(before.size());
    for (const int kernel : before) {
      position_[kernel] = position;
      order_[position++] = kernel;
    }
    return "";
  }

  static void absorb(Kernel& first, Kernel second, const Pairing& pairing) {
    ir::Bindings bindings;
    for (std::size_t axis = 0; axis < pairing.first.size(); ++axis) {
      bindings.emplace_back(pairing.second[axis].symbol, ir::Index(pairing.first[axis].symbol));
    }
    for (Stage& stage : second.stages) {
      stage.rename_axes(bindings);
      first.stages.push_back(std::move(stage));
    }
    first.shared = pairing.first;
    first.notes.insert(first.notes.end(), second.notes.begin(), second.notes.end());
  }

  ir::Program& program_;
  const ir::Target& target_;
  std::vector<Kernel>& kernels_;
  std::vector<std::set<int>> producers_;
  std::vector<int> merged_into_;
  std::vector<int> order_;  // topological; -1 where a kernel has gone
  std::vector<int> position_;
  std::map<int, std::map<int, std::string>> refusals_;
};

}  // namespace

void post_multi_expr(ir::Program& program, const ir::Target& target) { Merger(program, target).run(); }

}  // namespace tenweld::compiler
