#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/plan.h"
#include "runtime/buffer.h"
#include "runtime/environment.h"

namespace tenweld::runtime {

// The value of a constant input. Its bytes must not change while the Executable lives.
struct Constant {
  int slot = 0;
  Buffer buffer;
  std::int64_t offset = 0;  // of the first element, in bytes
};

struct Arguments {
  std::span<const std::int64_t> symbols;      // in the order of Plan::symbols
  std::span<const std::uint64_t> parameters;  // their bits
  std::span<const void* const> inputs;        // by slot; a constant's entry is never read
  std::span<void* const> outputs;             // by slot; the caller sees to Plan::in_place
};

// The arrays that stay the same from call to call.
struct FixedArrays {
  std::vector<void*> addresses;  // for each of the plan's arrays
  std::vector<int> others;       // the rest of those that a call uses; their addresses are unset
  std::vector<std::shared_ptr<const void>> owners;
};

// Compiles and runs the set-up steps alone.
FixedArrays run_setup(const ir::Plan& plan, std::span<const Constant> constants, const Settings& settings);

// A plan with its machine code and prepared arrays. Any number of threads may run it at once.
class Executable {
 public:
  // Compiles the kernels and runs the set-up steps. Keeps only the constants that a call reads.
  Executable(ir::Plan plan, std::span<const Constant> constants, Settings settings);
  ~Executable();

  // Throws IndexError after the first step whose index check fails.
  void run(const Arguments& arguments) const;
  // As run. Gives the seconds that each of plan().steps took.
  [[nodiscard]] std::vector<double> profile(const Arguments& arguments) const;

  [[nodiscard]] const ir::Plan& plan() const;
  // Of a constant or prepared array that a call reads.
  [[nodiscard]] const void* fixed_address(int array) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tenweld::runtime
