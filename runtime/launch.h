#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/plan.h"
#include "runtime/environment.h"
#include "runtime/partition.h"
#include "runtime/size_program.h"

namespace tenweld::runtime {

// A step with its machine code and the arguments of one call. The step must outlive it.
class Launch {
 public:
  // Adds the step's sizes to `sizes`.
  Launch(const ir::Step& step, ir::KernelFunction function, SizeProgram& sizes);

  // `values` come from that program, and must stay as they are until the next resize.
  void resize(std::span<const std::int64_t> values, const Settings& settings, int threads);

  // For all of its threads together.
  [[nodiscard]] std::int64_t scratch_bytes() const { return scratch_stride_ * partition_.threads; }
  [[nodiscard]] int threads() const { return partition_.threads; }

  // `addresses` has one entry for each of the plan's arrays. Throws IndexError if a check fails.
  void run(std::span<void* const> addresses, std::span<const std::uint64_t> parameters, std::byte* scratch);

 private:
  void run_range(Range range, int thread, bool first) const;
  [[noreturn]] void report_bad_index(int status, const char* scratch) const;

  ir::KernelFunction function_;
  std::vector<void*> arrays_;
  std::vector<std::int64_t> scalars_;
  std::byte* scratch_ = nullptr;
  std::int64_t scratch_stride_ = 0;
  Partition partition_;

  const ir::Step* step_;
  std::span<const std::int64_t> values_;
  // Places in values_.
  int tasks_, work_, scratch_bytes_;
  std::vector<int> sizes_, check_extents_;
};

}  // namespace tenweld::runtime
