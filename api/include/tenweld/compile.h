#pragma once

#include <tenweld/program.h>
#include <tenweld/variable.h>

#include <array>
#include <tuple>

namespace tenweld {
namespace detail {

// A result is a Tensor, a vector of them, or a tuple, pair or array of them.
template <typename R>
std::vector<Tensor> to_list(R&& result) {
  if constexpr (std::is_convertible_v<R, Tensor>) {
    return {Tensor(std::forward<R>(result))};
  } else if constexpr (std::is_convertible_v<R, std::vector<Tensor>>) {
    return std::forward<R>(result);
  } else {
    return std::apply([](auto&&... items) { return std::vector<Tensor>{std::move(items)...}; },
                      std::forward<R>(result));
  }
}

template <typename R>
R from_list(std::vector<Tensor> list) {
  if constexpr (std::is_same_v<R, Tensor>) {
    return std::move(list.front());
  } else if constexpr (std::is_same_v<R, std::vector<Tensor>>) {
    return list;
  } else if constexpr (!std::is_void_v<R>) {
    return [&]<std::size_t... at>(std::index_sequence<at...>) {
      return R{std::move(list[at])...};
    }(std::make_index_sequence<std::tuple_size_v<R>>{});
  }
}

inline Argument to_argument(const Tensor& x) { return &x; }
inline Argument to_argument(const View& view) { return view; }
template <Number T>
Argument to_argument(T value) {
  return Scalar(value);
}

// A Variable is read into a Tensor that lasts until the call ends.
template <typename T>
using Held = std::conditional_t<std::is_same_v<T, Variable>, Tensor, const T&>;

// Throws TypeError unless all are borrowed.
void require_borrowed(std::span<const Tensor> outputs);

}  // namespace detail

// A compiled function whose callable gave R. Arguments are Tensors, Views or numbers.
template <typename R>
class Compiled : public Program {
 public:
  Compiled() = default;
  explicit Compiled(Program program) : Program(std::move(program)) {}

  template <typename... Args>
  R operator()(const Args&... args) const {
    if constexpr (std::is_same_v<R, Tensor>) {
      Tensor result;
      call(pack(detail::Held<Args>(args)...), std::span(&result, 1));
      return result;
    } else {
      std::vector<Tensor> results(outputs().size());
      call(pack(detail::Held<Args>(args)...), results);
      return detail::from_list<R>(std::move(results));
    }
  }

  // Writes the results into borrowed memory, which may overlap the arguments.
  template <typename... Args>
  void into(std::vector<Tensor> outputs, const Args&... args) const {
    detail::require_borrowed(outputs);
    call_into(pack(detail::Held<Args>(args)...), outputs);
  }
  // The same for one result. A named Tensor that is not borrowed is replaced by the result.
  template <typename Output, typename... Args>
    requires std::is_same_v<std::remove_cvref_t<Output>, Tensor>
  void into(Output&& output, const Args&... args) const {
    if constexpr (std::is_same_v<Output, Tensor&>) {
      call_into(pack(detail::Held<Args>(args)...), std::span(&output, 1));
    } else {
      into(std::vector<Tensor>{output}, args...);
    }
  }

 private:
  template <typename... Args>
  static std::array<Argument, sizeof...(Args)> pack(const Args&... args) {
    return {detail::to_argument(args)...};
  }
};

using Function = Compiled<Tensor>;

namespace detail {

inline Spec to_spec(const Spec& spec) { return spec; }
inline Spec to_spec(const Dim& dim) { return Spec::integer(dim); }
inline Tensor to_parameter(const Spec& /*spec*/, const Tensor& traced) { return traced; }
inline Dim to_parameter(const Dim& dim, const Tensor& /*traced*/) { return dim; }

template <typename Callable, typename Specs, std::size_t... at>
auto compile(Callable& callable, const Specs& specs, std::index_sequence<at...> /*positions*/,
             const Options& options) {
  const auto invoke = [&]([[maybe_unused]] const std::vector<Tensor>& traced) {
    return callable(to_parameter(std::get<at>(specs), traced[at])...);
  };
  using Given = decltype(invoke({}));
  const TensorFunction erased = [&](const std::vector<Tensor>& traced) {
    if constexpr (std::is_void_v<Given>) {
      invoke(traced);
      return std::vector<Tensor>{};
    } else {
      return to_list(invoke(traced));
    }
  };
  using R = std::conditional_t<std::is_convertible_v<Given, Tensor>, Tensor, Given>;
  return Compiled<R>(compile_program(erased, {to_spec(std::get<at>(specs))...}, options));
}

}  // namespace detail

// compile(callable, specs..., [options]). The callable runs once, now, with a traced Tensor for each Spec.
// A Dim in a Spec's place is an integer argument, and the callable gets that Dim. Captured Tensors are
// frozen; captured Variables are read and assigned at each call.
template <typename Callable, typename... Rest>
auto compile(Callable&& callable, const Rest&... rest) {
  constexpr std::size_t count = sizeof...(Rest) - (std::is_same_v<Rest, Options> + ... + 0);
  const auto listed = std::tie(rest...);
  if constexpr (count == sizeof...(Rest)) {
    return detail::compile(callable, listed, std::make_index_sequence<count>{}, Options{});
  } else {
    return detail::compile(callable, listed, std::make_index_sequence<count>{}, std::get<count>(listed));
  }
}

}  // namespace tenweld
