#include "api/program/signature.h"

#include <algorithm>

#include "api/program/inline_array.h"
#include "ir/printable.h"

namespace tenweld::detail {
namespace {

DType dtype_of_argument(const Argument& argument) {
  if (const auto* tensor = std::get_if<const Tensor*>(&argument)) return node_of(**tensor).dtype;
  if (const auto* view = std::get_if<View>(&argument)) return view->dtype;
  return std::get<Scalar>(argument).dtype;
}

Shape shape_of(const Argument& argument) {
  if (const auto* tensor = std::get_if<const Tensor*>(&argument)) return (*tensor)->shape();
  const auto* view = std::get_if<View>(&argument);
  return view != nullptr ? Shape(view->shape.begin(), view->shape.end()) : Shape();
}

// Symbolic extents are left for later.
template <typename Extents>
bool has_constant_extents(const Extents& extents, const Shape& expected) {
  return std::equal(expected.begin(), expected.end(), extents.begin(), extents.end(),
                    [](const Dim& wanted, const auto& got) {
                      return !wanted.is_constant() || Dim(got).value() == wanted.value();
                    });
}

bool has_constant_extents(const Argument& argument, const Shape& expected) {
  if (const auto* tensor = std::get_if<const Tensor*>(&argument))
    return has_constant_extents(node_of(**tensor).shape, expected);
  const auto* view = std::get_if<View>(&argument);
  return view != nullptr ? has_constant_extents(view->shape, expected) : expected.empty();
}

// As a plain scalar takes a tensor's dtype.
bool takes_number(DType dtype, ir::Literal number) {
  return is_float(dtype) || (!ir::is_float(number.dtype) && holds(dtype, number));
}

}  // namespace

ir::Literal number_of(const Argument& argument) {
  if (const auto* scalar = std::get_if<Scalar>(&argument)) return to_ir(*scalar);
  const auto* tensor = std::get_if<const Tensor*>(&argument);
  if (const auto plain = tensor != nullptr ? plain_value(**tensor) : std::nullopt) return *plain;
  return read_element(tensor != nullptr ? node_of(**tensor).storage.data : std::get<View>(argument).data,
                      dtype_of_argument(argument));
}

Signature::Signature(std::vector<Spec> specs) : specs_(std::move(specs)) {
  for (const Spec& spec : specs_) {
    if (spec.kind != Spec::Kind::tensor && spec.shape.size() != (spec.kind == Spec::Kind::integer ? 1 : 0)) {
      fail<ValueError>("compile", "make a number's Spec with Spec::real or Spec::integer");
    }
  }
  find_sources(true);
  find_sources(false);
  sizes_ = runtime::SizeProgram(symbols_);
  for (int argument = 0; argument < std::ssize(specs_); ++argument) {
    const Spec& spec = specs_[argument];
    for (int axis = 0; axis < std::ssize(spec.shape); ++axis) {
      if (spec.shape[axis].is_constant() && spec.kind == Spec::Kind::tensor) continue;
      symbolic_extents_.push_back({argument, axis, place(spec.shape[axis])});
    }
  }
}

void Signature::find_sources(bool bare_symbols_only) {
  for (int argument = 0; argument < std::ssize(specs_); ++argument) {
    for (int axis = 0; axis < std::ssize(specs_[argument].shape); ++axis) {
      const ir::Index extent = to_ir(specs_[argument].shape[axis]);
      if (extent.terms().size() != 1 || (bare_symbols_only && !extent.as_atom())) continue;
      const auto& [scale, factors] = extent.terms().front();
      if (factors.size() != 1 || factors.front()->kind != ir::AtomNode::Kind::symbol ||
          std::ranges::contains(symbols_, factors.front())) {
        continue;
      }
      symbols_.push_back(factors.front());
      sources_.push_back({argument, axis, scale, extent.constant()});
    }
  }
}

std::string Signature::label(std::size_t argument) const {
  const std::string& name = specs_[argument].name;
  return name.empty() ? fmt::format("argument {}", argument)
                      : fmt::format("argument \"{}\"", ir::printable(name));
}

void Signature::require_known(const Dim& dim) const {
  ir::for_each_atom(to_ir(dim), [&](const ir::Atom& atom) {
    if (atom->kind != ir::AtomNode::Kind::symbol || std::ranges::contains(symbols_, atom)) return;
    fail<ShapeError>(
        "compile",
        "no argument gives the value of the Dim \"{}\"; it must be the size of an argument's axis, or "
        "an integer argument",
        ir::printable(atom->name));
  });
}

int Signature::place(const Dim& dim) {
  require_known(dim);
  return sizes_.add(to_ir(dim));
}

void Signature::require(Condition condition) {
  const int left = place(condition.left);
  const int right = place(condition.right);
  const bool is_new = std::ranges::none_of(conditions_, [&](const PlacedCondition& other) {
    return other.left == left && other.right == right && other.condition.equality == condition.equality;
  });
  if (is_new) conditions_.push_back({std::move(condition), left, right});
}

void Signature::check_type(std::size_t position, const Argument& argument) const {
  static const Shape no_axes;
  const Spec& spec = specs_[position];
  const bool is_tensor = spec.kind == Spec::Kind::tensor;
  if (!has_constant_extents(argument, is_tensor ? spec.shape : no_axes)) refuse_shape(position, argument);
  if (is_tensor && !std::holds_alternative<Scalar>(argument)) {
    if (dtype_of_argument(argument) == spec.dtype) return;
    fail<TypeError>("call", "{} is {}; the function takes {}", label(position), dtype_of_argument(argument),
                    spec.dtype);
  }
  if (takes_number(spec.dtype, number_of(argument))) return;
  fail<TypeError>("call", "{} is the {} {}; the function takes {}", label(position),
                  dtype_of_argument(argument), ir::to_string(number_of(argument)), spec.dtype);
}

std::int64_t Signature::extent(std::span<const Argument> arguments, int position, int axis) const {
  const Argument& argument = arguments[position];
  if (specs_[position].kind == Spec::Kind::integer) return number_of(argument).as_integer();
  if (const auto* view = std::get_if<View>(&argument)) return view->shape[axis];
  return node_of(*std::get<const Tensor*>(argument)).shape[axis].value();
}

void Signature::refuse_shape(std::size_t position, const Argument& argument, std::string_view context) const {
  const Spec& spec = specs_[position];
  if (spec.kind == Spec::Kind::tensor) {
    fail<ShapeError>("call", "{} has the shape {}; the function takes {}{}", label(position),
                     shape_of(argument), spec.shape, context);
  }
  if (!shape_of(argument).empty()) {
    fail<ShapeError>("call", "{} has the shape {}; the function takes a number", label(position),
                     shape_of(argument));
  }
  fail<ShapeError>("call", "{} is {}; the function takes {}{}", label(position),
                   number_of(argument).as_integer(), spec.shape.front(), context);
}

std::string Signature::describe(std::span<const std::int64_t> values) const {
  std::string text;
  for (std::size_t at = 0; at < symbols_.size(); ++at) {
    text +=
        fmt::format("{} {} = {}", at == 0 ? ", where" : ",", ir::printable(symbols_[at]->name), values[at]);
  }
  return text;
}

void Signature::bind(std::span<const Argument> arguments, std::span<std::int64_t> values) const {
  if (arguments.size() != specs_.size()) {
    fail<TypeError>("call", "got {} arguments; the function takes {}", arguments.size(), specs_.size());
  }
  for (std::size_t position = 0; position < arguments.size(); ++position)
    check_type(position, arguments[position]);
  if (values.empty()) return;

  const InlineArray<std::int64_t> symbols(sources_.size());
  for (std::size_t at = 0; at < sources_.size(); ++at) {
    const auto [argument, axis, scale, offset] = sources_[at];
    const std::int64_t given = extent(arguments, argument, axis);
    const bool is_bounded = given >= -ir::largest_extent && given <= ir::largest_extent;
    symbols[at] = is_bounded ? (given - offset) / scale : -1;
    if (symbols[at] < 0) refuse_shape(argument, arguments[argument], ", and a Dim lies between 0 and 2^48");
  }
  sizes_.evaluate(symbols, values.data());
  for (const auto [argument, axis, place] : symbolic_extents_) {
    if (extent(arguments, argument, axis) != values[place])
      refuse_shape(argument, arguments[argument], describe(values));
  }
  for (const auto& [condition, left, right] : conditions_) {
    if (condition.equality ? values[left] != values[right] : values[left] > values[right])
      condition.refuse(describe(values));
  }
}

}  // namespace tenweld::detail
