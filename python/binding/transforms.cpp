// What `jit` and `grad` stand on.
#include <fmt/core.h>
#include <nanobind/stl/pair.h>
#include <tenweld/creation.h>
#include <tenweld/error.h>
#include <tenweld/grad.h>

#include <algorithm>

#include "bind.h"
#include "convert.h"
#include "foreign.h"
#include "tree.h"

namespace tenweld::python {
namespace {

// Past this many signatures, a jitted function forgets the one that it used least recently.
constexpr std::size_t max_signatures = 1024;

std::vector<nb::object> wrap_all(const std::vector<Tensor>& tensors) {
  std::vector<nb::object> arrays;
  arrays.reserve(tensors.size());
  for (const Tensor& tensor : tensors) arrays.push_back(wrap(tensor));
  return arrays;
}

// Everything about a call that its trace may depend on.
struct Signature {
  Tree tree;                        // the positional arguments, then each keyword and its value
  std::vector<std::int64_t> words;  // how many are positional; then each leaf's dtype, rank and sizes

  [[nodiscard]] std::size_t hash() const {
    std::size_t hash = tree.hash();
    for (const std::int64_t word : words) hash = hash * 1000003 + word;
    return hash;
  }
  bool operator==(const Signature& other) const = default;
};

struct StaticArguments {
  std::vector<std::size_t> positions;
  std::vector<std::string> names;
};

// The arguments of one call. Calls are reused, so that a warm one allocates nothing here.
class Call {
 public:
  struct Recycle {
    void operator()(Call* call) const {
      call->signature_.tree.clear();
      call->signature_.words.clear();
      call->leaves_.clear();
      call->arguments_.clear();
      call->next_spare_ = std::exchange(first_spare, call);
    }
  };

  static std::unique_ptr<Call, Recycle> read(nb::handle args, nb::handle kwargs,
                                             const StaticArguments& statics) {
    std::unique_ptr<Call, Recycle> call(first_spare ? std::exchange(first_spare, first_spare->next_spare_)
                                                    : new Call);
    const std::size_t count = PyTuple_GET_SIZE(args.ptr());
    call->signature_.words.push_back(static_cast<std::int64_t>(count));
    for (std::size_t at = 0; at < count; ++at) {
      call->add(PyTuple_GET_ITEM(args.ptr(), at), std::ranges::contains(statics.positions, at));
    }
    if (!kwargs.is_valid()) return call;
    for (const auto& [name, value] : nb::borrow<nb::dict>(kwargs)) {
      call->signature_.tree.add_constant(name);
      call->add(value, std::ranges::contains(statics.names, nb::cast<std::string_view>(name)));
    }
    return call;
  }

  [[nodiscard]] const Signature& signature() const { return signature_; }

  std::span<const Argument> arguments() {
    for (const Leaf& leaf : leaves_) {
      if (const auto* array = std::get_if<ForeignArray>(&leaf)) {
        arguments_.emplace_back(array->view());
      } else if (const auto* tensor = std::get_if<Tensor>(&leaf)) {
        arguments_.emplace_back(tensor);
      } else {
        arguments_.emplace_back(Scalar(std::get<double>(leaf)));
      }
    }
    return arguments_;
  }

  [[nodiscard]] std::vector<Spec> specs() const {
    std::vector<Spec> specs;
    for (const Leaf& leaf : leaves_) {
      if (const auto* array = std::get_if<ForeignArray>(&leaf)) {
        const View view = array->view();
        specs.push_back({view.dtype, Shape(view.shape.begin(), view.shape.end())});
      } else {
        const auto* tensor = std::get_if<Tensor>(&leaf);
        specs.push_back(tensor != nullptr ? Spec::like(*tensor) : Spec::real());
      }
    }
    return specs;
  }

  [[nodiscard]] std::vector<Tensor> tensors() const {
    std::vector<Tensor> tensors;
    for (const Leaf& leaf : leaves_) {
      if (const auto* array = std::get_if<ForeignArray>(&leaf)) {
        tensors.push_back(array->copy());
      } else {
        const auto* tensor = std::get_if<Tensor>(&leaf);
        tensors.push_back(tensor != nullptr ? *tensor : Tensor(std::get<double>(leaf)));
      }
    }
    return tensors;
  }

  // Calls the function with these leaves in place of the caller's.
  [[nodiscard]] nb::object invoke(nb::handle function, const std::vector<Tensor>& leaves) const {
    const TraceScope scope;
    const nb::list items = signature_.tree.rebuild(wrap_all(leaves));
    const std::size_t count = signature_.words.front();
    nb::dict kwargs;
    for (std::size_t at = count; at < items.size(); at += 2) kwargs[nb::object(items[at])] = items[at + 1];
    const nb::object args = nb::handle(items)[nb::slice(count)];
    return function(*args, **kwargs);
  }

