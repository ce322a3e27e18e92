// What one element of a result may be. The compiler may reorder sums, and math functions are not correctly
// rounded, so the reference follows a range of permitted values through the graph. Wherever the rules leave
// no freedom, the range is one value.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/literal.h"
#include "ir/op.h"

namespace tenweld::reference {

struct Element {
  std::int64_t integer = 0;  // of a bool or an integer; sign-extended if signed
  double low = 0;            // of a float. Both ends are values of its dtype, and -0 lies below +0
  double high = 0;
  bool known = true;  // if not, anything is permitted, as when a range straddles a comparison
  // A product or quotient that a sum may see otherwise: unrounded, with a factor moved out, or skipped.
  bool negotiable = false;
  double reach = 0;  // how large a product or quotient may be with some of its factors moved out

  static Element of(const ir::Literal& literal);
  static Element between(double low, double high) { return {.low = low, .high = high}; }
  static Element anything() { return {.known = false}; }

  [[nodiscard]] bool is_nan() const { return low != low; }
  // One value; all NaNs count as one.
  [[nodiscard]] bool is_exact() const;
  [[nodiscard]] bool permits(const ir::Literal& actual) const;
};

std::string to_string(const Element& element, ir::DType dtype);

// The smallest range that holds both.
Element hull(const Element& a, const Element& b);
double round_to(ir::DType dtype, double value);
// f16 and bf16 are computed as f32.
constexpr ir::DType working_type(ir::DType dtype) { return ir::is_half(dtype) ? ir::DType::f32 : dtype; }

// `taken` is the dtype of the last operand.
Element apply(ir::Op op, ir::DType taken, ir::DType result, std::span<const Element> operands);

// Two values joined by one rounded op, as a scatter does.
Element join(ir::Combiner combiner, ir::DType dtype, const Element& old, const Element& value);
// Each prefix of the terms reduced, in any order that the compiler may choose; the first prefix is empty.
std::vector<Element> reduce_prefixes(ir::Combiner combiner, ir::DType dtype, std::span<const Element> terms);
Element reduce(ir::Combiner combiner, ir::DType dtype, std::span<const Element> terms);
std::vector<Element> sort(ir::DType dtype, std::span<const Element> row);
std::vector<Element> argsort(ir::DType dtype, std::span<const Element> row);

}  // namespace tenweld::reference
