#pragma once

#include <atomic>
#include <list>

#include "api/core/evaluate.h"
#include "api/core/program_cache.h"
#include "api/program/arrangement.h"
#include "api/program/traced_function.h"

namespace tenweld::detail {

// A traced function with its machine code: one Variant for row-major arguments, and one for each other
// arrangement of them that it has been called with.
class CompiledProgram {
 public:
  struct Variant {
    std::shared_ptr<const Specialization> code;
    Sizes pattern_symbols;
    // The captured Tensors that the code takes as arguments, with their slots.
    std::vector<std::pair<int, Tensor>> passed_constants;
    std::vector<Sizes> result_orders;  // as `memory_orders` gives them
  };

  CompiledProgram(TracedFunction function, const Options& options, std::shared_ptr<ProgramCache> cache);

  [[nodiscard]] const TracedFunction& function() const { return function_; }
  [[nodiscard]] const Options& options() const { return *options_; }
  [[nodiscard]] const Variant& row_major() const { return row_major_; }
  [[nodiscard]] const ir::Plan& plan() const { return row_major_.code->executable->plan(); }

  // For row-major arguments and these values of the function's symbols.
  [[nodiscard]] const Variant& row_major(const std::int64_t* symbols) const;
  // Null unless some symbol has a frequent value.
  [[nodiscard]] const Variant* at_frequent_sizes() const { return frequent_ ? &*frequent_ : nullptr; }

  // If false, strided arguments are copied. A variant would need the captured Tensors as they came, and large
  // ones are not kept beside their packed form.
  [[nodiscard]] bool has_strided_variants() const { return has_strided_variants_; }
  // Its code takes each `any_stride` as a symbol, after the function's own.
  [[nodiscard]] const Variant& strided(std::span<const Arrangement> arguments, Layout results) const;
  // By slot, the captured Tensors; nothing if they were large and their owners have dropped one.
  [[nodiscard]] std::optional<std::vector<Tensor>> captured_inputs() const;

 private:
  struct StridedVariant {
    std::vector<Arrangement> arguments;
    Layout results;
    Variant variant;
  };

  [[nodiscard]] Variant compile(const Capture& capture) const;
  [[nodiscard]] Variant compile(std::span<const Arrangement> arguments, Layout results) const;
  void compile_row_major();

  TracedFunction function_;
  std::shared_ptr<const Options> options_;
  std::shared_ptr<ProgramCache> cache_;
  Variant row_major_;
  std::optional<Variant> frequent_;
  bool has_strided_variants_ = true;
  std::vector<std::weak_ptr<Node>> inputs_;
  mutable std::mutex mutex_;
  mutable std::list<StridedVariant> strided_;
  mutable std::atomic<const StridedVariant*> latest_ = nullptr;  // found without the lock
};

const CompiledProgram& compiled_of(const Program& program);
std::vector<Kernel> kernels_of(const ir::Plan& plan);

}  // namespace tenweld::detail
