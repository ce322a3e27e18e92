#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/codegen/builder.h"
#include "compiler/schedule/nest.h"

namespace tenweld::compiler {

// Turns expressions into statements. What depends on `lane` is a vector. Each value is computed once, outside
// the loops that it doesn't depend on, and reductions over the same axes run in one loop.
class Evaluator {
 public:
  Evaluator(Builder& builder, ir::Axis lane, std::vector<Prefetch> prefetches, bool spares_divider,
            int unrolled)
      : builder_(builder),
        lane_(std::move(lane)),
        prefetches_(std::move(prefetches)),
        spares_divider_(spares_divider),
        unrolled_(unrolled) {}

  // Computes all the values, then stores them.
  void run(const std::vector<ir::Store>& stores);

 private:
  // values.cpp
  ir::Value value(ir::Expr node);
  ir::Value value(ir::Expr node, int lanes);
  ir::Value compute(ir::Expr node);
  ir::Value guard(ir::Expr node);
  ir::Value checked(ir::Expr node);
  [[nodiscard]] Scope* home_of(ir::Expr node) const;
  [[nodiscard]] std::optional<ir::Value> known(ir::Expr node) const;
  [[nodiscard]] int lanes_of(ir::Expr node) const;

  // accumulators.cpp
  void with_reductions_in(std::span<const ir::Expr> roots, const Builder::Body& body);
  ir::Value reduction(ir::Expr node);
  ir::Value scan(ir::Expr node);
  ir::Value declare(ir::Value initial);
  void accumulate(ir::Value total, ir::Combiner combiner, ir::Expr term);
  ir::Value add_dot(ir::Value total, ir::Expr dot);
  void leave_when_known(const std::vector<std::pair<ir::Expr, ir::Value>>& totals);
  void keep_best(ir::Value best, ir::Value position, ir::Expr node);

  // memory.cpp
  void bind_positions(ir::Expr node);
  [[nodiscard]] bool varies(const ir::Index& index) const;
  [[nodiscard]] ir::Index uniform_part(const ir::Index& index) const;
  [[nodiscard]] std::optional<ir::Index> stride_of(const ir::Index& index) const;
  ir::Value index_value(const ir::Index& index, ir::DType dtype, int lanes);
  ir::Value atom_value(const ir::Atom& atom, ir::DType dtype, int lanes);
  ir::Value condition(const ir::Index& nonnegative, int lanes);
  ir::Value active_lanes(ir::Expr node, int lanes);
  void prefetch_beside(ir::Expr load, const ir::Address& start);
  ir::Value load(ir::Expr node);
  void store(ir::Expr place, ir::Value stored);
  bool store_interleaved(const std::vector<ir::Store>& stores, const std::vector<ir::Value>& values,
                         std::size_t first, std::vector<bool>& done);

  Builder& builder_;
  ir::Axis lane_;
  std::vector<Prefetch> prefetches_;
  bool spares_divider_;
  int unrolled_;

  std::vector<ir::Expr> reductions_;  // those that the innermost body computes whatever happens
  const Scope* reductions_scope_ = nullptr;
};

}  // namespace tenweld::compiler
