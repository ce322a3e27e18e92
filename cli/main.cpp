// The command line of the `tenweld` program.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "cli/commands.h"

namespace {

namespace cli = tenweld::cli;

enum ExitCode : std::uint8_t { success, failure, bad_usage, unsupported_model };

constexpr const char* examples = R"(Examples:
  tenweld run model.onnx --input input_ids=ids.npy --output-dir out
  tenweld bench model.onnx --dim batch=1 --dim sequence=128
  tenweld explain model.onnx --html model.html
  tenweld export model.onnx --output-dir generated --name model
  tenweld cache info

Exit codes: 0 success, 1 failure, 2 bad usage, 3 the model needs something unsupported.)";

class CommandLine {
 public:
  CommandLine() {
    app.set_version_flag("--version", "tenweld " TENWELD_VERSION);
    app.require_subcommand(0, 1);

    CLI::App* const run =
        add_model_command("run", cli::run, "Run a model, and write each output as DIR/<name>.npy",
                          "model.onnx --input x=x.npy --input y=y.npy --output-dir out");
    add_output_dir(run);

    CLI::App* const bench = add_model_command("bench", cli::bench, "Time a model, and each of its kernels",
                                              "model.onnx --dim batch=1 --dim sequence=128 --json");
    add_sizes(bench, "A named size of the inputs that are made up; by default 1");
    bench->add_flag("--fixed", request.fix_sizes, "Compile for these sizes alone");
    bench->add_option("--seconds", request.seconds, "How long to time it")
        ->check(CLI::Range(0.0, 3600.0))
        ->capture_default_str();
    bench->add_flag("--json", request.json, "Print JSON");

    CLI::App* const explain =
        add_model_command("explain", cli::explain, "Show the kernels that a model compiles to",
                          "model.onnx --dim batch=1 --html model.html");
    add_sizes(explain, "Fix a named size");
    CLI::Option* const source = explain->add_flag("--source", request.source, "Print the C");
    CLI::Option* const dot =
        explain->add_flag("--dot", request.dot, "Print the graph for Graphviz")->excludes(source);
    explain->add_option("--html", request.html, "Write one self-contained page")
        ->type_name("FILE")
        ->excludes(source, dot);

    CLI::App* const exporting =
        add_model_command("export", cli::export_model, "Write a model as C that needs only libc",
                          "model.onnx --output-dir generated --name model --target x86-64-v3");
    add_output_dir(exporting);
    add_sizes(exporting, "Fix a named size");
    exporting->add_option("--name", request.name, "Of the files, and the start of each name in the header")
        ->type_name("NAME")
        ->required();
    exporting
        ->add_option("--target", request.exporting.target,
                     "native (the default), x86-64, x86-64-v3, x86-64-v4 or aarch64")
        ->type_name("CPU");
    exporting->add_flag("!--no-thread-pool", request.exporting.thread_pool,
                        "Leave out the thread pool, which needs pthreads");

    for (CLI::App* const each : {run, bench, explain}) add_running_options(each);

    CLI::App* const cache =
        app.add_subcommand("cache", "Manage the cache of compiled kernels")->require_subcommand(1);
    add_command(cache, "info", cli::show_cache, "Show its folder and size");
    add_command(cache, "clear", cli::clear_cache, "Remove its entries");
    cache->footer("Example:\n  TENWELD_CACHE_DIR=/var/cache/kernels tenweld cache info");
    app.footer(examples);
  }

  CLI::App app{"Compiles ONNX models to machine code for this CPU, and runs them.", "tenweld"};
  cli::Request request;
  void (*command)(const cli::Request&) = nullptr;

 private:
  CLI::App* add_command(CLI::App* parent, const char* name, void (*function)(const cli::Request&),
                        const char* description) {
    return parent->add_subcommand(name, description)->callback([this, function] { command = function; });
  }

  CLI::App* add_model_command(const char* name, void (*function)(const cli::Request&),
                              const char* description, const char* example) {
    CLI::App* const added = add_command(&app, name, function, description);
    added->footer(fmt::format("Example:\n  tenweld {} {}", name, example));
    added->add_option("model", request.model, "An ONNX model")->type_name("FILE")->required();
    added->add_flag("--bf16", request.options.bf16_matmul,
                    "Let f32 matmuls and convolutions round to bf16, where that is faster");
    return added;
  }

  void add_running_options(CLI::App* added) {
    add_pairs(added, "--input", "NAME=FILE", "An input, from a .npy file or a .pb TensorProto",
              [this](const std::string& pair) { request.inputs.push_back(pair); });
    added->add_option_function<int>("-j,--threads", tenweld::set_threads, "By default, the physical cores")
        ->type_name("N")
        ->check(CLI::PositiveNumber.description(""));
  }

  // Each use of the option takes one word, so that the model's path may follow it.
  static void add_pairs(CLI::App* command, const char* option, const char* form, const char* description,
                        const std::function<void(const std::string&)>& take) {
    const auto take_all = [=](const std::vector<std::string>& pairs) {
      for (const std::string& pair : pairs) {
        if (!pair.contains('='))
          throw CLI::ValidationError(option, fmt::format("got {}; it takes {}", pair, form));
        take(pair);
      }
      return true;
    };
    command->add_option(option, take_all, description)->type_name(form)->take_all();
  }

  void add_sizes(CLI::App* command, const char* description) {
    add_pairs(command, "--dim", "NAME=N", description, [this](const std::string& pair) {
      const std::size_t sign = pair.rfind('=');
      std::int64_t& size = request.sizes[pair.substr(0, sign)];
      const auto [stop, error] = std::from_chars(pair.data() + sign + 1, pair.data() + pair.size(), size);
      if (error != std::errc() || stop != pair.data() + pair.size() || size < 0)
        throw CLI::ValidationError("--dim", fmt::format("got {}; a size is a whole number, 0 or more", pair));
    });
  }

  void add_output_dir(CLI::App* command) {
    command->add_option("--output-dir", request.output_dir, "The folder to write in; it is made if need be")
        ->type_name("DIR")
        ->required();
  }
};

}  // namespace

int main(int argc, char** argv) try {
  CommandLine line;
  try {
    line.app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return line.app.exit(error) == 0 ? success : bad_usage;
  }
  if (line.command == nullptr) {
    fmt::print(stderr, "{}", line.app.help());
    return bad_usage;
  }
  line.command(line.request);
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "standard output");
  return success;
} catch (const std::exception& error) {
  fmt::print(stderr, "tenweld: {}\n", error.what());
  return dynamic_cast<const tenweld::onnx::UnsupportedError*>(&error) != nullptr ? unsupported_model
                                                                                 : failure;
}
