#pragma once

#include <fmt/core.h>
#include <tenweld/variable.h>

#include <algorithm>
#include <format>
#include <iosfwd>

namespace tenweld {

// The values in nested brackets, with the middle of a large Tensor left out. Lines after the first start
// with `indent` spaces. A traced Tensor gives its dtype and shape.
std::string to_string(const Tensor& x, int indent = 0);
inline std::string to_string(const Variable& variable) { return to_string(variable.value()); }
inline std::string to_string(DType dtype) { return std::string(name(dtype)); }

// The ops that x waits on, as text and as Graphviz DOT.
std::string graph_text(const Tensor& x);
std::string graph_dot(const Tensor& x);

std::ostream& operator<<(std::ostream& stream, const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Dim& dim);
std::ostream& operator<<(std::ostream& stream, DType dtype);

namespace detail {
// Serves fmt and the standard library.
struct Formatter {
  static constexpr auto parse(auto& context) { return context.begin(); }
  auto format(const auto& value, auto& context) const {
    const std::string text = tenweld::to_string(value);
    return std::copy(text.begin(), text.end(), context.out());
  }
};
}  // namespace detail

}  // namespace tenweld

template <>
struct fmt::formatter<tenweld::Tensor> : tenweld::detail::Formatter {};
template <>
struct fmt::formatter<tenweld::Variable> : tenweld::detail::Formatter {};
template <>
struct fmt::formatter<tenweld::Dim> : tenweld::detail::Formatter {};
template <>
struct fmt::formatter<tenweld::Shape> : tenweld::detail::Formatter {};
template <>
struct fmt::formatter<tenweld::DType> : tenweld::detail::Formatter {};

template <>
struct std::formatter<tenweld::Tensor> : tenweld::detail::Formatter {};
template <>
struct std::formatter<tenweld::Variable> : tenweld::detail::Formatter {};
template <>
struct std::formatter<tenweld::Dim> : tenweld::detail::Formatter {};
template <>
struct std::formatter<tenweld::DType> : tenweld::detail::Formatter {};
