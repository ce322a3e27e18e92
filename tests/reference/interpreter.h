// The meaning of a graph, one node and one element at a time. It shares no lowering with the compiler.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "tests/reference/element.h"

namespace tenweld::reference {

using Sizes = std::vector<std::int64_t>;

struct Array {
  ir::DType dtype = ir::DType::f32;
  Sizes shape;
  std::vector<Element> elements;  // row-major
};

// A bad index need only be reported if the element that it selects is needed.
enum class IndexError : std::uint8_t { forbidden, permitted, required };

struct Result {
  std::vector<Array> outputs;
  IndexError index_error = IndexError::forbidden;
};

// `symbols` are in the graph's order. Each input points to its first element.
Result interpret(const ir::Graph& graph, std::span<const std::int64_t> symbols,
                 std::span<const std::uint64_t> parameters, std::span<const void* const> inputs);

Sizes evaluate(const ir::Graph& graph, std::span<const std::int64_t> symbols, const ir::Shape& shape);
std::int64_t element_count(const Sizes& shape);
Sizes row_major_strides(const Sizes& shape);
ir::Literal load(ir::DType dtype, const void* array, std::int64_t offset);

}  // namespace tenweld::reference
