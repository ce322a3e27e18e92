// Buffers between guard pages, and the data in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/executable.h"
#include "tests/random_programs/program.h"
#include "tests/random_programs/random.h"

namespace tenweld::proof {

// Bytes that touch an inaccessible page at one end. Junk fills them and the gap to the page at the other.
class GuardedBuffer {
 public:
  enum class Placement : std::uint8_t { at_end, at_start, misaligned };

  GuardedBuffer(std::int64_t bytes, std::uint8_t junk, Placement placement = Placement::at_end);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] bool margins_are_intact() const;

 private:
  std::shared_ptr<std::byte> mapping_;
  std::span<std::byte> accessible_, bytes_;
  std::byte junk_;
};

ir::Literal draw(Filling::Kind kind, ir::DType dtype, Random& random);

// The inputs and outputs of one call. The inputs' values don't depend on `junk`, nor a constant's on the
// call.
struct CallMemory {
  CallMemory(const Program& program, const std::vector<std::int64_t>& symbols,
             const std::vector<int>& in_place, std::uint8_t junk);

  [[nodiscard]] runtime::Arguments arguments() const {
    return {symbols, parameters, first_elements, output_addresses};
  }

  std::vector<std::int64_t> symbols;
  std::vector<std::uint64_t> parameters;
  std::vector<GuardedBuffer> inputs, outputs;
  std::vector<const void*> first_elements;
  std::vector<void*> output_addresses;
};

}  // namespace tenweld::proof
