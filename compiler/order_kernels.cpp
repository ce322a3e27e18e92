#include "compiler/order_kernels.h"

#include <algorithm>
#include <set>

namespace tenweld::compiler {
namespace {

constexpr double negligible_bytes = 1024;

enum class Urgency : std::uint8_t { check, shrinks, ordinary, overwrites_too_soon };

double arena_bytes(const ir::Program& program, const std::vector<int>& arrays) {
  double bytes = 0;
  for (const int array : arrays) {
    if (program.arrays[array].storage == ir::Storage::temporary)
      bytes += estimate(program.arrays[array].bytes());
  }
  return bytes;
}

struct Entry {
  Urgency urgency = Urgency::ordinary;  // once no other kernel needs what it overwrites
  std::vector<int> reads, consumers;
  int producers_left = 0;
  int contested = 0;  // arrays that it overwrites and others have yet to read

  [[nodiscard]] Urgency urgency_now() const { return contested > 0 ? Urgency::overwrites_too_soon : urgency; }
};

class Orderer {
 public:
  Orderer(const ir::Program& program, const std::function<std::vector<int>(const ir::Kernel&)>& overwritten)
      : entries_(program.kernels.size()),
        readers_left_(program.arrays.size()),
        overwriters_(program.arrays.size()) {
    std::vector<int> writer(program.arrays.size(), -1);
    for (int number = 0; number < std::ssize(entries_); ++number) {
      const ir::Kernel& kernel = program.kernels[number];
      Entry& entry = entries_[number];
      const std::vector<int> written = kernel.arrays_written();
      entry.reads = kernel.arrays_read();
      if (kernel.stages[0].kind == ir::Stage::Kind::check) {
        entry.urgency = Urgency::check;
      } else if (arena_bytes(program, written) < arena_bytes(program, entry.reads) / 3 + negligible_bytes) {
        entry.urgency = Urgency::shrinks;
      }
      for (const int array : entry.reads) {
        if (writer[array] < 0) continue;
        entries_[writer[array]].consumers.push_back(number);
        ++entry.producers_left;
      }
      for (const int array : written) writer[array] = number;
      for (const int array : overwritten(kernel)) {
        overwriters_[array].push_back(number);
        std::erase(entry.reads, array);
      }
      for (const int array : entry.reads) ++readers_left_[array];
    }
    for (std::size_t array = 0; array < overwriters_.size(); ++array) {
      for (const int kernel : overwriters_[array])
        entries_[kernel].contested += readers_left_[array] > 0 ? 1 : 0;
    }
  }

  std::vector<int> run() && {
    for (int kernel = 0; kernel < std::ssize(entries_); ++kernel) {
      if (entries_[kernel].producers_left == 0) make_ready(kernel);
    }
    std::vector<int> order;
    while (!ready_.empty()) {
      order.push_back(ready_.extract(ready_.begin()).value().second);
      for (const int consumer : entries_[order.back()].consumers) {
        if (--entries_[consumer].producers_left == 0) make_ready(consumer);
      }
      for (const int array : entries_[order.back()].reads) {
        if (--readers_left_[array] == 0) release(array);
      }
    }
    return order;
  }

 private:
  void make_ready(int kernel) { ready_.emplace(entries_[kernel].urgency_now(), kernel); }

  void release(int array) {
    for (const int kernel : overwriters_[array]) {
      const bool was_ready = ready_.erase({entries_[kernel].urgency_now(), kernel}) != 0;
      --entries_[kernel].contested;
      if (was_ready) make_ready(kernel);
    }
  }

  std::vector<Entry> entries_;
  std::vector<int> readers_left_;  // by array, apart from those that overwrite it
  std::vector<std::vector<int>> overwriters_;
  std::set<std::pair<Urgency, int>> ready_;
};

}  // namespace

void order_kernels(ir::Program& program,
                   const std::function<std::vector<int>(const ir::Kernel&)>& overwritten) {
  std::vector<ir::Kernel> ordered;
  for (const int kernel : Orderer(program, overwritten).run())
    ordered.push_back(std::move(program.kernels[kernel]));
  program.kernels = std::move(ordered);
}

}  // namespace tenweld::compiler
