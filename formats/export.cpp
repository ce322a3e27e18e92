#include <fmt/core.h>
#include <tenweld/files.h>

#include <filesystem>

#include "api/export/files.h"
#include "formats/file_system.h"

namespace tenweld {
namespace {

// No old file is replaced until all three new ones are whole.
void write(const detail::ExportedFiles& files, const std::string& directory, const std::string& name) {
  if (directory.contains('\0')) throw ValueError("export_c: the path holds a null character");
  const std::filesystem::path folder = directory.empty() ? "." : directory;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError(fmt::format("export_c: {}: {}", directory, error.message()), error.value());

  formats::ReplacingFile header(folder / (name + ".h"));
  formats::ReplacingFile source(folder / (name + ".c"));
  formats::ReplacingFile weights(folder / (name + ".weights"));
  header.write(files.header);
  source.write(files.source);
  for (const std::string_view piece : files.weights) weights.write(piece);
  weights.commit();
  source.commit();
  header.commit();
}

}  // namespace

void export_c(const Program& function, const std::string& directory, const std::string& name,
              const ExportOptions& options) {
  write(detail::exported_files(function, name, options), directory, name);
}

void export_c(const TensorFunction& function, const std::vector<Spec>& specs, const std::string& directory,
              const std::string& name, const ExportOptions& options) {
  write(detail::exported_files(function, specs, name, options), directory, name);
}

}  // namespace tenweld
