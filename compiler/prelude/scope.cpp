#include "compiler/prelude/scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "compiler/prelude/formula.h"
#include "ir/invariant.h"

namespace tenweld::compiler::prelude {
namespace {

using ir::DType;

std::optional<DType> dtype_named(std::string_view word) {
  for (int number = 0; number < ir::dtype_count; ++number) {
    if (ir::name(static_cast<DType>(number)) == word) return static_cast<DType>(number);
  }
  return std::nullopt;
}

// A target may schedule for vectors wider than its instructions have.
int register_bytes(const ir::Target& target) {
  switch (target.instructions) {
    case ir::InstructionSet::avx512: return 64;
    case ir::InstructionSet::avx2: return 32;
    default: return 16;
  }
}

// A bool's lanes fill a register where they can, since a comparison's do.
int lane_size(VectorType type, const ir::Target& target) {
  if (type.dtype != DType::boolean) return ir::size_of(type.dtype);
  return type.lanes == 1 ? 4 : std::clamp(register_bytes(target) / type.lanes, 1, 8);
}

DType integer_of_size(DType smallest, int size) {
  return static_cast<DType>(static_cast<int>(smallest) + std::countr_zero(static_cast<unsigned>(size)));
}

std::optional<std::int64_t> dtype_fact(std::string_view name, DType dtype) {
  if (name == "float") return ir::is_float(dtype);
  if (name == "float16") return ir::is_half(dtype);
  if (name == "integer") return ir::is_integer(dtype);
  if (name == "signed") return ir::is_signed(dtype);
  if (name == "unsigned") return ir::is_unsigned(dtype);
  if (const auto named = dtype_named(name)) return dtype == *named;
  return std::nullopt;
}

std::optional<std::int64_t> target_fact(std::string_view name, const ir::Target& target) {
  const bool avx512 = target.instructions == ir::InstructionSet::avx512;
  const bool avx2 = avx512 || target.instructions == ir::InstructionSet::avx2;
  if (name == "avx512") return avx512;
  if (name == "avx2") return avx2;
  if (name == "has_fast_gather") return target.has_fast_gather;
  if (name == "has_int8_dot") return target.has_int8_dot;
  if (name == "x86") return avx2 || target.instructions == ir::InstructionSet::sse2;
  if (name == "neon") return target.instructions == ir::InstructionSet::neon;
  if (name == "has_fma") return target.has_fma;
  if (name == "register_bytes") return register_bytes(target);
  return std::nullopt;
}

}  // namespace

Scope Scope::with(std::string_view variable, std::string value) const {
  Scope inner = *this;
  inner.variables.emplace(inner.variables.begin(), variable, std::move(value));
  return inner;
}

Scope Scope::modified(std::string_view words, const ir::Target& target) const {
  Scope changed = *this;
  VectorType& vector = changed.type;
  const auto dtype_for = [&](std::string_view word) {
    if (word == "signed") return integer_of_size(DType::i8, lane_size(vector, target));
    if (word == "unsigned") return integer_of_size(DType::u8, lane_size(vector, target));
    if (word == "same") return type.dtype;
    const auto named = word == "result" ? result : dtype_named(word);
    if (!named) ir::broken(fmt::format("a template has the unknown modifier '{}'", word));
    return *named;
  };
  const auto next_word = [&] { return take_word(words = trimmed(words)); };
  for (std::string_view word = next_word(); !word.empty(); word = next_word()) {
    if (word == "one") {
      vector.lanes = 1;
    } else if (word == "half") {
      vector.lanes /= 2;
    } else if (word == "xmm") {
      vector.lanes = 16 / lane_size(vector, target);
    } else if (word == "register") {
      vector.lanes = register_bytes(target) / lane_size(vector, target);
    } else if (word == "to") {
      changed.result = dtype_for(next_word());
    } else {
      vector.dtype = dtype_for(word);
    }
  }
  return changed;
}

std::optional<std::string> Scope::text_of(std::string_view name) const {
  for (const auto& [variable, value] : variables) {
    if (variable == name) return value;
  }
  if (name == "dtype") return std::string(ir::name(type.dtype));
  return std::nullopt;
}

std::optional<std::int64_t> Scope::fact(std::string_view name, const ir::Target& target) const {
  if (name == "lanes") return type.lanes;
  if (name == "size") return lane_size(type, target);
  if (name == "bits") return 8 * lane_size(type, target);
  if (name == "bytes") return type.lanes * lane_size(type, target);
  if (name == "stride") return stride;
  if (result && name == "to_size") return ir::size_of(*result);
  if (result && name == "to_same") return *result == type.dtype;
  if (result && name.starts_with("to_")) return dtype_fact(name.substr(3), *result);
  if (const auto value = target_fact(name, target)) return value;
  return dtype_fact(name, type.dtype);
}

std::string Scope::suffix() const {
  std::string text = fmt::format("_{}x{}", ir::name(type.dtype), type.lanes);
  if (result) text += fmt::format("_to_{}", ir::name(*result));
  if (stride) text += *stride < 0 ? "_reversed" : fmt::format("_by{}", *stride);
  return text;
}

}  // namespace tenweld::compiler::prelude
