#include "compiler/views.h"

#include "ir/stages.h"

namespace tenweld::compiler {
namespace {

using ir::Index;
using ir::Op;
using ir::Shape;

// Axes that both shapes end with, or begin with, map straight across and need no division.
std::vector<Index> reshape_indices(Shape from, Shape to, std::vector<Index> at) {
  std::vector<Index> result(from.size());
  std::size_t first = 0;
  for (; !from.empty() && !to.empty() && from.front() == to.front(); ++first) {
    result[first] = at.front();
    from.erase(from.begin());
    to.erase(to.begin());
    at.erase(at.begin());
  }
  for (; !from.empty() && !to.empty() && from.back() == to.back();
       from.pop_back(), to.pop_back(), at.pop_back()) {
    result[first + from.size() - 1] = at.back();
  }
  Index flat = ir::flat_index(at, to);
  for (std::size_t axis = from.size(); axis-- > 0;) {
    result[first + axis] = axis == 0 && from[0] != 1 ? flat : mod(flat, from[axis]);
    flat = floor_div(flat, from[axis]);
  }
  return result;
}

}  // namespace

std::vector<Index> broadcast_indices(const Shape& operand, const std::vector<Index>& at) {
  std::vector<Index> result(at.end() - std::ssize(operand), at.end());
  for (std::size_t axis = 0; axis < operand.size(); ++axis) {
    if (operand[axis] == 1) result[axis] = 0;
  }
  return result;
}

std::vector<Index> view_indices(const ir::Operation& view, const Shape& operand,
                                const std::vector<Index>& at) {
  const std::vector<Index>& attributes = view.attributes;
  std::vector<Index> result = at;
  switch (view.op) {
    case Op::reshape: return reshape_indices(operand, view.shape, at);
    case Op::broadcast: return broadcast_indices(operand, at);
    case Op::permute:
      for (std::size_t axis = 0; axis < at.size(); ++axis) result[attributes[axis].constant()] = at[axis];
      return result;
    case Op::window: {
      result.pop_back();
      Index& sliding = result[attributes[0].constant()];
      sliding = sliding * attributes[1] + at.back() * attributes[2];
      return result;
    }
    default:
      for (std::size_t axis = 0; axis < at.size(); ++axis) {
        result[axis] = attributes[2 * axis] + at[axis] * attributes[2 * axis + 1];
      }
      return result;
  }
}

}  // namespace tenweld::compiler
