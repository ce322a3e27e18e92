#include "cli/commands.h"

#include <tenweld/print.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "cli/progress.h"

namespace tenweld::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on(const std::string& path) {
  throw FileError(fmt::format("{}: {}", path, std::generic_category().message(errno)), errno);
}

Tensor read_tensor(const std::string& path) {
  if (!path.ends_with(".pb")) return load(path).only();
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail_on(path);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  try {
    return onnx::parse_tensor(std::move(bytes).str());
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("{}: {}", path, error.what()));
  }
}

// An output's name is any text, so what would make it a path is spelled as in a URL.
std::string file_name(const std::string& output) {
  std::string name;
  for (const char character : output) {
    const auto code = static_cast<unsigned char>(character);
    const bool is_special = code < ' ' || code == 0x7f || character == '/' || character == '%';
    name += is_special ? fmt::format("%{:02X}", code) : std::string(1, character);
  }
  return name + ".npy";
}

// The program for the given inputs, or with none, for all of them.
Program program_of(const Request& request) {
  const onnx::Model model = load_model(request, request.sizes);
  const Progress progress;
  if (!request.inputs.empty()) return model.program(read_inputs(request, model));
  try {
    return model.program();
  } catch (const ValueError& error) {
    throw ValueError(fmt::format("{}; give --dim for sizes, or --input for values", error.what()));
  }
}

}  // namespace

onnx::Model load_model(const Request& request, const onnx::NamedSizes& fixed) {
  const Progress progress;
  return onnx::load(request.model, {.fixed = fixed, .compiler = request.options});
}

NamedTensors read_inputs(const Request& request, const onnx::Model& model) {
  NamedTensors inputs;
  for (const std::string& given : request.inputs) {
    // Both a name and a path may hold the sign.
    std::size_t sign = given.find('=');
    for (const onnx::Port& port : model.inputs()) {
      if (given.starts_with(port.name + '=')) sign = std::max(sign, port.name.size());
    }
    if (!inputs.emplace(given.substr(0, sign), read_tensor(given.substr(sign + 1))).second)
      throw ValueError(fmt::format("the input {} is given twice", given.substr(0, sign)));
  }
  return inputs;
}

void run(const Request& request) {
  const onnx::Model model = load_model(request);
  const NamedTensors outputs = [&] {
    const Progress progress;
    return model.run(read_inputs(request, model));
  }();
  fs::create_directories(request.output_dir);
  for (const auto& [name, output] : outputs) {
    const fs::path path = fs::path(request.output_dir) / file_name(name);
    // NumPy has no bf16, and f32 holds it exactly.
    save(path, output.dtype() == bf16 ? output.astype(f32) : output);
    fmt::print("{} {}{}\n", path.string(), output.dtype(), output.shape());
  }
}

void explain(const Request& request) {
  const Program program = program_of(request);
  if (request.html.empty()) {
    fmt::print("{}", request.source ? program.source()
                     : request.dot  ? program.graph_dot()
                                    : program.explain());
    return;
  }
  std::ofstream file(request.html, std::ios::binary);
  file << program.explain_html(fs::path(request.model).filename().string());
  file.close();
  if (!file) fail_on(request.html);
}

void export_model(const Request& request) {
  const onnx::Model model = onnx::load(request.model, {.fixed = request.sizes, .lazy = true});
  ExportOptions options = request.exporting;
  for (const onnx::Port& output : model.outputs()) options.output_names.push_back(output.name);
  set_default_options(request.options);
  export_c(model.function(), model.specs(), request.output_dir, request.name, options);
  for (const char* const suffix : {".h", ".c", ".weights"})
    fmt::print("{}\n", (fs::path(request.output_dir) / (request.name + suffix)).string());
}

void show_cache(const Request& request) {
  if (request.options.cache_dir.empty()) return fmt::print("The kernel cache is off.\n");
  const DiskUsage usage = disk_cache_usage(request.options);
  fmt::print("folder:  {}\nentries: {}\nbytes:   {}\nlimit:   {}\n", request.options.cache_dir, usage.entries,
             usage.bytes, usage.capacity);
}

void clear_cache(const Request& request) {
  const DiskUsage before = disk_cache_usage(request.options);
  clear_disk_cache(request.options);
  const DiskUsage after = disk_cache_usage(request.options);
  if (after.entries > 0)
    throw Error(fmt::format("{} entries are still in {}", after.entries, request.options.cache_dir));
  fmt::print("Removed {} entries, {} bytes.\n", before.entries, before.bytes);
}

}  // namespace tenweld::cli
