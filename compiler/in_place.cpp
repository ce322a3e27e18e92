#include "compiler/in_place.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/measure.h"
#include "compiler/order_kernels.h"

namespace tenweld::compiler {
namespace {

using ir::Expr;
using ir::Kernel;
using ir::Stage;
using ir::Storage;

constexpr double small_array_bytes = 1 << 14;
constexpr std::size_t long_stage_nodes = 100;

// The array that the kernel copies whole for an update; -1 if it does anything else.
int copied_array(const ir::Program& program, const Kernel& kernel) {
  const Stage& stage = kernel.stages[0];
  const ir::Store& store = stage.stores[0];
  const bool copies = program.arrays[store.place->array()].updates >= 0 && stage.kind == Stage::Kind::map &&
                      is_whole_array(program, store.value, stage.axes);
  return copies ? store.value->array() : -1;
}

class InPlace {
 public:
  explicit InPlace(ir::Program& program) : program_(program) {
    for (std::size_t array = 0; array < program.arrays.size(); ++array) {
      if (program.arrays[array].donated_to >= 0)
        donors_[program.arrays[array].donated_to] = static_cast<int>(array);
    }
  }

  void run() {
    order_kernels(program_, [this](const Kernel& kernel) { return wanted_by(kernel); });
    std::vector<Kernel>& kernels = program_.kernels;
    std::vector<bool> read_later(program_.arrays.size());
    for (Kernel& kernel : kernels | std::views::reverse) {
      const std::vector<int> read = kernel.arrays_read();
      if (const int source = copied_array(program_, kernel);
          source >= 0 && !read_later[source] && share(source, kernel)) {
        kernel.stages.clear();
      }
      for (std::size_t stage = 0; stage < kernel.stages.size(); ++stage) {
        for (const ir::Store& store : kernel.stages[stage].stores) {
          const int donor = donor_for(store.place->array());
          if (donor >= 0 && !read_later[donor] && may_overwrite(kernel, stage, store.place, donor))
            donate(donor);
          for (const int array : read) {
            if (!read_later[array] && try_to_reuse(kernel, stage, store.place, array)) break;
          }
        }
      }
      for (const int array : read) read_later[array] = true;
    }
    std::erase_if(kernels, [](const Kernel& kernel) { return kernel.stages.empty(); });
  }

 private:
  // The input whose memory the array may have; -1 if none.
  [[nodiscard]] int donor_for(int number) const {
    const ir::Array& array = program_.arrays[number];
    const auto found = donors_.find(array.storage == Storage::output ? array.slot : -1);
    return found != donors_.end() && array.updates < 0 ? found->second : -1;
  }

  void donate(int donor) {
    program_.in_place[program_.arrays[donor].donated_to] = program_.arrays[donor].slot;
  }

  // Gives a temporary the memory of another that its kernel is the last to read, which is in cache already.
  bool try_to_reuse(const Kernel& kernel, std::size_t writer, Expr place, int source) {
    const ir::Array& written = program_.arrays[place->array()];
    ir::Array& old = program_.arrays[source];
    const int target = memory_of(program_, place->array());
    if (!is_plain_temporary(written) || !is_plain_temporary(old) ||
        program_.arrays[target].storage != Storage::temporary || old.shares >= 0 ||
        old.dtype != written.dtype || old.shape != written.shape || old.strides != written.strides ||
        kernel.stages[writer].kind != Stage::Kind::map ||
        std::ranges::binary_search(kernel.arrays_written(), source) ||
        !may_overwrite(kernel, writer, place, source)) {
      return false;
    }
    // In place, the last vector can't overlap the one before, and needs a second copy of the code.
    if (estimate(written.bytes()) < small_array_bytes &&
        kernel.stages[writer].nodes().size() > long_stage_nodes)
      return false;
    old.shares = target;
    return true;
  }

  bool share(int source, const Kernel& copy) {
    const int target = memory_of(program_, copy.stages[0].stores[0].place->array());
    ir::Array& old = program_.arrays[source];
    if (old.storage == Storage::temporary) {
      old.shares = target;
      return true;
    }
    if (program_.arrays[target].storage != Storage::output || old.donated_to != program_.arrays[target].slot)
      return false;
    donate(source);
    return true;
  }

  // Whether each element of the donor is last read before the store to the same element.
  [[nodiscard]] bool may_overwrite(const Kernel& kernel, std::size_t writer, Expr place, int donor) const {
    const ir::Array& written = program_.arrays[place->array()];
    const ir::Array& old = program_.arrays[donor];
    for (std::size_t stage = 0; stage < kernel.stages.size(); ++stage) {
      for (const Expr load : kernel.stages[stage].loads()) {
        if (load->array() != donor) continue;
        if (stage > writer || kernel.stages[stage].sorts() || kernel.stages[stage].halo > 0) return false;
        if (old.offset_of(load->indices) == written.offset_of(place->indices)) continue;
        if (stage == writer || old.shape != written.shape) return false;
        // An earlier stage may read anywhere in its own tile.
        for (const ir::Axis& axis : kernel.shared) {
          const auto dimension =
              std::ranges::find(place->indices, ir::Index(axis.symbol)) - place->indices.begin();
          if (dimension == std::ssize(place->indices) ||
              load->indices[dimension] != place->indices[dimension])
            return false;
        }
      }
    }
    return true;
  }

  // The arrays whose memory the kernel would like to take over.
  [[nodiscard]] std::vector<int> wanted_by(const Kernel& kernel) const {
    std::vector<int> wanted{copied_array(program_, kernel)};
    for (const int array : kernel.arrays_written()) wanted.push_back(donor_for(array));
    std::erase(wanted, -1);
    return wanted;
  }

  ir::Program& program_;
  std::map<int, int> donors_;  // by output slot
};

}  // namespace

int memory_of(const ir::Program& program, int array) {
  return program.arrays[array].shares >= 0 ? program.arrays[array].shares : array;
}

void update_in_place(ir::Program& program) { InPlace(program).run(); }

}  // namespace tenweld::compiler
