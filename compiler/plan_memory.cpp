#include "compiler/plan_memory.h"

#include <algorithm>
#include <map>

#include "compiler/in_place.h"
#include "ir/plan.h"

namespace tenweld::compiler {
namespace {

using ir::Index;

struct Lifetime {
  int array;
  std::size_t first, last;  // kernels
};

// In order of birth.
std::vector<Lifetime> lifetimes_of(const ir::Program& program) {
  std::vector<Lifetime> lifetimes;
  std::map<int, std::size_t> by_array;
  for (std::size_t kernel = 0; kernel < program.kernels.size(); ++kernel) {
    for (const auto& arrays :
         {program.kernels[kernel].arrays_read(), program.kernels[kernel].arrays_written()}) {
      for (int array : arrays) {
        array = memory_of(program, array);
        if (program.arrays[array].storage != ir::Storage::temporary) continue;
        const auto [entry, is_new] = by_array.emplace(array, lifetimes.size());
        if (is_new) lifetimes.push_back({array, kernel, kernel});
        lifetimes[entry->second].last = kernel;
      }
    }
  }
  return lifetimes;
}

// Neighbours of a round size would otherwise compete for the same cache sets.
Index padded_bytes(const ir::Array& array) {
  constexpr std::int64_t stagger = 5 * ir::buffer_alignment;
  const Index bytes = round_up(array.bytes(), ir::buffer_alignment);
  return estimate(bytes) >= 1 << 16 ? bytes + stagger : bytes;
}

// The largest first, each in the first gap among those that live beside it. Gives the bytes used.
std::int64_t place_known_sizes(ir::Program& program, const std::vector<Lifetime>& lifetimes) {
  struct Block {
    Lifetime lifetime;
    std::int64_t bytes, start = 0;
  };
  std::vector<Block> blocks;
  for (const Lifetime& lifetime : lifetimes) {
    const Index bytes = padded_bytes(program.arrays[lifetime.array]);
    if (bytes.is_constant()) blocks.push_back({lifetime, bytes.constant()});
  }
  std::ranges::stable_sort(blocks, std::greater{}, &Block::bytes);
  std::vector<Block> placed;  // by start
  std::int64_t total = 0;
  for (Block& block : blocks) {
    for (const Block& other : placed) {
      if (other.start - block.start >= block.bytes) break;
      if (other.lifetime.last >= block.lifetime.first && block.lifetime.last >= other.lifetime.first)
        block.start = std::max(block.start, other.start + other.bytes);
    }
    placed.insert(std::ranges::upper_bound(placed, block.start, {}, &Block::start), block);
    program.arrays[block.lifetime.array].offset = block.start;
    total = std::max(total, block.start + block.bytes);
  }
  return total;
}

}  // namespace

void plan_memory(ir::Program& program) {
  update_in_place(program);
  const std::vector<Lifetime> lifetimes = lifetimes_of(program);
  program.arena_bytes = place_known_sizes(program, lifetimes);

  // Sizes that depend on the call can't be packed side by side, but can take turns in a slot.
  struct Slot {
    Index offset, bytes;
    std::size_t last;
  };
  std::vector<Slot> slots;
  for (const Lifetime& lifetime : lifetimes) {
    ir::Array& array = program.arrays[lifetime.array];
    const Index bytes = padded_bytes(array);
    if (bytes.is_constant()) continue;
    Slot* tightest = nullptr;
    for (Slot& slot : slots) {
      if (slot.last >= lifetime.first || (slot.bytes != bytes && !provably_less_equal(bytes, slot.bytes)))
        continue;
      if (tightest == nullptr || estimate(slot.bytes) < estimate(tightest->bytes)) tightest = &slot;
    }
    if (tightest == nullptr) {
      tightest = &slots.emplace_back(Slot{program.arena_bytes, bytes, 0});
      program.arena_bytes = program.arena_bytes + bytes;
    }
    tightest->last = lifetime.last;
    array.offset = tightest->offset;
  }
}

void place_temporaries_apart(ir::Program& program) {
  for (const Lifetime& lifetime : lifetimes_of(program)) {
    program.arrays[lifetime.array].offset = program.arena_bytes;
    program.arena_bytes = program.arena_bytes + padded_bytes(program.arrays[lifetime.array]);
  }
}

}  // namespace tenweld::compiler
