#include "runtime/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "ir/invariant.h"
#include "runtime/error.h"
#include "runtime/float_mode.h"
#include "runtime/pool.h"

namespace tenweld::runtime {
namespace {

// Arguments seldom change between calls, and a needless store would evict them from the workers' caches.
template <typename T>
void update(T& place, T value) {
  if (place != value) place = value;
}

}  // namespace

Launch::Launch(const ir::Step& step, ir::KernelFunction function, SizeProgram& sizes)
    : function_(function),
      arrays_(step.arrays.size()),
      scalars_(step.sizes.size() + step.parameters.size()),
      step_(&step),
      tasks_(sizes.add(step.tasks)),
      work_(sizes.add(step.work)),
      scratch_bytes_(sizes.add(step.scratch_bytes)) {
  for (const ir::Index& size : step.sizes) sizes_.push_back(sizes.add(size));
  for (const ir::IndexCheck& check : step.checks) check_extents_.push_back(sizes.add(check.extent));
}

void Launch::resize(std::span<const std::int64_t> values, const Settings& settings, int threads) {
  values_ = values;
  for (std::size_t at = 0; at < sizes_.size(); ++at) update(scalars_[at], values[sizes_[at]]);
  const bool may_split = settings.parallel_elementwise || !step_->elementwise;
  partition_ = Partition::of(values[tasks_], values[work_], settings.parallel_min, may_split ? threads : 1);
  // Whole pairs of cache lines, so that threads share none. Too much to allocate is capped, and refused
  // later.
  constexpr std::int64_t unit = ir::scratch_header_bytes;
  scratch_stride_ = (std::clamp(values[scratch_bytes_], unit, ir::largest_extent) + unit - 1) / unit * unit;
}

void Launch::run(std::span<void* const> addresses, std::span<const std::uint64_t> parameters,
                 std::byte* scratch) {
  for (std::size_t at = 0; at < arrays_.size(); ++at) update(arrays_[at], addresses[step_->arrays[at]]);
  for (std::size_t at = 0; at < step_->parameters.size(); ++at) {
    update(scalars_[sizes_.size() + at], static_cast<std::int64_t>(parameters[step_->parameters[at]]));
  }
  update(scratch_, scratch);
  const RangeFunction run_range = [](const void* launch, Range range, int thread, bool first) {
    static_cast<const Launch*>(launch)->run_range(range, thread, first);
  };
  run_parallel(partition_, run_range, this);
}

void Launch::run_range(Range range, int thread, bool first) const {
  char* const scratch = reinterpret_cast<char*>(scratch_ + thread * scratch_stride_);
  if (first) std::memset(scratch, 0, ir::scratch_header_bytes);
  const DefaultFloatMode float_mode;
  const int status = function_(arrays_.data(), scalars_.data(), scratch, range.begin, range.end);
  if (status != 0) report_bad_index(status, scratch);
}

void Launch::report_bad_index(int status, const char* scratch) const {
  ir::invariant(status > 0 && status <= std::ssize(check_extents_), "a kernel's status names no check");
  std::int64_t index = 0;
  std::memcpy(&index, scratch, sizeof index);
  throw IndexError(fmt::format("{}: index {} is out of range for an axis of size {}",
                               step_->checks[status - 1].op, index, values_[check_extents_[status - 1]]));
}

}  // namespace tenweld::runtime
