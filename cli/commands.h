// The program's commands. Each throws a tenweld::Error for what it can't do.
#pragma once

#include <tenweld/export.h>
#include <tenweld/onnx.h>

namespace tenweld::cli {

// What the command line says. Each command reads its own part.
struct Request {
  std::string model;
  std::vector<std::string> inputs;  // NAME=FILE
  onnx::NamedSizes sizes;
  Options options;
  std::string output_dir;

  bool json = false;
  bool fix_sizes = false;
  double seconds = 1;

  bool source = false;
  bool dot = false;
  std::string html;

  std::string name;
  ExportOptions exporting;
};

void run(const Request& request);
void bench(const Request& request);
void explain(const Request& request);
void export_model(const Request& request);
void show_cache(const Request& request);
void clear_cache(const Request& request);

// For the commands.

onnx::Model load_model(const Request& request, const onnx::NamedSizes& fixed = {});
NamedTensors read_inputs(const Request& request, const onnx::Model& model);

}  // namespace tenweld::cli
