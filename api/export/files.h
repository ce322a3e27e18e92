// The contents of an export. formats/ writes them.
#pragma once

#include <tenweld/export.h>

#include <string_view>

namespace tenweld::detail {

struct ExportedFiles {
  std::string header;
  std::string source;
  std::vector<std::string_view> weights;  // the file, in pieces
  std::vector<std::shared_ptr<const void>> owners;
};

// The Program must outlive the result.
ExportedFiles exported_files(const Program& function, const std::string& name, const ExportOptions& options);
ExportedFiles exported_files(const TensorFunction& function, const std::vector<Spec>& specs,
                             const std::string& name, const ExportOptions& options);

}  // namespace tenweld::detail
