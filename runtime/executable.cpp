#include "runtime/executable.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "ir/interval.h"
#include "ir/invariant.h"
#include "runtime/jit.h"
#include "runtime/launch.h"
#include "runtime/lender.h"
#include "runtime/pool.h"
#include "runtime/setup.h"

namespace tenweld::runtime {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void log(const std::string& text) { std::fputs(text.c_str(), stderr); }

// By kernel. A kernel that no step names is left null.
struct Kernels {
  std::vector<std::shared_ptr<const Code>> codes;
  std::vector<ir::KernelFunction> functions;
};

Kernels load_kernels(const ir::Plan& plan, std::span<const ir::Step> steps, const Setup& setup,
                     const Settings& settings) {
  std::vector<bool> runs(plan.kernels.size());
  for (const ir::Step& step : steps) runs[step.kernel] = true;
  for (const ir::Step* step : setup.steps()) runs[step->kernel] = true;
  std::vector<std::string> sources;
  for (std::size_t kernel = 0; kernel < runs.size(); ++kernel) {
    if (runs[kernel]) sources.push_back(ir::source(plan.kernels[kernel]));
  }
  const auto loaded = load_c(sources, settings.target, settings.cache_dir);

  Kernels kernels{std::vector<std::shared_ptr<const Code>>(runs.size()),
                  std::vector<ir::KernelFunction>(runs.size())};
  auto code = loaded.begin();
  for (std::size_t kernel = 0; kernel < runs.size(); ++kernel) {
    if (!runs[kernel]) continue;
    kernels.codes[kernel] = *code++;
    kernels.functions[kernel] =
        reinterpret_cast<ir::KernelFunction>(kernels.codes[kernel]->address(plan.kernels[kernel].name));
  }
  return kernels;
}

// An array whose address each call decides.
struct Placement {
  int array;
  ir::Role role;
  int where;  // the slot; for a temporary, the place of its offset among the sizes
};

// What one call changes. It is kept for the next, which mostly has the same sizes.
struct Frame {
  std::vector<Launch> launches;
  std::vector<void*> addresses;
  std::vector<std::int64_t> values;  // of the size program, which start with the symbols'
  int threads = 0;                   // that the launches were sized for; 0 if they are not
  std::int64_t scratch_bytes = 0;
};

}  // namespace

FixedArrays run_setup(const ir::Plan& plan, std::span<const Constant> constants, const Settings& settings) {
  Setup setup(plan, constants);
  return setup.run(load_kernels(plan, {}, setup, settings).functions, settings);
}

class Executable::State {
 public:
  State(ir::Plan plan, std::span<const Constant> constants, Settings settings)
      : plan_(std::move(plan)), settings_(std::move(settings)), sizes_(plan_.symbols) {
    if (settings_.debug >= 1) log(ir::source(plan_));
    if (settings_.debug >= 2) log(ir::explain(plan_));
    const Clock::time_point start = Clock::now();
    Setup setup(plan_, constants);
    const Kernels kernels = load_kernels(plan_, plan_.steps, setup, settings_);
    const double load_seconds = seconds_since(start);
    FixedArrays fixed = setup.run(kernels.functions, settings_);
    if (settings_.debug >= 2) {
      log(fmt::format("tenweld: machine code in {:.2f} ms, set-up in {:.2f} ms\n", load_seconds * 1e3,
                      (seconds_since(start) - load_seconds) * 1e3));
    }

    owners_ = std::move(fixed.owners);
    for (const ir::Step& step : plan_.steps) {
      owners_.push_back(kernels.codes[step.kernel]);
      blank_frame_.launches.emplace_back(step, kernels.functions[step.kernel], sizes_);
    }
    for (const int index : fixed.others) {
      const ir::PlanArray& array = plan_.arrays[index];
      ir::invariant(array.role != ir::Role::prepared, "no set-up step writes a prepared array");
      placements_.push_back(
          {index, array.role, array.role == ir::Role::temporary ? sizes_.add(array.offset) : array.slot});
    }
    arena_bytes_ = sizes_.add(plan_.arena_bytes);
    blank_frame_.addresses = std::move(fixed.addresses);
    blank_frame_.values.resize(sizes_.value_count());
  }

