#include <tenweld/print.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "api/core/capture.h"
#include "api/inspect.h"

namespace tenweld {

using namespace detail;

namespace {

// As NumPy does.
constexpr std::int64_t most_elements_in_full = 1000;
constexpr std::int64_t edge_items = 3;

class Printer {
 public:
  Printer(const Tensor& x, int indent)
      : memory_(x.memory()),
        dtype_(x.dtype()),
        shape_(to_sizes(x.shape())),
        indent_(indent),
        summarise_(x.size().value() > most_elements_in_full) {}

  // The first pass finds the width of a column.
  std::string print() {
    append(0, 0);
    text_.clear();
    append(0, 0);
    return text_;
  }

 private:
  void append_element(std::int64_t offset) {
    const ir::Literal value =
        read_element(static_cast<const std::byte*>(memory_.data) + offset * size_of(dtype_), dtype_);
    const std::string digits =
        is_float(dtype_) && std::isnan(value.as_double()) ? "nan" : ir::to_string(value);
    width_ = std::max(width_, digits.size());
    text_.append(width_ - digits.size(), ' ') += digits;
  }

  void append(std::size_t axis, std::int64_t offset) {
    if (axis == shape_.size()) return append_element(offset);
    const std::size_t inner_axes = shape_.size() - axis - 1;
    const std::string separator =
        inner_axes == 0 ? ", " : "," + std::string(inner_axes, '\n') + std::string(indent_ + axis + 1, ' ');
    text_ += '[';
    for (std::int64_t at = 0; at < shape_[axis]; ++at) {
      if (at > 0) text_ += separator;
      if (summarise_ && at == edge_items && shape_[axis] > 2 * edge_items) {
        text_ += "..." + separator;
        at = shape_[axis] - edge_items;
      }
      append(axis + 1, offset + at * memory_.strides[axis]);
    }
    text_ += ']';
  }

  Memory memory_;
  DType dtype_;
  Sizes shape_;
  int indent_;
  bool summarise_;
  std::size_t width_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& x, int indent) {
  if (x.is_traced()) return fmt::format("traced {}{}", x.dtype(), x.shape());
  return x.size() == 0 ? "[]" : Printer(x, std::max(indent, 0)).print();
}

std::string graph_text(const Tensor& x) { return ir::to_string(graph_of({&x, 1}).graph); }
std::string graph_dot(const Tensor& x) { return ir::to_dot(graph_of({&x, 1}).graph); }

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }
std::ostream& operator<<(std::ostream& stream, const Dim& dim) { return stream << to_string(dim); }
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name(dtype); }

}  // namespace tenweld
