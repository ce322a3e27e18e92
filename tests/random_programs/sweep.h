// Runs programs in child processes, so that a crash or a hang is a finding like any other.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "tests/random_programs/program.h"

namespace tenweld::proof {

struct Finding {
  std::uint64_t seed;
  std::string fault;
};

// Checks the random programs of seeds [first, end).
Tally sweep(std::uint64_t first, std::uint64_t end, const std::function<void(const Finding&)>& report);

// As find_fault.
std::string find_fault_in_child(const Program& program);

// Simplifies the program for as long as `still_fails` holds.
Program shrink(Program program, const std::function<bool(const Program&)>& still_fails);
// The smallest program found that has a fault of the same kind.
Program shrink(const Finding& finding);

// The shrunk program, its fault, and the command that replays it.
std::string describe(const Finding& finding);

}  // namespace tenweld::proof
