#include "compiler/recompute.h"

#include <algorithm>
#include <set>

#include "compiler/measure.h"
#include "compiler/producers.h"

namespace tenweld::compiler {
namespace {

using ir::Expr;
using ir::Stage;
using Kind = ir::ExprNode::Kind;

constexpr int most_cost = 3;
constexpr double least_bytes = 1 << 18;

bool has_plain_indices(Expr load) {
  bool is_plain = load->positions.empty();
  for (const ir::Index& index : load->indices)
    for_each_atom(index, [&](const ir::Atom& atom) { is_plain &= atom->kind == ir::AtomNode::Kind::symbol; });
  return is_plain;
}

class Recomputer {
 public:
  explicit Recomputer(ir::Program& program) : program_(program), readers_(program.arrays.size()) {
    for (std::size_t kernel = 0; kernel < program.kernels.size(); ++kernel) note_reads(kernel);
  }

  void run() {
    for (std::size_t kernel = 0; kernel < program_.kernels.size(); ++kernel) {
      for (const Stage& stage : program_.kernels[kernel].stages) {
        if (is_cheap(kernel, stage) && may_inline(kernel, stage)) inline_later(kernel, stage);
      }
    }
  }

 private:
  void note_reads(std::size_t kernel) {
    for (const int array : program_.kernels[kernel].arrays_read()) readers_[array].insert(kernel);
  }

  [[nodiscard]] auto later_readers(std::size_t kernel, int array) const {
    return std::ranges::subrange(readers_[array].upper_bound(kernel), readers_[array].end());
  }

  [[nodiscard]] bool is_cheap(std::size_t kernel, const Stage& stage) const {
    const ir::Array& written = program_.arrays[stage.stores[0].place->array()];
    if (stage.kind != Stage::Kind::map || stage.stores[0].value->reduces || !is_plain_temporary(written) ||
        estimate(written.bytes()) < least_bytes)
      return false;
    int cost = 0;
    int whole_operands = 0;
    for (const Expr node : stage.nodes()) {
      if (node->is(Kind::guard)) return false;
      cost += node->is(Kind::load) ? 0 : cost_of(node);
      if (!node->is(Kind::load)) continue;
      const ir::Array& source = program_.arrays[node->array()];
      if (!has_plain_indices(node) || source.storage == ir::Storage::tile) return false;
      if (estimate(source.bytes()) * 16 <= estimate(written.bytes())) continue;
      if (!is_plain_temporary(source) || later_readers(kernel, node->array()).empty()) return false;
      ++whole_operands;
    }
    return cost <= most_cost && whole_operands == 1;
  }

  // Its own kernel has a use for it, and each later one is a contraction that reads it as it lies.
  [[nodiscard]] bool may_inline(std::size_t kernel, const Stage& stage) const {
    const int array = stage.stores[0].place->array();
    const auto takes_it = [&](const Stage& reader) {
      return std::ranges::all_of(reader.loads(), [&](Expr load) {
        return load->array() != array ||
               (reader.kind == Stage::Kind::map && has_plain_indices(load) && is_contraction(reader));
      });
    };
    return readers_[array].contains(kernel) &&
           std::ranges::all_of(later_readers(kernel, array), [&](std::size_t reader) {
             return std::ranges::all_of(program_.kernels[reader].stages, takes_it);
           });
  }

  void inline_later(std::size_t kernel, const Stage& stage) {
    const int array = stage.stores[0].place->array();
    ir::Rewriter compute([&](Expr node, ir::Rewriter&) -> Expr {
      return node->is(Kind::load) && node->array() == array ? value_at(stage, node) : nullptr;
    });
    for (const std::size_t reader : later_readers(kernel, array)) {
      for (Stage& each : program_.kernels[reader].stages) each.rewrite_values(compute);
      note_reads(reader);
    }
    readers_[array] = {kernel};
  }

  ir::Program& program_;
  std::vector<std::set<std::size_t>> readers_;  // the kernels that read each array
};

}  // namespace

void recompute_cheap_arrays(ir::Program& program) { Recomputer(program).run(); }

}  // namespace tenweld::compiler
