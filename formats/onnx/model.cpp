// A model is traced once, with symbolic sizes. Two things make it trace again. If a call's sizes break what
// that trace assumed, it is traced with those sizes fixed. And where the graph's form depends on a value, a
// small program computes the value first, and there is a program for each value that it gives.
#include <fmt/format.h>
#include <tenweld/creation.h>
#include <tenweld/print.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "formats/contents.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/read.h"
#include "formats/onnx/tracer.h"

namespace tenweld::onnx {
namespace {

using formats::shown;

constexpr std::size_t most_questions = 256;  // in one run
constexpr std::size_t most_stages_kept = 512;

// What a trace ended in.
struct Stage {
  enum class Kind : std::uint8_t { outputs, question, needs_fixed_sizes };

  static Stage asking(const Question& question) {
    return {Kind::question, {}, question.value.argument, question.asker + " depends on an input's values"};
  }
  [[noreturn]] void refuse() const {
    fail<ValueError>("no one program serves this model{}: {}",
                     kind == Kind::question ? "" : " until its sizes are fixed", reason);
  }

  Kind kind = Kind::outputs;
  Program program;    // gives the outputs, or the answer
  int argument = -1;  // that is itself the answer, so that no program is needed
  std::string reason;
};

// A call's inputs, in the model's order.
struct Arguments {
  std::vector<Tensor> tensors;
  std::vector<const Port*> ports;
};

// Thrown to leave `compile` with nothing compiled.
struct NothingToCompile {};

std::string key_of(const Tensor& answer) {
  std::string key = to_string(answer.shape());
  key.resize(key.size() + answer.size().value() * size_of(answer.dtype()));
  answer.copy_to(key.data() + key.size() - answer.size().value() * size_of(answer.dtype()), answer.dtype());
  return key;
}

std::string key_of(const Arguments& arguments) {
  std::string key = "fixed";
  for (std::size_t at = 0; at < arguments.ports.size(); ++at)
    key += fmt::format("{}{}", fmt::ptr(arguments.ports[at]), arguments.tensors[at].shape());
  return key + ';';
}

std::string listed(const std::vector<Port>& ports) {
  std::vector<std::string> texts(ports.size());
  std::ranges::transform(ports, texts.begin(), [](const Port& port) { return to_string(port); });
  return ports.empty() ? "no input" : fmt::format("{}", fmt::join(texts, ", "));
}

bool fits(const Shape& shape, const Port& port) {
  return !port.shape || std::ranges::equal(shape, *port.shape, [](const Dim& got, const Port::Size& size) {
    return std::holds_alternative<std::string>(size) || got == std::get<std::int64_t>(size);
  });
}

// The seed of the first random operator, if there is one. One that has none takes the default generator's.
std::optional<std::uint64_t> seed_of(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto seed = attribute.graph ? seed_of(*attribute.graph) : std::nullopt) return seed;
    }
    if (!node.op.name.starts_with("Random") && node.op.name != "Bernoulli") continue;
    const auto seed = node.attributes.find("seed");
    if (seed == node.attributes.end() || seed->second.reals.empty()) return default_generator().seed();
    return std::bit_cast<std::uint64_t>(seed->second.reals.front());
  }
  return std::nullopt;
}

}  // namespace

class Model::State {
 public:
  State(const Bytes& file, Sources sources, const LoadOptions& options)
      : sources_(std::move(sources)), definition_(read_model(file, sources_)), options_(options.compiler) {
    require_supported(definition_);
    seed_ = seed_of(graph());
    for (const auto& [id, function] : definition_.functions) seed_ = seed_ ? seed_ : seed_of(function.body);
    generator_.reset(seed_.value_or(0));
    declare_inputs(options);
    if (!options.lazy) first();
  }

  [[nodiscard]] const Graph& graph() const { return definition_.main.body; }
  [[nodiscard]] const Metadata& metadata() const { return definition_.metadata; }
  [[nodiscard]] const std::vector<Spec>& specs() const { return symbolic_specs_; }

  const std::shared_ptr<const Stage>& first() {
    const std::scoped_lock lock(first_mutex_);
    if (!first_) {
      first_ = inputs.size() == symbolic_specs_.size()
                   ? trace(symbolic_specs_, {})
                   : std::make_shared<Stage>(
                         Stage{Stage::Kind::needs_fixed_sizes, {}, -1, "an input has no stated rank"});
    }
    return first_;
  }

  [[nodiscard]] std::vector<Tensor> apply(const std::vector<Tensor>& given) const try {
    if (given.size() != inputs.size())
      fail<ValueError>("got {} inputs; the model takes {}", given.size(), listed(inputs));
    sources_.require_unchanged();
    std::vector<Spec> specs;
    for (std::size_t at = 0; at < given.size(); ++at)
      specs.push_back({given[at].dtype(), given[at].shape(), inputs[at].name});
    try {
      return Tracer(definition_, {}, has_symbols(specs), generator_).model(specs, given);
    } catch (const ShapeError& error) {
      if (!has_symbols(specs)) throw;
      Stage{Stage::Kind::needs_fixed_sizes, {}, -1, error.what()}.refuse();
    }
  } catch (const Question& question) {
    Stage::asking(question).refuse();
  }

