#include <fmt/core.h>
#include <tenweld/dim.h>

#include "api/core/convert.h"
#include "ir/printable.h"
#include "runtime/error.h"

namespace tenweld {

using detail::from_ir;
using detail::to_ir;

namespace {

Dim combine(ir::Index (*operation)(const ir::Index&, const ir::Index&), const Dim& a, const Dim& b) try {
  return from_ir(operation(to_ir(a), to_ir(b)));
} catch (const std::overflow_error&) {
  throw ShapeError(
      fmt::format("arithmetic on the sizes {} and {} overflows 64 bits", to_string(a), to_string(b)));
}

Dim positive(const Dim& divisor) {
  if (divisor.is_constant() && divisor.value() <= 0) {
    throw ValueError(fmt::format("a Dim is divided by {}; a divisor must be positive", divisor.value()));
  }
  return divisor;
}

}  // namespace

Dim::Dim(std::string_view name, std::optional<std::int64_t> typical, std::optional<std::int64_t> frequent)
    : Dim(from_ir(ir::Index(ir::make_symbol(std::string(name), {0, ir::largest_extent},
                                            typical.value_or(ir::default_hint), frequent)))) {
  if (frequent && (*frequent < 0 || *frequent > ir::largest_extent))
    throw ValueError(fmt::format("Dim: {} can never be {}", name, *frequent));
}

void Dim::refuse_value() const {
  throw ShapeError(fmt::format("the size {} is symbolic, and has no value until a call", to_string(*this)));
}

bool Dim::has_terms_of(const Dim& other) const { return to_ir(*this) == to_ir(other); }

Dim operator+(const Dim& a, const Dim& b) { return combine(ir::operator+, a, b); }
Dim operator-(const Dim& a, const Dim& b) { return combine(ir::operator-, a, b); }
Dim operator-(const Dim& a) { return 0 - a; }
Dim operator*(const Dim& a, const Dim& b) { return combine(ir::operator*, a, b); }
Dim operator/(const Dim& a, const Dim& divisor) { return combine(ir::floor_div, a, positive(divisor)); }
Dim operator%(const Dim& a, const Dim& divisor) { return combine(ir::mod, a, positive(divisor)); }
Dim ceil_div(const Dim& a, const Dim& divisor) { return combine(ir::ceil_div, a, positive(divisor)); }
Dim minimum(const Dim& a, const Dim& b) { return combine(ir::min, a, b); }
Dim maximum(const Dim& a, const Dim& b) { return combine(ir::max, a, b); }

bool always_at_most(const Dim& a, const Dim& b) try {
  if (a.is_constant() && b.is_constant()) return a.value() <= b.value();
  return ir::provably_less_equal(to_ir(a), to_ir(b));
} catch (const std::overflow_error&) {
  return false;
}

Dim element_count(const Shape& shape) try {
  return from_ir(ir::product(to_ir(shape)));
} catch (const std::overflow_error&) {
  throw ShapeError(fmt::format("the size of the shape {} overflows 64 bits", to_string(shape)));
}

std::string to_string(const Dim& dim) { return ir::printable(ir::to_string(to_ir(dim))); }
std::string to_string(const Shape& shape) { return ir::printable(ir::to_string(to_ir(shape))); }

namespace detail {

ir::Shape to_ir(const Shape& shape) {
  ir::Shape result;
  result.reserve(shape.size());
  for (const Dim& extent : shape) result.push_back(to_ir(extent));
  return result;
}

Shape from_ir(const ir::Shape& shape) {
  Shape result;
  result.reserve(shape.size());
  for (const ir::Index& extent : shape) result.push_back(from_ir(extent));
  return result;
}

void rethrow_as_error() {
  try {
    throw;
  } catch (const runtime::IndexError& error) {
    throw IndexError(error.what());
  } catch (const runtime::MemoryError& error) {
    throw MemoryError(error.what());
  } catch (const runtime::Error& error) {
    throw Error(error.what());
  } catch (const std::overflow_error& error) {
    throw ShapeError(error.what());
  }
}

}  // namespace detail
}  // namespace tenweld
