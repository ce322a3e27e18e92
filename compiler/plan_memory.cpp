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
        if (program.arrays[array].shares >= 0) array = program.arrays[array].shares;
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

// First fit. Gives the bytes used.
std::int64_t place_known_sizes(ir::Program& program, const std::vector<Lifetime>& lifetimes) {
  struct Block {
    std::int64_t end;
    std::size_t last;
  };
  std::multimap<std::int64_t, Block> live;
  std::int64_t total = 0;
  for (const Lifetime& lifetime : lifetimes) {
    ir::Array& array = program.arrays[lifetime.array];
    const Index bytes = padded_bytes(array);
    if (!bytes.is_constant()) continue;
    std::erase_if(live, [&](const auto& entry) { return entry.second.last < lifetime.first; });
    std::int64_t start = 0;
    for (const auto& [taken, block] : live) {
      if (taken - start >= bytes.constant()) break;
      start = block.end;
    }
    array.offset = start;
    live.emplace(start, Block{start + bytes.constant(), lifetime.last});
    total = std::max(total, start + bytes.constant());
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
