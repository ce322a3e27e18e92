#pragma once

#include "api/core/node.h"

namespace tenweld::detail {

// How kernels lay out their results. A view of stored values is strided either way.
enum class Layout : std::uint8_t { row_major, as_operands };

void evaluate(std::span<const Tensor> tensors, Layout layout = Layout::row_major);

// Evaluates a new Tensor if its pending graph has grown too long, or alone keeps too much memory alive.
void limit_pending(const Tensor& fresh);

// The storage that an op gives without a kernel: a view of what is evaluated, a small fill, or no elements.
// Call under the GraphLock.
std::optional<Storage> storage_without_kernel(const Node& node);

}  // namespace tenweld::detail
