#pragma once

#include <fmt/core.h>
#include <tenweld/variable.h>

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
struct Formatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  template <typename T>
  auto format(const T& value, fmt::format_context& context) const {
    // Not fmt::format_to: with fmt/core.h alone it is a symbol that Clang and GCC mangle differently.
    auto out = context.out();
    for (const char letter : tenweld::to_string(value)) *out++ = letter;
    return out;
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
