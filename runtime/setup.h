#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ir/plan.h"
#include "runtime/executable.h"

namespace tenweld::runtime {

// Makes a plan's prepared arrays. One that the same kernels made from the same buffers for another live
// Executable is shared, and the steps that lead only to it are skipped. The arguments must outlive this.
class Setup {
 public:
  Setup(const ir::Plan& plan, std::span<const Constant> constants);

  // The set-up steps that have to run.
  [[nodiscard]] const std::vector<const ir::Step*>& steps() const { return steps_; }

  // `functions` has an entry for each of the plan's kernels; those of steps() are set.
  FixedArrays run(std::span<const ir::KernelFunction> functions, const Settings& settings);

 private:
  class SharedArray;

  [[nodiscard]] std::vector<std::string> content_keys() const;
  void choose_steps(std::vector<bool> wanted);
  [[nodiscard]] std::vector<Buffer> run_steps(std::span<const ir::KernelFunction> functions,
                                              const Settings& settings) const;

  const ir::Plan& plan_;
  // These have an entry for each array.
  std::vector<const Constant*> constants_;
  std::vector<bool> read_by_calls_;
  std::vector<std::shared_ptr<SharedArray>> shared_;

  std::vector<const ir::Step*> steps_;
};

}  // namespace tenweld::runtime
