#include "api/core/program_cache.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "api/core/plan_cache.h"
#include "api/core/settings.h"
#include "ir/hash.h"
#include "runtime/float_mode.h"
#include "runtime/pool.h"

namespace tenweld::detail {
namespace {

std::atomic<std::int64_t> compile_count = 0;

ConstantIdentity identity(const Capture::Input& input) {
  if (!input.constant) return std::nullopt;
  const Storage& storage = node_of(input.tensor).storage;
  return std::pair(storage.buffer.identity(), storage.data - storage.buffer.data());
}

bool fits(const Specialization& code, const Capture& capture) {
  const auto allows = [](const auto& compiled_in, const auto& value) {
    return !compiled_in || compiled_in == value;
  };
  return std::ranges::equal(code.scalars, capture.scalars, allows) && code.sizes.matches(capture.sizes) &&
         std::ranges::equal(code.constants, capture.inputs, allows, {}, identity);
}

std::uint64_t hash_of(const Capture& capture) {
  std::uint64_t hash = 0;
  for (const std::int64_t word : capture.words) hash = ir::mix(hash, word);
  return hash;
}

// A Specialization that still lacks its executable.
struct Draft {
  Specialization code;
  ir::Plan plan;
  std::vector<runtime::Constant> constants;
};

// Compiles in what the capture has in common with all that `earlier`, which may be null, was made for.
Draft specialize(const Capture& capture, std::span<const Sizes> samples, const Specialization* earlier,
                 const Options& options) {
  Specialization code{SizePattern(samples), {capture.scalars.begin(), capture.scalars.end()}};
  for (std::size_t at = 0; at < code.scalars.size(); ++at) {
    if (earlier != nullptr && earlier->scalars[at] != code.scalars[at]) code.scalars[at].reset();
  }
  for (const int at : capture.parameter_positions) code.scalars[at].reset();

  std::vector<runtime::Constant> constants;
  for (int slot = 0; slot < std::ssize(capture.inputs); ++slot) {
    ConstantIdentity& constant = code.constants.emplace_back(identity(capture.inputs[slot]));
    if (earlier != nullptr && earlier->constants[slot] != constant) constant.reset();
    if (constant)
      constants.push_back({slot, node_of(capture.inputs[slot].tensor).storage.buffer, constant->second});
  }

  const ir::Graph graph = code.graph(capture);
  const runtime::DefaultFloatMode mode;
  const auto start = std::chrono::steady_clock::now();
  ir::Plan plan = find_or_make_plan(graph, options);
  if (options.debug >= 2) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    fmt::print(stderr, "tenweld: {} nodes to C in {:.2f} ms\n", graph.nodes().size(), time.count());
  }
  return {std::move(code), std::move(plan), std::move(constants)};
}

std::shared_ptr<const Specialization> finish(Draft draft, const Options& options) {
  const runtime::DefaultFloatMode mode;
  draft.code.executable = std::make_unique<runtime::Executable>(std::move(draft.plan), draft.constants,
                                                                runtime_settings(options));
  ++compile_count;
  return std::make_shared<const Specialization>(std::move(draft.code));
}

}  // namespace

ir::Graph Specialization::graph(const Capture& capture) const {
  std::vector<bool> is_parameter;
  for (const auto& scalar : scalars) is_parameter.push_back(!scalar);
  ir::Graph graph = capture.to_graph(sizes.expressions(), is_parameter);
  graph.symbols.insert(graph.symbols.end(), sizes.symbols().begin(), sizes.symbols().end());
  for (std::size_t slot = 0; slot < constants.size(); ++slot)
    graph.inputs[slot].constant = constants[slot].has_value();
  return graph;
}

ProgramCache& ProgramCache::global() {
  // Never destroyed, since a static Tensor's destructor or another thread may still evaluate at exit.
  static auto* const cache = new ProgramCache;
  return *cache;
}

