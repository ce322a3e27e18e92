// Checks on what users pass. One that depends on symbols waits for the call.
#pragma once

#include <tenweld/print.h>

#include "api/core/convert.h"

namespace tenweld::detail {

// The public op that a message names.
using OpName = std::string_view;

template <typename E, typename... Args>
[[noreturn]] void fail(OpName op, fmt::format_string<Args...> format, Args&&... args) {
  throw E(std::string(op) + ": " + fmt::format(format, std::forward<Args>(args)...));
}

// left <= right, or left == right.
struct Condition {
  Dim left, right;
  bool equality = false;
  bool about_index = false;  // broken, it is an IndexError and no ShapeError
  std::string message;

  [[noreturn]] void refuse(std::string_view context = {}) const;
};

// Throws if the condition never holds; otherwise leaves it to the call of the function being compiled.
void defer(Condition condition);

template <typename... Args>
void require_equal(const Dim& a, const Dim& b, OpName op, fmt::format_string<const Args&...> format,
                   const Args&... args) {
  if (a != b) defer({a, b, true, false, std::string(op) + ": " + fmt::format(format, args...)});
}

template <typename E = ShapeError, typename... Args>
void require_at_most(const Dim& a, const Dim& b, OpName op, fmt::format_string<const Args&...> format,
                     const Args&... args) {
  if (always_at_most(a, b)) return;
  defer({a, b, false, std::is_same_v<E, IndexError>, std::string(op) + ": " + fmt::format(format, args...)});
}

void check_shape(OpName op, const Shape& shape);
void require_rank(OpName op, const Tensor& x, int least);
void require_float(OpName op, DType dtype);
void require_integer(OpName op, const Tensor& indices);
// For an op whose result's shape depends on x's values.
void require_concrete(OpName op, const Tensor& x);

// Counted from the start.
int normalize_axis(OpName op, int axis, int rank);
// In the order given, none twice.
std::vector<int> normalize_axes(OpName op, const Axes& axes, int rank);

Shape broadcast_shapes(OpName op, const Shape& a, const Shape& b);
void require_broadcastable(OpName op, const Shape& from, const Shape& to);

}  // namespace tenweld::detail