 private:
  using Leaf = std::variant<double, Tensor, ForeignArray>;
  static constexpr std::int64_t float_word = -1;

  void add(nb::handle argument, bool is_static) {
    signature_.tree.add(argument, [&](nb::handle object) { return take(object, is_static); });
  }

  bool take(nb::handle object, bool is_static) {
    if (is_numpy_array(object)) return take_foreign(object);
    if (const Array* array = as_array(object)) {
      if (array->is_variable()) return false;
      leaves_.emplace_back(array->value());
      describe(array->dtype(), array->shape());
      return true;
    }
    PyObject* pointer = object.ptr();
    if (object.is_none() || PyLong_Check(pointer) || (is_static && is_numpy_scalar(object))) return false;
    if (!PyFloat_Check(pointer) || is_numpy_scalar(object)) return take_foreign(object);
    if (is_static) return false;
    leaves_.emplace_back(PyFloat_AS_DOUBLE(pointer));
    signature_.words.push_back(float_word);
    return true;
  }

  bool take_foreign(nb::handle object) {
    auto& array = std::get<ForeignArray>(leaves_.emplace_back(std::in_place_type<ForeignArray>));
    if (!array.read(object)) {
      leaves_.pop_back();
      return false;
    }
    const View view = array.view();
    describe(view.dtype, view.shape);
    return true;
  }

  template <typename Sizes>
  void describe(DType dtype, const Sizes& shape) {
    signature_.words.push_back(static_cast<std::int64_t>(shape.size()) << 8 | static_cast<int>(dtype));
    // A size is symbolic only inside an export's trace, where no signature is looked up.
    for (const auto& size : shape)
      signature_.words.push_back(Dim(size).is_constant() ? Dim(size).value() : -1);
  }

  static inline Call* first_spare = nullptr;  // guarded by the GIL

  Signature signature_;
  std::vector<Leaf> leaves_;
  std::vector<Argument> arguments_;
  Call* next_spare_ = nullptr;
};

// Any other object might hide traced arrays, or be changed by the caller.
bool is_constant_result(nb::handle object) {
  return object.is_none() || to_scalar(object) || nb::isinstance<nb::str>(object) ||
         nb::isinstance<DTypeObject>(object);
}

std::vector<Tensor> take_results(nb::handle result, Tree& tree) {
  std::vector<Tensor> tensors;
  tree.add(result, [&](nb::handle object) {
    if (is_constant_result(object)) return false;
    if (load(object, tensors.emplace_back())) return true;
    throw TypeError(
        fmt::format("jit: the function returned this {}; it may return arrays, numbers, strings and "
                    "None, in lists, tuples and dicts",
                    nb::inst_name(object).c_str()));
  });
  return tensors;
}

// A function, with the program of each signature that it was called with.
class Dispatcher {
 public:
  Dispatcher(nb::object function, nb::object options, const ProgramFamily& family,
             std::vector<std::size_t> static_positions, std::vector<std::string> static_names)
      : function_(std::move(function)),
        options_(std::move(options)),
        family_(family),
        statics_{std::move(static_positions), std::move(static_names)} {}

  nb::object call(nb::handle args, nb::handle kwargs) {
    const auto call = Call::read(args, kwargs, statics_);
    if (is_tracing()) return run_inline(*call);
    const auto entry = find(*call);
    const auto arguments = call->arguments();
    if (entry->results.is_leaf()) {
      Tensor result;
      unlocked([&] { entry->program.call(arguments, {&result, 1}); });
      return wrap(std::move(result));
    }
    std::vector<Tensor> results(entry->program.outputs().size());
    unlocked([&] { entry->program.call(arguments, results); });
    return entry->results.rebuild_one(wrap_all(results));
  }

  Program lower(const nb::args& args, const nb::kwargs& kwargs) {
    return find(*Call::read(args, kwargs, statics_))->program;
  }

  std::vector<double> profile(const nb::args& args, const nb::kwargs& kwargs) {
    const auto call = Call::read(args, kwargs, statics_);
    const auto entry = find(*call);
    return unlocked([&] { return entry->program.profile(call->arguments()); });
  }

  void clear_cache() { std::exchange(recent_, {}).clear(); }

  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(function_.ptr());
    Py_VISIT(options_.ptr());
    for (const auto& [hash, entry] : recent_) {
      if (const int stop = entry->signature.tree.traverse(visit, arg)) return stop;
      if (const int stop = entry->results.traverse(visit, arg)) return stop;
    }
    return 0;
  }

  void drop_references() {
    clear_cache();
    function_ = options_ = nb::none();
  }

