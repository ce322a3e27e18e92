#pragma once

#include "api/core/walk.h"
#include "ir/graph.h"

namespace tenweld::detail {

// A graph, flattened so that it is quick to compare, with its sizes and scalars set apart from the rest.
struct Capture {
  struct Input {
    Tensor tensor;  // evaluated, or a placeholder
    std::string name;
    bool constant = false;
  };

  Capture(const Walk& walk, std::span<const Tensor> outputs);

  void set_strides(int slot, const Shape& strides);
  // The output is written with its axes permuted so. An empty order leaves it row-major.
  void set_order(int output, const Sizes& order);
  void donate(int slot, int output);

  // `size_expressions` stands for `sizes`. A scalar that `is_parameter` is the parameter of its position.
  [[nodiscard]] ir::Graph to_graph(std::span<const ir::Index> size_expressions,
                                   const std::vector<bool>& is_parameter) const;
  // With every size and scalar as it was captured.
  [[nodiscard]] ir::Graph to_graph() const;

  // Captures with equal `words`, `symbolic` and `symbols` differ only in the numbers below, and agree on
  // which sizes are 1, so that they broadcast alike.
  std::vector<std::int64_t> words;
  std::vector<Dim> symbolic;
  std::vector<ir::Symbol> symbols;

  Sizes sizes;
  std::vector<std::uint64_t> scalars;  // of literals and parameters

  std::vector<Input> inputs;
  std::vector<int> parameter_positions;                   // in `scalars`
  std::vector<std::pair<Tensor, int>> traced_parameters;  // with their positions in `scalars`

 private:
  void put_node(const Tensor& tensor, std::span<const int> ids);
  void put_dims(std::span<const Dim> dims, std::uint64_t fixed);
};

}  // namespace tenweld::detail
