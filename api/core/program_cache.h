#pragma once

#include <tenweld/options.h>

#include <unordered_map>

#include "api/core/capture.h"
#include "api/core/size_pattern.h"
#include "runtime/executable.h"

namespace tenweld::detail {

// Which bytes a constant input was compiled with: its buffer's identity, and its offset there.
using ConstantIdentity = std::optional<std::pair<std::uint64_t, std::int64_t>>;

// Code for every Capture of one structure that fits it. A call passes the Capture's own symbols and then
// the pattern's, and all its scalars as parameters.
struct Specialization {
  SizePattern sizes;
  std::vector<std::optional<std::uint64_t>> scalars;  // set for those that are compiled in
  std::vector<ConstantIdentity> constants;            // by slot; unset for those that a call passes
  std::unique_ptr<const runtime::Executable> executable;

  // What was compiled, from any Capture that fits.
  [[nodiscard]] ir::Graph graph(const Capture& capture) const;
};

// Compiled programs by structure. A size, a scalar or a constant input is compiled in until it changes
// between otherwise equal graphs; from then on it is an argument.
class ProgramCache {
 public:
  static constexpr std::size_t capacity = 512;  // structures; the least recently used goes

  // The one behind lazy evaluation.
  static ProgramCache& global();

  std::shared_ptr<const Specialization> find_or_compile(const Capture& capture,
                                                        const std::shared_ptr<const Options>& options);
  // The same for several at once, which is quicker than in turn.
  std::vector<std::shared_ptr<const Specialization>> find_or_compile(
      std::span<const Capture* const> captures, const std::shared_ptr<const Options>& options);
  void clear();

 private:
  struct Structure {
    std::vector<std::int64_t> words;
    std::vector<Dim> symbolic;
    std::vector<ir::Symbol> symbols;
    std::shared_ptr<const Options> options;
    std::vector<Sizes> samples;
    std::vector<std::shared_ptr<const Specialization>> specializations;  // each fits more than the last
    std::uint64_t last_use = 0;
  };
  using Structures = std::unordered_multimap<std::uint64_t, Structure>;

  // Code that fits, or else what new code starts from.
  struct Lookup {
    std::shared_ptr<const Specialization> code, earlier;
    std::vector<Sizes> samples;
  };

  Lookup look_up(const Capture& capture, const std::shared_ptr<const Options>& options);
  void keep(const Capture& capture, const std::shared_ptr<const Options>& options, std::vector<Sizes> samples,
            std::shared_ptr<const Specialization> code);
  Structure* find(std::uint64_t hash, const Capture& capture, const std::shared_ptr<const Options>& options);
  Structures::node_type evict();

  std::mutex mutex_;
  Structures structures_;
  std::uint64_t clock_ = 0;
};

std::int64_t programs_compiled();

}  // namespace tenweld::detail