  // The outputs, with the program that gave them.
  std::pair<std::vector<Tensor>, Program> run(const NamedTensors& given) {
    const Arguments arguments = arrange(given);
    sources_.require_unchanged();
    std::unique_lock lock(draws_mutex_, std::defer_lock);
    if (seed_) lock.lock();
    const bool has_declared_form = arguments.tensors.size() == inputs.size();
    if (has_declared_form && first()->kind != Stage::Kind::needs_fixed_sizes) {
      try {
        if (auto result = follow(first(), symbolic_specs_, {}, arguments)) return std::move(*result);
      } catch (const ShapeError&) {
        if (!has_symbols(symbolic_specs_)) throw;
      }
    }
    std::vector<Spec> specs;
    for (std::size_t at = 0; at < arguments.ports.size(); ++at)
      specs.push_back({arguments.ports[at]->dtype, arguments.tensors[at].shape(), arguments.ports[at]->name});
    try {
      const std::string key = key_of(arguments);
      return *follow(find_or_trace(key, specs, {}), specs, key, arguments);
    } catch (const ShapeError&) {
      std::vector<std::string> shapes;
      for (const Spec& spec : specs) shapes.push_back(to_string(spec.shape));
      rethrow_within(fmt::format("the model takes {}, and fails on the shapes {}: ", listed(inputs),
                                 fmt::join(shapes, ", ")));
    }
  }

  std::vector<Port> inputs;

 private:
  static bool has_symbols(const std::vector<Spec>& specs) {
    return std::ranges::any_of(
        specs, [](const Spec& spec) { return !std::ranges::all_of(spec.shape, &Dim::is_constant); });
  }

  void declare_inputs(const LoadOptions& options) {
    std::map<std::string, Dim> dims;
    for (Port& port : definition_.main.body.inputs) {
      if (!ports_.emplace(port.name, &port).second) fail("two inputs are named {}", shown(port.name));
      if (graph().initializers.contains(port.name)) continue;
      if (port.shape)
        symbolic_specs_.push_back({port.dtype, declare_sizes(*port.shape, options, dims), port.name});
      inputs.push_back(port);
    }
    for (const NamedSizes* sizes : {&options.fixed, &options.typical}) {
      for (const auto& [name, size] : *sizes) {
        if (!dims.contains(name))
          fail<ValueError>("no size is named {}; the model takes {}", shown(name), listed(inputs));
        if (size < 0) fail<ValueError>("the size {} can't be {}", shown(name), size);
      }
    }
  }

  static Shape declare_sizes(std::vector<Port::Size>& sizes, const LoadOptions& options,
                             std::map<std::string, Dim>& dims) {
    constexpr std::int64_t usual_batch = 1;
    constexpr std::int64_t usual_length = 128;
    Shape shape;
    for (Port::Size& size : sizes) {
      if (const auto* name = std::get_if<std::string>(&size);
          name != nullptr && options.fixed.contains(*name)) {
        size = (dims[*name] = options.fixed.at(*name)).value();
      } else if (name != nullptr) {
        const std::int64_t usual = shape.empty() && sizes.size() > 1 ? usual_batch : usual_length;
        const auto typical = options.typical.find(*name);
        shape.push_back(
            dims.try_emplace(*name, *name, typical == options.typical.end() ? usual : typical->second)
                .first->second);
        continue;
      }
      shape.emplace_back(std::get<std::int64_t>(size));
    }
    return shape;
  }

  [[nodiscard]] Arguments arrange(const NamedTensors& given) const {
    for (const auto& [name, tensor] : given) {
      if (!ports_.contains(name))
        fail<ValueError>("there is no input {}; the model takes {}", shown(name), listed(inputs));
    }
    Arguments arguments;
    for (const Port& port : graph().inputs) {
      const auto found = given.find(port.name);
      if (found == given.end()) {
        if (graph().initializers.contains(port.name)) continue;
        fail<ValueError>("the input {} is missing; the model takes {}", shown(port.name), listed(inputs));
      }
      const Tensor& x = found->second;
      if (x.is_traced()) fail<TypeError>("a model can't be traced by compile or grad");
      if (x.dtype() != port.dtype)
        fail<TypeError>("the input {} is {}; the model takes {}", shown(port.name), x.dtype(),
                        to_string(port));
      if (!fits(x.shape(), port)) {
        fail<ShapeError>("the input {} has the shape {}; the model takes {}", shown(port.name), x.shape(),
                         to_string(port));
      }
      arguments.tensors.push_back(x);
      arguments.ports.push_back(&port);
    }
    return arguments;
  }