  [[nodiscard]] const ir::Plan& plan() const { return plan_; }
  [[nodiscard]] const void* fixed_address(int array) const { return blank_frame_.addresses[array]; }

  void run(const Arguments& arguments) {
    if (settings_.debug >= 2) [[unlikely]] {
      profile(arguments);
      return;
    }
    call(arguments, [](const auto& run_step, const Launch& /*launch*/) { run_step(); });
  }

  std::vector<double> profile(const Arguments& arguments) {
    std::vector<double> seconds;
    std::string report;
    call(arguments, [&](const auto& run_step, const Launch& launch) {
      const Clock::time_point start = Clock::now();
      run_step();
      seconds.push_back(seconds_since(start));
      if (settings_.debug < 2) return;
      report += fmt::format("tenweld: {:10.2f} us on {} thread(s): {}\n", seconds.back() * 1e6,
                            launch.threads(), plan_.kernels[plan_.steps[seconds.size() - 1].kernel].name);
    });
    log(report);
    return seconds;
  }

 private:
  static constexpr std::int64_t stack_bytes = 4096;

  // The arena and the scratch belong to the call alone, so an idle Executable holds no working memory.
  template <typename AroundStep>
  void call(const Arguments& arguments, const AroundStep& around_step) {
    const auto frame = frames_.borrow(blank_frame_);
    fit(*frame, arguments.symbols);

    alignas(ir::buffer_alignment) std::array<std::byte, stack_bytes> on_stack;
    const std::int64_t arena_bytes = frame->values[arena_bytes_];
    const bool fits_stack = arena_bytes <= stack_bytes - frame->scratch_bytes;
    const Buffer on_heap =
        fits_stack
            ? Buffer()
            : Buffer::allocate(ir::saturating_add(arena_bytes, frame->scratch_bytes, ir::Interval{}.high));
    std::byte* const scratch = fits_stack ? on_stack.data() : on_heap.data();

    place_arrays(*frame, arguments, scratch + frame->scratch_bytes);
    for (Launch& launch : frame->launches) {
      around_step([&] { launch.run(frame->addresses, arguments.parameters, scratch); }, launch);
    }
  }

  void fit(Frame& frame, std::span<const std::int64_t> symbols) const {
    ir::invariant(symbols.size() == plan_.symbols.size(), "a call must pass every symbol");
    const int threads = thread_count();
    if (frame.threads == threads && std::equal(symbols.begin(), symbols.end(), frame.values.begin())) return;
    frame.threads = 0;
    sizes_.evaluate(symbols, frame.values.data());
    frame.scratch_bytes = 0;
    for (Launch& launch : frame.launches) {
      launch.resize(frame.values, settings_, threads);
      frame.scratch_bytes = std::max(frame.scratch_bytes, launch.scratch_bytes());
    }
    frame.threads = threads;
  }

  void place_arrays(Frame& frame, const Arguments& arguments, std::byte* arena) const {
    for (const auto [array, role, where] : placements_) {
      frame.addresses[array] = role == ir::Role::input    ? const_cast<void*>(arguments.inputs[where])
                               : role == ir::Role::output ? arguments.outputs[where]
                                                          : arena + frame.values[where];
    }
  }

  ir::Plan plan_;
  Settings settings_;
  SizeProgram sizes_;
  int arena_bytes_ = 0;  // its place among the sizes
  std::vector<Placement> placements_;
  std::vector<std::shared_ptr<const void>> owners_;
  Frame blank_frame_;
  Lender<Frame> frames_;
};

Executable::Executable(ir::Plan plan, std::span<const Constant> constants, Settings settings)
    : state_(std::make_unique<State>(std::move(plan), constants, std::move(settings))) {}

Executable::~Executable() = default;

void Executable::run(const Arguments& arguments) const { state_->run(arguments); }

std::vector<double> Executable::profile(const Arguments& arguments) const {
  return state_->profile(arguments);
}

const ir::Plan& Executable::plan() const { return state_->plan(); }

const void* Executable::fixed_address(int array) const { return state_->fixed_address(array); }

}  // namespace tenweld::runtime
