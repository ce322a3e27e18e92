#include "compiler/post_multi_expr.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "compiler/fusion_cost.h"
#include "compiler/measure.h"
#include "compiler/pairing.h"

namespace tenweld::compiler {
namespace {

using ir::Kernel;
using ir::Stage;

// Keeps the pass linear.
constexpr int farthest_neighbour = 256;
constexpr std::size_t most_siblings = 4;

bool is_scalar(const Kernel& kernel) {
  return std::ranges::all_of(kernel.stages, [](const Stage& stage) { return all_axes(stage).empty(); });
}

class Merger {
 public:
  Merger(ir::Program& program, const ir::Target& target)
      : program_(program),
        target_(target),
        kernels_(program.kernels),
        producers_(kernels_.size()),
        consumers_(kernels_.size()),
        merged_into_(kernels_.size()),
        order_(kernels_.size()),
        position_(kernels_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    merged_into_ = position_ = order_;
    std::vector<int> writer(program.arrays.size(), -1);
    for (const int kernel : order_) {
      for (const int array : kernels_[kernel].arrays_read()) {
        if (writer[array] >= 0 && producers_[kernel].insert(writer[array]).second)
          ++consumers_[writer[array]];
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
    merge_stencils();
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

  // A tile computes the rim that it needs for itself, so the producer's arrays must be its consumer's alone.
  void merge_stencils() {
    std::vector<std::set<int>> readers(program_.arrays.size());
    for (const int kernel : order_) {
      if (kernel < 0) continue;
      for (const int array : kernels_[kernel].arrays_read()) readers[array].insert(kernel);
    }
    for (const int kernel : std::vector(order_)) {
      if (kernel < 0) continue;
      for (const int each : producers_of(find(kernel))) {
        const int producer = find(each);
        const int consumer = find(kernel);
        const std::vector<int> written = kernels_[producer].arrays_written();
        const auto is_private = [&](int array) {
          const ir::Storage storage = program_.arrays[array].storage;
          return (storage == ir::Storage::temporary || storage == ir::Storage::tile) &&
                 std::ranges::all_of(readers[array], [&](int reader) {
                   return find(reader) == producer || find(reader) == consumer;
                 });
        };
        if (producer == consumer || !obstacle(producer, consumer).empty() ||
            !std::ranges::all_of(written, is_private))
          continue;
        const Pairing pairing = pair_with_halo(kernels_[producer], kernels_[consumer]);
        if (pairing.halo == 0 || !try_merge(producer, consumer, pairing).empty()) continue;
        for (const int array : written) program_.arrays[array].storage = ir::Storage::tile;
      }
    }
  }

  std::string obstacle(int first, int second) {
    if (position_[second] - position_[first] > farthest_neighbour) return "they are far apart";
    // Such as an optimiser's step size: joined to one update, it would hold up all the others.
    if (is_scalar(kernels_[first]) && !is_scalar(kernels_[second]) && consumers_[first] > most_siblings)
      return "many kernels wait for it";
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
                                              {kernels_[second], pairing.second}, pairing.halo);
    if (!reason.empty()) return reason;

    absorb(kernels_[first], std::move(kernels_[second]), pairing);
    merged_into_[second] = first;
    consumers_[first] += consumers_[second];
    producers_[first].merge(producers_[second]);
    refusals_[first].merge(refusals_[second]);
    before.push_back(first);
    before.append_range(after);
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
    for (Stage& stage : first.stages) stage.halo += pairing.halo;
    for (Stage& stage : second.stages) {
      stage.rename_axes(bindings);
      first.stages.push_back(std::move(stage));
    }
    first.shared = pairing.first;
    if (pairing.halo > 0) first.shared.back().extent = pairing.second.back().extent;
    first.notes.append_range(second.notes);
  }

  ir::Program& program_;
  const ir::Target& target_;
  std::vector<Kernel>& kernels_;
  std::vector<std::set<int>> producers_;
  std::vector<std::size_t> consumers_;  // how many
  std::vector<int> merged_into_;
  std::vector<int> order_;  // topological; -1 where a kernel has gone
  std::vector<int> position_;
  std::map<int, std::map<int, std::string>> refusals_;
};

}  // namespace

void post_multi_expr(ir::Program& program, const ir::Target& target) { Merger(program, target).run(); }

}  // namespace tenweld::compiler