  // Answers questions until a stage gives the outputs. Gives nothing if the sizes have to be fixed.
  std::optional<std::pair<std::vector<Tensor>, Program>> follow(std::shared_ptr<const Stage> stage,
                                                                const std::vector<Spec>& specs,
                                                                std::string key, const Arguments& arguments) {
    std::vector<Tensor> answers;
    const std::uint64_t draws = seed_ ? generator_.draws() : 0;
    while (stage->kind == Stage::Kind::question) {
      if (answers.size() == most_questions)
        fail<UnsupportedError>("the graph's form depends on over {} computed values", most_questions);
      answers.push_back(stage->argument >= 0 ? copy(arguments.tensors[stage->argument])
                                             : stage->program.call(arguments.tensors).front());
      // The next program computes the same values again, so it must draw the same numbers.
      if (seed_) generator_.reset(*seed_, draws);
      key += key_of(answers.back());
      stage = find_or_trace(key, specs, answers);
    }
    if (stage->kind == Stage::Kind::needs_fixed_sizes) return std::nullopt;
    return std::pair(stage->program.call(arguments.tensors), stage->program);
  }

  std::shared_ptr<const Stage> find_or_trace(const std::string& key, const std::vector<Spec>& specs,
                                             std::span<const Tensor> answers) {
    {
      const std::scoped_lock lock(stages_mutex_);
      if (const auto found = stages_.find(key); found != stages_.end()) {
        found->second.last_use = ++clock_;
        return found->second.stage;
      }
    }
    std::shared_ptr<const Stage> stage = trace(specs, answers);
    const std::scoped_lock lock(stages_mutex_);
    if (stages_.size() == most_stages_kept)
      stages_.erase(
          std::ranges::min_element(stages_, {}, [](const auto& entry) { return entry.second.last_use; }));
    stages_[key] = {stage, ++clock_};
    return stage;
  }

  [[nodiscard]] std::shared_ptr<const Stage> trace(const std::vector<Spec>& specs,
                                                   std::span<const Tensor> answers) const {
    Stage stage;
    const auto function = [&](const std::vector<Tensor>& traced) {
      try {
        return Tracer(definition_, answers, has_symbols(specs), generator_).model(specs, traced);
      } catch (const Question& question) {
        stage = Stage::asking(question);
        if (stage.argument >= 0) throw NothingToCompile();
        return std::vector{question.value.tensor};
      }
    };
    try {
      const Program program = compile_program(function, specs, options_);
      stage.program = program;
    } catch (const NothingToCompile&) {  // NOLINT(bugprone-empty-catch)
    } catch (const ShapeError& error) {
      if (!has_symbols(specs)) throw;
      stage = {Stage::Kind::needs_fixed_sizes, {}, -1, error.what()};
    }
    return std::make_shared<const Stage>(std::move(stage));
  }

  struct Kept {
    std::shared_ptr<const Stage> stage;
    std::uint64_t last_use = 0;
  };

  Sources sources_;
  Definition definition_;
  Options options_;
  std::map<std::string_view, const Port*> ports_;
  std::vector<Spec> symbolic_specs_;
  std::mutex first_mutex_;
  std::shared_ptr<const Stage> first_;

  std::optional<std::uint64_t> seed_;  // if the model draws random numbers
  Generator generator_;
  std::mutex draws_mutex_;

  std::mutex stages_mutex_;
  std::map<std::string, Kept> stages_;  // by fixed shapes, if any, and answers
  std::uint64_t clock_ = 0;
};

std::string to_string(const Port& port) {
  if (!port.shape) return fmt::format("{} {}[...]", shown(port.name), port.dtype);
  std::vector<std::string> sizes;
  for (const Port::Size& size : *port.shape) {
    const auto* name = std::get_if<std::string>(&size);
    sizes.push_back(name != nullptr ? plain_name(*name) : std::to_string(std::get<std::int64_t>(size)));
  }
  return fmt::format("{} {}[{}]", shown(port.name), port.dtype, fmt::join(sizes, ", "));
}

const std::vector<Port>& Model::inputs() const { return state_->inputs; }
const std::vector<Port>& Model::outputs() const { return state_->graph().outputs; }
const Metadata& Model::metadata() const { return state_->metadata(); }

NamedTensors Model::run(const NamedTensors& inputs) const {
  std::vector<Tensor> results = state_->run(inputs).first;
  NamedTensors named;
  for (std::size_t at = 0; at < results.size(); ++at)
    named.emplace(outputs()[at].name, std::move(results[at]));
  return named;
}

Program Model::program() const {
  const Stage& first = *state_->first();
  if (first.kind != Stage::Kind::outputs) first.refuse();
  return first.program;
}

TensorFunction Model::function() const {
  return [state = state_](const std::vector<Tensor>& inputs) { return state->apply(inputs); };
}

const std::vector<Spec>& Model::specs() const { return state_->specs(); }

Program Model::program(const NamedTensors& inputs) const { return state_->run(inputs).second; }

Model load(const std::string& path, const LoadOptions& options) {
  Sources sources(path);
  const Bytes file = sources.model();
  try {
    return Model(std::make_shared<Model::State>(file, std::move(sources), options));
  } catch (const Error&) {
    rethrow_within(path + ": ");
  }
}

Model parse(std::string bytes, const LoadOptions& options) try {
  return Model(std::make_shared<Model::State>(Bytes::owning(std::move(bytes)), Sources(), options));
} catch (const Error&) {
  rethrow_within("the model: ");
}

Tensor parse_tensor(std::string bytes) { return read_tensor(Bytes::owning(std::move(bytes))); }

}  // namespace tenweld::onnx
