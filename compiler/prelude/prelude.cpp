#include "compiler/prelude/prelude.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "compiler/prelude/expand.h"
#include "ir/invariant.h"

namespace tenweld::compiler {
namespace {

// A C constant with the literal's exact value, if there is one that reads better than its bits.
std::optional<std::string> c_constant(const ir::Literal& value) {
  if (value.dtype == ir::DType::boolean) return value.bits != 0 ? "-1" : "0";
  if (ir::is_unsigned(value.dtype)) return fmt::format("{}u", value.bits);
  if (ir::is_signed(value.dtype)) {
    if (value.as_integer() == std::numeric_limits<std::int64_t>::min()) return std::nullopt;
    return ir::to_string(value);
  }
  if (ir::is_half(value.dtype) || std::isnan(value.as_double())) return std::nullopt;
  if (std::isinf(value.as_double())) return value.as_double() < 0 ? "-__builtin_inf()" : "__builtin_inf()";
  std::string digits = ir::to_string(value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return value.dtype == ir::DType::f32 ? digits + 'f' : digits;
}

}  // namespace

Prelude::Prelude(ir::Target target) : target_(std::move(target)) {
  prelude::expand("$tw_index $tw_lanes", {}, target_, definitions_);
}

std::string Prelude::type(VectorType type) { return helper("V", type); }

std::string Prelude::element(ir::DType dtype) { return helper("T", {dtype, 1}); }

std::string Prelude::function_attributes() { return index_helper("kernel"); }

std::string Prelude::literal(const ir::Literal& value, int lanes) {
  const auto constant = c_constant(value);
  const std::string text =
      constant ? fmt::format("$fill({})", *constant) : fmt::format("($V)$fill<unsigned>({:#x}u)", value.bits);
  return prelude::expand(text, {{value.dtype, lanes}}, target_, definitions_);
}

std::string Prelude::apply(ir::Op op, VectorType operand, ir::DType result,
                           std::span<const std::string> operands) {
  const ir::OpInfo& info = ir::info(op);
  ir::invariant(
      ir::is_elementwise(op) && ir::accepts(op, operand.dtype) && std::ssize(operands) == info.arity,
      "an op is applied to operands that it does not take");
  const bool keeps_bits = info.gives == ir::Gives::stated || op == ir::Op::select;
  ir::invariant(keeps_bits || !ir::is_half(operand.dtype), "arithmetic on 16-bit floats was not widened");

  prelude::Scope scope{operand};
  if (info.gives == ir::Gives::stated) scope.result = result;
  std::string arguments;
  for (const std::string& name : operands) arguments += (arguments.empty() ? "" : ", ") + name;
  return prelude::expand(fmt::format("${}({})", info.name, arguments), scope, target_, definitions_);
}

std::string Prelude::helper(std::string_view name, VectorType type) {
  return prelude::expand(fmt::format("${}", name), {type}, target_, definitions_);
}

std::string Prelude::load_shuffled(VectorType type, int stride) {
  return prelude::expand("$load_shuffled", {.type = type, .stride = stride}, target_, definitions_);
}

std::string Prelude::store_interleaved(VectorType type, int count) {
  ir::invariant(count >= 2 && count <= 4, "a store interleaves too few or too many vectors");
  return prelude::expand("$store_interleaved", {.type = type, .stride = count}, target_, definitions_);
}

std::string Prelude::index_helper(std::string_view name) {
  return prelude::expand(fmt::format("$tw_{}", name), {}, target_, definitions_);
}

const std::vector<std::string>& Prelude::definitions() const { return definitions_.texts; }

}  // namespace tenweld::compiler
