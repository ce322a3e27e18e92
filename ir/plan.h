#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ir/dtype.h"
#include "ir/index.h"

namespace tenweld::ir {

struct LoopKernel;

// Runs tasks [begin, end). Tasks write disjoint memory, so any split over threads gives the same bits.
//   arrays   the step's arrays, in order; any alignment
//   scalars  the step's sizes, then the bits of its parameters
//   scratch  one thread's, 64-byte aligned. Its first `scratch_header_bytes` are zeroed before that thread's
//            first range of a step, and all of it is left alone between ranges: packed panels live on there.
// Returns 0, or n if the step's n-th index check failed; the bad index is then the first int64 of `scratch`.
using KernelFunction = int (*)(void* const* arrays, const std::int64_t* scalars, char* scratch,
                               std::int64_t begin, std::int64_t end);

inline constexpr std::int64_t scratch_header_bytes = 128;
inline constexpr std::int64_t buffer_alignment = 64;

struct KernelCode {
  std::string name;                  // the C function; unique within a plan
  std::vector<std::string> helpers;  // the prelude definitions that it needs, each after those that it uses
  std::string function;              // with its `Arrays:` comment
  std::shared_ptr<const LoopKernel> loops;
};

enum class Role : std::uint8_t {
  input,      // the caller's; `slot` says which
  output,     // the caller's; `slot` says which
  temporary,  // at `offset` in the call's arena
  prepared,   // written once by the set-up steps, and kept
};

struct PlanArray {
  Role role = Role::temporary;
  DType dtype = DType::f32;
  Shape shape;
  int slot = -1;
  Index bytes;
  Index offset;
};

struct IndexCheck {
  std::string op;
  Index extent;
};

struct Step {
  int kernel = 0;  // equal kernels are shared
  std::vector<int> arrays;
  std::vector<bool> writes;  // for each of `arrays`
  std::vector<Index> sizes;
  std::vector<int> parameters;
  std::vector<IndexCheck> checks;
  Index tasks;
  Index work;  // loop iterations, reduced axes included
  Index scratch_bytes = scratch_header_bytes;
  bool elementwise = false;

  // For explain().
  std::vector<std::string> array_names;  // as in the C
  std::vector<std::string> ops;
  Index bytes_moved;
  Index flops;
  std::vector<std::string> notes;  // the schedule, and why a neighbour was not fused
};

// Everything needed to run a graph. Each Index mentions `symbols` alone.
struct Plan {
  std::vector<Symbol> symbols;
  std::vector<KernelCode> kernels;
  std::vector<PlanArray> arrays;
  // Run once. These read constant inputs and prepared arrays, write prepared arrays, and mention no symbol.
  std::vector<Step> setup;
  std::vector<Step> steps;
  Index arena_bytes;
  // For each output, the donated input whose memory it must be given, or -1 if it needs its own.
  std::vector<int> in_place;
};

// A C file that compiles by itself.
std::string source(const KernelCode& kernel);
std::string source(const Plan& plan);

// Each kernel with its ops, arrays, bytes moved, flops and notes.
std::string explain(const Plan& plan);

}  // namespace tenweld::ir
