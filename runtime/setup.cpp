#include "runtime/setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "ir/invariant.h"
#include "runtime/digest.h"
#include "runtime/launch.h"
#include "runtime/pool.h"
#include "runtime/weak_table.h"

namespace tenweld::runtime {
namespace {

// A kernel's name depends on its place in a plan, and doesn't change what it computes.
std::string anonymous_source(ir::KernelCode kernel) {
  const std::size_t name = kernel.function.find(" " + kernel.name + "(");
  if (name != std::string::npos) kernel.function.erase(name + 1, kernel.name.size());
  return ir::source(kernel);
}

void* address_of(const Constant& constant) { return constant.buffer.data() + constant.offset; }

}  // namespace

class Setup::SharedArray {
 public:
  static std::shared_ptr<SharedArray> with_key(const std::string& key) {
    static auto& table = *new WeakTable<SharedArray>;
    return table.get(key);
  }

  // Keeps the first buffer that it is offered, and gives that one. Null until then.
  Buffer settle(const Buffer& offer = {}) {
    const ForkSafeLock lock(mutex_);
    if (!buffer_) buffer_ = offer;
    return buffer_;
  }

 private:
  std::mutex mutex_;
  Buffer buffer_;
};

Setup::Setup(const ir::Plan& plan, std::span<const Constant> constants)
    : plan_(plan),
      constants_(plan.arrays.size()),
      read_by_calls_(plan.arrays.size()),
      shared_(plan.arrays.size()) {
  std::unordered_map<int, const Constant*> by_slot;
  for (const Constant& constant : constants) by_slot[constant.slot] = &constant;
  for (std::size_t array = 0; array < plan.arrays.size(); ++array) {
    if (plan.arrays[array].role == ir::Role::input) constants_[array] = by_slot[plan.arrays[array].slot];
  }
  for (const ir::Step& step : plan.steps) {
    for (const int array : step.arrays) read_by_calls_[array] = true;
  }
  if (plan.setup.empty()) return;

  const std::vector<std::string> keys = content_keys();
  std::vector<bool> missing(plan.arrays.size());
  for (std::size_t array = 0; array < plan.arrays.size(); ++array) {
    if (plan.arrays[array].role != ir::Role::prepared || !read_by_calls_[array]) continue;
    shared_[array] = SharedArray::with_key(keys[array]);
    missing[array] = !shared_[array]->settle();
  }
  choose_steps(std::move(missing));
}

// For each array, a key that stands for its bytes after set-up: where they came from, never the bytes.
std::vector<std::string> Setup::content_keys() const {
  std::vector<std::string> keys(plan_.arrays.size());
  for (std::size_t array = 0; array < keys.size(); ++array) {
    const Constant* constant = constants_[array];
    keys[array] = constant != nullptr ? fmt::format("{}+{}", constant->buffer.identity(), constant->offset)
                                      : fmt::format("new {}", plan_.arrays[array].bytes.constant());
  }
  std::vector<std::string> kernel_keys(plan_.kernels.size());
  for (const ir::Step& step : plan_.setup) {
    ir::invariant(step.parameters.empty(), "a set-up step reads a parameter");
    std::string& kernel_key = kernel_keys[step.kernel];
    if (kernel_key.empty()) kernel_key = digest(anonymous_source(plan_.kernels[step.kernel]));
    std::string recipe = fmt::format("{} {}", kernel_key, step.tasks.constant());
    for (const ir::Index& size : step.sizes) recipe += fmt::format(",{}", size.constant());
    for (const int array : step.arrays) {
      ir::invariant(constants_[array] != nullptr || plan_.arrays[array].role == ir::Role::prepared,
                    "a set-up step uses an array that is neither constant nor prepared");
      recipe += ";" + keys[array];
    }
    for (std::size_t at = 0; at < step.arrays.size(); ++at) {
      if (step.writes[at]) keys[step.arrays[at]] = fmt::format("{}.{}", digest(recipe), at);
    }
  }
  return keys;
}

void Setup::choose_steps(std::vector<bool> wanted) {
  for (const ir::Step& step : std::views::reverse(plan_.setup)) {
    bool needed = false;
    for (std::size_t at = 0; at < step.arrays.size(); ++at) {
      needed = needed || (step.writes[at] && wanted[step.arrays[at]]);
    }
    if (!needed) continue;
    for (const int array : step.arrays) wanted[array] = true;
    steps_.push_back(&step);
  }
  std::ranges::reverse(steps_);
}

// Gives the prepared arrays that calls read. The others live from their first step to their last.
std::vector<Buffer> Setup::run_steps(std::span<const ir::KernelFunction> functions,
                                     const Settings& settings) const {
  std::vector<const ir::Step*> last_user(plan_.arrays.size());
  for (const ir::Step* step : steps_) {
    for (const int array : step->arrays) last_user[array] = step;
  }
  std::vector<Buffer> buffers(plan_.arrays.size());
  std::vector<void*> addresses(plan_.arrays.size());
  for (const ir::Step* step : steps_) {
    for (const int array : step->arrays) {
      const Constant* constant = constants_[array];
      Buffer& buffer = buffers[array];
      if (constant == nullptr && !buffer) buffer = Buffer::allocate(plan_.arrays[array].bytes.constant());
      addresses[array] = constant != nullptr ? address_of(*constant) : buffer.data();
    }
    SizeProgram sizes;
    Launch launch(*step, functions[step->kernel], sizes);
    std::vector<std::int64_t> values(sizes.value_count());
    sizes.evaluate({}, values.data());
    launch.resize(values, settings, thread_count());
    launch.run(addresses, {}, Buffer::allocate(launch.scratch_bytes()).data());
    for (const int array : step->arrays) {
      if (last_user[array] == step && !read_by_calls_[array]) buffers[array] = {};
    }
  }
  return buffers;
}

FixedArrays Setup::run(std::span<const ir::KernelFunction> functions, const Settings& settings) {
  const std::vector<Buffer> made = run_steps(functions, settings);
  FixedArrays fixed{std::vector<void*>(plan_.arrays.size())};
  for (std::size_t array = 0; array < plan_.arrays.size(); ++array) {
    if (shared_[array]) {
      const Buffer buffer = shared_[array]->settle(made[array]);
      ir::invariant(static_cast<bool>(buffer), "no set-up step writes a prepared array");
      fixed.addresses[array] = buffer.data();
      fixed.owners.push_back(shared_[array]);
    } else if (constants_[array] != nullptr && read_by_calls_[array]) {
      fixed.addresses[array] = address_of(*constants_[array]);
      fixed.owners.push_back(std::make_shared<Buffer>(constants_[array]->buffer));
    } else if (read_by_calls_[array]) {
      fixed.others.push_back(static_cast<int>(array));
    }
  }
  return fixed;
}

}  // namespace tenweld::runtime
