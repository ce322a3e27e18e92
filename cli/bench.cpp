// Times a model, and then each of its kernels beside what the machine could do.
#include <fmt/format.h>
#include <tenweld/creation.h>
#include <tenweld/print.h>
#include <tenweld/random.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "bench/limits.h"
#include "cli/commands.h"
#include "cli/progress.h"

namespace tenweld::cli {
namespace {

using tenweld::bench::seconds_of;

// All the runs of one piece of machine code in a call, as in the layers of a model.
struct Row {
  std::string name;
  std::vector<std::string> ops;
  std::string writes;
  int runs = 0;
  double seconds = 0, flops = 0, bytes = 0, weight_bytes = 0;
};

struct Limits {
  // How much of its time a kernel would need at least, for its arithmetic or for its reads and writes.
  [[nodiscard]] double share(const Row& row) const {
    return std::max(row.flops / flops,
                    row.weight_bytes / weight_bytes + (row.bytes - row.weight_bytes) / cache_bytes) /
           row.seconds;
  }

  double flops, cache_bytes, weight_bytes;  // a second
};

struct Measurement {
  NamedTensors inputs;
  double first_result = 0;
  std::vector<double> latencies;  // ascending
  std::vector<Row> rows;          // slowest first
  Limits limits{};

  [[nodiscard]] double latency(double quantile) const {
    return latencies[static_cast<std::size_t>(quantile * static_cast<double>(latencies.size() - 1))];
  }
};

// Ones suit ids, masks and positions alike.
void make_up_missing(NamedTensors& inputs, const onnx::Model& model, const Request& request) {
  std::set<std::string> names;
  for (const onnx::Port& port : model.inputs()) {
    if (inputs.contains(port.name)) continue;
    if (!port.shape)
      throw ValueError(fmt::format("{} has no stated shape; give it with --input", to_string(port)));
    Shape shape;
    for (const onnx::Port::Size& size : *port.shape) {
      const auto* name = std::get_if<std::string>(&size);
      shape.emplace_back(name == nullptr                 ? std::get<std::int64_t>(size)
                         : request.sizes.contains(*name) ? request.sizes.at(*name)
                                                         : 1);
      if (name != nullptr) names.insert(*name);
    }
    inputs[port.name] = contiguous(is_float(port.dtype) ? rand(shape, port.dtype) : ones(shape, port.dtype));
  }
  for (const auto& [name, size] : request.sizes) {
    if (request.fix_sizes || names.contains(name)) continue;
    std::vector<std::string> ports;
    for (const onnx::Port& port : model.inputs()) ports.push_back(to_string(port));
    throw ValueError(
        fmt::format("no size to choose is named \"{}\"; the model takes {}", name, fmt::join(ports, ", ")));
  }
}

template <typename Work>
void repeat_for(double seconds, const Work& work) {
  constexpr int least_runs = 3;
  for (int runs = 0; runs < least_runs || seconds > 0; ++runs) seconds -= seconds_of(work);
}

std::vector<Row> profile(const Program& program, const NamedTensors& inputs, double seconds) {
  std::vector<Argument> arguments;
  for (const Spec& spec : program.inputs()) arguments.emplace_back(&inputs.at(spec.name));
  const std::vector<Kernel> kernels = program.kernels_for(arguments);
  std::vector<std::vector<double>> samples(kernels.size());
  repeat_for(seconds, [&] {
    const std::vector<double> times = program.profile(arguments);
    for (std::size_t at = 0; at < times.size(); ++at) samples[at].push_back(times[at]);
  });
  std::vector<Row> rows;
  for (std::size_t at = 0; at < kernels.size(); ++at) {
    const Kernel& kernel = kernels[at];
    auto row = std::ranges::find(rows, kernel.name, &Row::name);
    if (row == rows.end()) row = rows.insert(row, {kernel.name, kernel.ops});
    std::ranges::sort(samples[at]);
    row->runs += 1;
    row->seconds += samples[at][samples[at].size() / 2];
    row->flops += static_cast<double>(kernel.flops.value());
    row->bytes += static_cast<double>(kernel.bytes_moved.value());
    std::int64_t weight_bytes = 0;
    for (const KernelArray& array : kernel.arrays) {
      if (array.role == KernelArray::Role::prepared)
        weight_bytes += element_count(array.shape).value() * size_of(array.dtype);
      if (array.is_written && row->writes.empty())
        row->writes = fmt::format("{}{}", array.dtype, array.shape);
    }
    row->weight_bytes += static_cast<double>(std::min(weight_bytes, kernel.bytes_moved.value()));
  }
  std::ranges::sort(rows, std::greater{}, &Row::seconds);
  return rows;
}

Row total_of(const std::vector<Row>& rows) {
  return std::accumulate(rows.begin(), rows.end(), Row{"total"}, [](Row total, const Row& row) {
    total.runs += row.runs;
    total.seconds += row.seconds;
    total.flops += row.flops;
    total.bytes += row.bytes;
    total.weight_bytes += row.weight_bytes;
    return total;
  });
}

// Weights are read once a call, so they come from whatever level of memory holds them all.
Limits probe_limits(const Row& total) {
  using namespace tenweld::bench;
  const double cache = read_bytes_per_second(cache_probe_bytes);
  const auto weights = std::min(static_cast<std::int64_t>(total.weight_bytes), memory_probe_bytes);
  return {fma_flops_per_second(), cache,
          weights > cache_probe_bytes ? read_bytes_per_second(weights) : cache};
}

Measurement measure(const Request& request) {
  Measurement result;
  std::optional<onnx::Model> model;
  result.first_result = seconds_of(
      [&] { model = load_model(request, request.fix_sizes ? request.sizes : onnx::NamedSizes()); });
  result.inputs = read_inputs(request, *model);
  make_up_missing(result.inputs, *model, request);
  Program program;
  result.first_result += seconds_of([&] {
    const Progress progress;
    program = model->program(result.inputs);
  });
  const auto run = [&] { std::ignore = model->run(result.inputs); };
  repeat_for(request.seconds / 5, run);
  repeat_for(request.seconds, [&] { result.latencies.push_back(seconds_of(run)); });
  std::ranges::sort(result.latencies);
  result.rows = profile(program, result.inputs, request.seconds / 2);
  result.limits = probe_limits(total_of(result.rows));
  return result;
}

void print_table(const Measurement& result) {
  for (const auto& [name, input] : result.inputs) {
    onnx::Port port{name, input.dtype(), std::vector<onnx::Port::Size>()};
    for (const Dim& size : input.shape()) port.shape->emplace_back(size.value());
    fmt::print("input:        {}\n", to_string(port));
  }
  fmt::print("first result: {:.0f} ms, with loading\n", result.first_result * 1e3);
  fmt::print(
      "latency:      {:.3f} ms median, {:.3f} least, {:.3f} at the 90th percentile; {} runs on {} threads\n",
      result.latency(0.5) * 1e3, result.latency(0) * 1e3, result.latency(0.9) * 1e3, result.latencies.size(),
      threads());
  fmt::print("limits:       {:.0f} GFLOP/s in f32; {:.0f} GB/s from cache, {:.0f} GB/s for the weights\n\n",
             result.limits.flops / 1e9, result.limits.cache_bytes / 1e9, result.limits.weight_bytes / 1e9);
  fmt::print("{:<24}{:>5}{:>10}{:>7}{:>9}{:>8}{:>7}  {}\n", "kernel", "runs", "ms", "time", "GFLOP/s", "GB/s",
             "limit", "result and operations");
  std::vector<Row> rows = result.rows;
  if (!rows.empty()) rows.push_back(total_of(rows));
  for (const Row& row : rows) {
    fmt::print("{:<24}{:>5}{:>10.3f}{:>6.1f}%{:>9.1f}{:>8.1f}{:>6.0f}%  {} {}\n", row.name, row.runs,
               row.seconds * 1e3, 100 * row.seconds / rows.back().seconds, row.flops / row.seconds / 1e9,
               row.bytes / row.seconds / 1e9, 100 * result.limits.share(row), row.writes,
               fmt::join(row.ops, " "));
  }
}

void print_json(const Measurement& result) {
  using Json = nlohmann::ordered_json;
  Json report{{"inputs", Json::object()},
              {"threads", threads()},
              {"first_result_ms", result.first_result * 1e3},
              {"runs", result.latencies.size()},
              {"latency_ms", result.latency(0.5) * 1e3},
              {"least_latency_ms", result.latency(0) * 1e3},
              {"p90_latency_ms", result.latency(0.9) * 1e3},
              {"limits",
               {{"gflop_per_s", result.limits.flops / 1e9},
                {"cache_gb_per_s", result.limits.cache_bytes / 1e9},
                {"weights_gb_per_s", result.limits.weight_bytes / 1e9}}},
              {"kernels", Json::array()}};
  for (const auto& [name, input] : result.inputs) {
    Json& shape = report["inputs"][name] = Json::array();
    for (const Dim& size : input.shape()) shape.push_back(size.value());
  }
  for (const Row& row : result.rows) {
    report["kernels"].push_back({{"name", row.name},
                                 {"ops", row.ops},
                                 {"result", row.writes},
                                 {"runs", row.runs},
                                 {"ms", row.seconds * 1e3},
                                 {"gflop_per_s", row.flops / row.seconds / 1e9},
                                 {"gb_per_s", row.bytes / row.seconds / 1e9},
                                 {"share_of_limit", result.limits.share(row)}});
  }
  fmt::print("{}\n", report.dump(2));
}

}  // namespace

void bench(const Request& request) { (request.json ? print_json : print_table)(measure(request)); }

}  // namespace tenweld::cli
