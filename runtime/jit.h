#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/target.h"

namespace tenweld::runtime {

// One C file, compiled and loaded. Its machine code is freed with the last pointer to it.
class Code {
 public:
  virtual ~Code() = default;

  // Throws Error if the file defines no such external name.
  [[nodiscard]] virtual void* address(const std::string& name) const = 0;

  template <typename Signature>
  [[nodiscard]] Signature* function(const std::string& name) const {
    return reinterpret_cast<Signature*>(address(name));
  }
};

// A target without a name stands for the portable one with its instructions, whatever its vector width.
// The C can include nothing, and may call the C and math libraries. Text that is already loaded or in the
// cache folder is not compiled again; the rest compiles side by side. Throws Error, with the C and Clang's
// message, if one doesn't compile.
std::vector<std::shared_ptr<const Code>> load_c(std::span<const std::string> sources,
                                                const ir::Target& target, const std::string& cache_dir = {});
std::shared_ptr<const Code> load_c(const std::string& source, const ir::Target& target,
                                   const std::string& cache_dir = {});

// What load_c would make of the C, as text. The CPU need not run the target.
std::string assembly(const std::string& source, const ir::Target& target);

// For this process.
struct JitStatistics {
  std::int64_t compiled = 0;
  std::int64_t read_from_disk = 0;
  std::int64_t loaded = 0;  // now
};
JitStatistics jit_statistics();

}  // namespace tenweld::runtime