 private:
  struct Entry {
    Signature signature;
    Program program;
    Tree results;
  };
  using Hashed = std::pair<std::size_t, std::shared_ptr<const Entry>>;

  // Inside another trace the function joins that one, and takes and gives what a call would.
  nb::object run_inline(const Call& call) const {
    Tree results;
    const std::vector<Tensor> tensors = take_results(call.invoke(function_, call.tensors()), results);
    return results.rebuild_one(wrap_all(tensors));
  }

  // Comparing a static argument runs Python code, so the list may change at each step.
  std::shared_ptr<const Entry> find(const Call& call) {
    const std::size_t hash = call.signature().hash();
    for (std::size_t at = 0; at < recent_.size(); ++at) {
      if (recent_[at].first != hash) continue;
      auto entry = recent_[at].second;
      if (entry->signature != call.signature()) continue;
      if (at > 0 && at < recent_.size()) std::rotate(recent_.data(), &recent_[at], &recent_[at] + 1);
      return entry;
    }
    auto entry = trace(call);
    recent_.emplace(recent_.begin(), hash, entry);
    if (recent_.size() > max_signatures) {
      const Hashed oldest = std::move(recent_.back());
      recent_.pop_back();
    }
    return entry;
  }

  std::shared_ptr<const Entry> trace(const Call& call) {
    auto entry = std::make_shared<Entry>(Entry{call.signature()});
    const TensorFunction traced = [&](const std::vector<Tensor>& leaves) {
      const nb::gil_scoped_acquire gil;
      return take_results(call.invoke(function_, leaves), entry->results);
    };
    const auto options = nb::cast<Options>(options_());
    entry->program = unlocked([&] { return compile_program(traced, call.specs(), options, &family_); });
    return entry;
  }

  nb::object function_;
  nb::object options_;  // gives the Options for each compile
  ProgramFamily family_;
  StaticArguments statics_;
  std::vector<Hashed> recent_;  // the latest first
};

Dispatcher* dispatcher_in(PyObject* self) {
  return nb::inst_ready(self) ? nb::inst_ptr<Dispatcher>(self) : nullptr;
}

// A slot, where a bound `__call__` would copy the arguments twice more.
PyObject* call_slot(PyObject* self, PyObject* args, PyObject* kwargs) {
  try {
    Dispatcher* const dispatcher = dispatcher_in(self);
    if (dispatcher == nullptr) throw TypeError("a jitted function was used before its __init__ ran");
    return dispatcher->call(args, kwargs).release().ptr();
  } catch (...) {
    // nanobind translates only what leaves one of its own functions.
    const nb::object rethrow =
        nb::cpp_function([error = std::current_exception()] { std::rethrow_exception(error); });
    return PyObject_CallNoArgs(rethrow.ptr());
  }
}

int traverse_slot(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  const Dispatcher* dispatcher = dispatcher_in(self);
  return dispatcher != nullptr ? dispatcher->traverse(visit, arg) : 0;
}

int clear_slot(PyObject* self) {
  if (Dispatcher* dispatcher = dispatcher_in(self)) dispatcher->drop_references();
  return 0;
}

void bind_programs(nb::module_& m) {
  nb::class_<KernelArray>(m, "KernelArray")
      .def_ro("name", &KernelArray::name)
      .def_ro("dtype", &KernelArray::dtype)
      .def_prop_ro("shape", [](const KernelArray& self) { return self.shape; })
      .def_prop_ro("role", [](const KernelArray& self) {
        return std::array{"input", "output", "temporary", "prepared"}[static_cast<int>(self.role)];
      });
  nb::class_<Kernel>(m, "Kernel")
      .def_ro("name", &Kernel::name)
      .def_ro("source", &Kernel::source, "C that compiles by itself.")
      .def_ro("arrays", &Kernel::arrays)
      .def_ro("ops", &Kernel::ops)
      .def_ro("bytes_moved", &Kernel::bytes_moved)
      .def_ro("flops", &Kernel::flops)
      .def_ro("notes", &Kernel::notes, "The schedule, and why a neighbour was not fused.")
      .def("__repr__", [](const Kernel& self) { return fmt::format("<Kernel {}>", self.name); });
  nb::class_<Program>(m, "Program", "A jitted function, compiled for one signature.")
      .def_prop_ro("kernels", nb::overload_cast<>(&Program::kernels, nb::const_), nb::rv_policy::move)
      .def_prop_ro("source", &Program::source)
      .def("explain", &Program::explain)
      .def("explain_html", &Program::explain_html, "title"_a = "Compiled function",
           "One self-contained page.")
      .def("graph_text", &Program::graph_text)
      .def("graph_dot", &Program::graph_dot);

  nb::class_<ProgramFamily>(m, "_ProgramFamily").def(nb::init<>());
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_slot)},
                                      {Py_tp_traverse, reinterpret_cast<void*>(traverse_slot)},
                                      {Py_tp_clear, reinterpret_cast<void*>(clear_slot)},
                                      {}};
  nb::class_<Dispatcher>(m, "_Dispatcher", nb::type_slots(slots))
      .def(nb::init<nb::object, nb::object, const ProgramFamily&, std::vector<std::size_t>,
                    std::vector<std::string>>())
      .def("lower", &Dispatcher::lower, "The program that a call with these arguments would run.")
      .def("profile", &Dispatcher::profile, "Calls it, and gives the seconds that each kernel took.")
      .def("clear_cache", &Dispatcher::clear_cache, "Makes the next call trace again.");
}