ProgramCache::Structure* ProgramCache::find(std::uint64_t hash, const Capture& capture,
                                            const std::shared_ptr<const Options>& options) {
  for (auto [candidate, end] = structures_.equal_range(hash); candidate != end; ++candidate) {
    Structure& structure = candidate->second;
    if (structure.words == capture.words && structure.symbolic == capture.symbolic &&
        structure.symbols == capture.symbols &&
        (structure.options == options || *structure.options == *options)) {
      structure.last_use = ++clock_;
      return &structure;
    }
  }
  return nullptr;
}

ProgramCache::Structures::node_type ProgramCache::evict() {
  if (structures_.size() < capacity) return {};
  return structures_.extract(
      std::ranges::min_element(structures_, {}, [](const auto& entry) { return entry.second.last_use; }));
}

std::shared_ptr<const Specialization> ProgramCache::find_or_compile(
    const Capture& capture, const std::shared_ptr<const Options>& options) {
  if (Lookup known = look_up(capture, options); known.code) return std::move(known.code);
  return find_or_compile(std::array{&capture}, options).front();
}

std::vector<std::shared_ptr<const Specialization>> ProgramCache::find_or_compile(
    std::span<const Capture* const> captures, const std::shared_ptr<const Options>& options) try {
  std::vector<Lookup> lookups;
  for (const Capture* capture : captures) lookups.push_back(look_up(*capture, options));
  std::vector<std::optional<Draft>> drafts(captures.size());
  const auto make_drafts = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin; at < end; ++at) {
      const auto& [code, earlier, samples] = lookups[at];
      if (!code) drafts[at] = specialize(*captures[at], samples, earlier.get(), *options);
    }
  };
  // The passes are serial, so plans are made side by side, unless they print.
  if (captures.size() == 1 || options->debug >= 3) {
    make_drafts(0, std::ssize(captures));
  } else {
    runtime::parallel_for(std::ssize(captures), make_drafts);
  }

  // One after the other, so that constants which they pack alike are packed once.
  std::vector<std::shared_ptr<const Specialization>> codes;
  for (std::size_t at = 0; at < captures.size(); ++at) {
    codes.push_back(drafts[at] ? finish(*std::move(drafts[at]), *options) : lookups[at].code);
    if (drafts[at]) keep(*captures[at], options, std::move(lookups[at].samples), codes.back());
  }
  return codes;
} catch (...) {
  rethrow_as_error();
}

ProgramCache::Lookup ProgramCache::look_up(const Capture& capture,
                                           const std::shared_ptr<const Options>& options) {
  const std::uint64_t hash = hash_of(capture);
  Lookup lookup;
  const runtime::ForkSafeLock lock(mutex_);
  if (const Structure* structure = find(hash, capture, options)) {
    for (const auto& code : structure->specializations) {
      if (fits(*code, capture)) return {code};
    }
    lookup = {nullptr, structure->specializations.back(), structure->samples};
  }
  if (!std::ranges::contains(lookup.samples, capture.sizes)) lookup.samples.push_back(capture.sizes);
  return lookup;
}

void ProgramCache::keep(const Capture& capture, const std::shared_ptr<const Options>& options,
                        std::vector<Sizes> samples, std::shared_ptr<const Specialization> code) {
  const std::uint64_t hash = hash_of(capture);
  Structures::node_type evicted;  // outlives the lock
  const runtime::ForkSafeLock lock(mutex_);
  Structure* structure = find(hash, capture, options);
  if (structure == nullptr) {
    evicted = evict();
    structure =
        &structures_
             .emplace(hash,
                      Structure{capture.words, capture.symbolic, capture.symbols, options, {}, {}, ++clock_})
             ->second;
  }
  structure->samples = std::move(samples);
  structure->specializations.push_back(std::move(code));
}

void ProgramCache::clear() {
  Structures dropped;  // outlives the lock
  const runtime::ForkSafeLock lock(mutex_);
  structures_.swap(dropped);
}

std::int64_t programs_compiled() { return compile_count; }

}  // namespace tenweld::detail
