#include "tests/random_programs/strict_run.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "ir/invariant.h"
#include "runtime/error.h"
#include "runtime/jit.h"
#include "tests/random_programs/memory.h"
#include "tests/reference/interpreter.h"

namespace tenweld::proof {
namespace {

// NaN in every float type.
constexpr std::uint8_t junk = 0xff;

class StrictRun {
 public:
  StrictRun(const Program& program, const ir::Plan& plan, const runtime::Arguments& arguments)
      : program_(program), plan_(plan), arguments_(arguments), random_(program.seed) {
    ir::invariant(plan.symbols == program.graph.symbols, "the plan's symbols are not the graph's");
    arena_ = allocate_aligned(plan.arena_bytes);
    for (const ir::PlanArray& array : plan.arrays) addresses_.push_back(place(array));
  }

  void run() {
    for (const ir::Step& step : plan_.setup) run(step);
    for (const ir::Step& step : plan_.steps) run(step);
    ir::invariant(std::ranges::all_of(buffers_, &GuardedBuffer::margins_are_intact),
                  "a kernel wrote outside its working memory");
  }

 private:
  [[nodiscard]] std::int64_t value(const ir::Index& index) const {
    return reference::evaluate(program_.graph, arguments_.symbols, {index}).front();
  }

  char* allocate(const ir::Index& bytes) {
    return reinterpret_cast<char*>(buffers_.emplace_back(value(bytes), junk).bytes().data());
  }
  char* allocate_aligned(const ir::Index& bytes) {
    return allocate(ir::round_up(value(bytes), ir::buffer_alignment));
  }

  void* place(const ir::PlanArray& array) {
    if (array.role == ir::Role::input) return const_cast<void*>(arguments_.inputs[array.slot]);
    if (array.role == ir::Role::output) return arguments_.outputs[array.slot];
    // Temporaries that share no memory can each have their own guard page.
    if (array.role == ir::Role::prepared || program_.settings.disabled.contains("plan_memory"))
      return allocate(array.bytes);
    ir::invariant(
        value(array.offset) >= 0 && value(array.offset) + value(array.bytes) <= value(plan_.arena_bytes),
        "a temporary lies outside the arena");
    return arena_ + value(array.offset);
  }

  void run(const ir::Step& step) {
    const ir::KernelCode& kernel = plan_.kernels[step.kernel];
    const auto code = runtime::load_c(ir::source(kernel), program_.settings.target);
    const auto function = reinterpret_cast<ir::KernelFunction>(code->address(kernel.name));
    std::vector<void*> arrays;
    arrays.reserve(step.arrays.size());
    for (const int array : step.arrays) arrays.push_back(addresses_[array]);
    std::vector<std::int64_t> scalars = reference::evaluate(program_.graph, arguments_.symbols, step.sizes);
    for (const int slot : step.parameters)
      scalars.push_back(static_cast<std::int64_t>(arguments_.parameters[slot]));
    const std::array scratches{allocate_aligned(step.scratch_bytes), allocate_aligned(step.scratch_bytes)};
    for (char* scratch : scratches) std::memset(scratch, 0, ir::scratch_header_bytes);

    const std::int64_t tasks = value(step.tasks);
    ir::invariant(tasks >= 0, "a step has a negative number of tasks");
    std::vector<std::int64_t> cuts{0, tasks};
    for (int cut = 0; cut < 6; ++cut) cuts.push_back(random_.below(tasks));
    std::ranges::sort(cuts);
    for (const std::int64_t range : random_.permutation(std::ssize(cuts) - 1)) {
      if (cuts[range] == cuts[range + 1]) continue;
      const int status =
          function(arrays.data(), scalars.data(), scratches[random_.below(2)], cuts[range], cuts[range + 1]);
      ir::invariant(status >= 0 && status <= std::ssize(step.checks), "a kernel's status names no check");
      if (status != 0) throw runtime::IndexError(step.checks[status - 1].op);
    }
  }

  const Program& program_;
  const ir::Plan& plan_;
  const runtime::Arguments& arguments_;
  Random random_;
  std::vector<GuardedBuffer> buffers_;
  char* arena_ = nullptr;
  std::vector<void*> addresses_;
};

}  // namespace

void run_strictly(const Program& program, const ir::Plan& plan, const runtime::Arguments& arguments) {
  StrictRun(program, plan, arguments).run();
}

}  // namespace tenweld::proof