// The leaves are Arrays, or with `everything`, whatever else an op would take.
nb::tuple flatten(nb::handle object, bool everything) {
  Tree tree;
  nb::list leaves;
  tree.add(object, [&](nb::handle leaf) {
    if (as_array(leaf) == nullptr && (!everything || leaf.is_none())) return false;
    leaves.append(leaf);
    return true;
  });
  return nb::make_tuple(leaves, std::move(tree));
}

// A NumPy function gets NumPy's views of its arguments, and gives NumPy's results.
nb::object call_numpy(nb::handle /*self*/, nb::handle function, nb::handle /*types*/, nb::handle args,
                      nb::handle kwargs) {
  Tree tree;
  std::vector<nb::object> views;
  tree.add(nb::make_tuple(args, kwargs), [&](nb::handle leaf) {
    if (as_array(leaf) != nullptr) views.push_back(leaf.attr("__array__")());
    return as_array(leaf) != nullptr;
  });
  const nb::object given = tree.rebuild_one(views);
  return numpy().attr("empty")(0).attr("__array_function__")(function, nb::tuple(), given[0], given[1]);
}

void bind_trees(nb::module_& m, nb::class_<Array>& array) {
  nb::class_<Tree>(m, "_Tree").def("rebuild", [](const Tree& tree, const std::vector<nb::object>& leaves) {
    return nb::typed<nb::object, nb::any>(tree.rebuild_one(leaves));
  });
  m.def("_flatten", flatten, nb::arg().none(), "everything"_a = false,
        nb::sig("def _flatten(tree: object, /, everything: bool = False) -> tuple[list[typing.Any], _Tree]"));
  array.def("__array_function__", call_numpy);
}

TensorFunction from_python(const nb::callable& function) {
  return [&function](const std::vector<Tensor>& inputs) {
    const nb::gil_scoped_acquire gil;
    std::vector<Tensor> outputs(1);
    const nb::object result = function(inputs);
    if (!nb::isinstance<nb::tuple>(result) && load(result, outputs[0])) return outputs;
    throw TypeError(fmt::format("grad: the function returned this {}, not an array; for a pair, pass has_aux",
                                nb::inst_name(result).c_str()));
  };
}

void bind_gradients(nb::module_& m) {
  def(m, "stop_gradient", stop_gradient, "x"_a, "The same values, taken as constants.");
  def(m, "_value_and_grad", [](const nb::callable& function, const std::vector<Tensor>& inputs) {
    auto result = value_and_grad(from_python(function), inputs);
    result.grad.insert(result.grad.begin(), result.value);
    return result.grad;
  });
  def(m, "_value_and_grad_of_variables",
      [](const nb::callable& loss, const std::vector<VariableArray*>& arrays) {
        std::vector<Variable> variables;
        for (const VariableArray* array : arrays) variables.push_back(array->variable().value());
        const auto result = value_and_grad([&] { return from_python(loss)({}).front(); }, variables);
        return std::pair(result.value, result.grad);
      });
  nb::class_<Vjp>(m, "_Vjp")
      .def("__init__",
           [](Vjp* self, const nb::callable& function, const std::vector<Tensor>& inputs) {
             const TensorFunction traced = [&](const std::vector<Tensor>& own) {
               const nb::gil_scoped_acquire gil;
               return nb::cast<std::vector<Tensor>>(function(own));
             };
             new (self) Vjp(unlocked([&] { return vjp(traced, inputs); }));
           })
      .def_prop_ro("outputs", [](const Vjp& self) { return self.outputs; })
      .def("pullback", [](const Vjp& self, const std::vector<Tensor>& cotangents) {
        return unlocked([&] { return self.pullback(cotangents); });
      });
}

}  // namespace

void bind_transforms(nb::module_& module, nb::class_<Array>& array) {
  bind_programs(module);
  bind_gradients(module);
  bind_trees(module, array);
  def(module, "_eval", [](const std::vector<Tensor>& tensors) { eval(tensors); });
}

}  // namespace tenweld::python
