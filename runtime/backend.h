#pragma once

#include <cstdint>
#include <string>

struct LLVMOpaqueModule;

namespace tenweld::runtime {

inline constexpr const char* target_triple = "x86_64-pc-linux-gnu";

// As `opt -passes` takes them. The C arrives vectorised, unrolled and with its subexpressions shared, so what
// is left is to inline the prelude, tidy up and hoist. Kernels run as fast as under -O2, and compile in a
// third less time. Only the loops that ask for it are unrolled. The code generator adds strength reduction
// and scheduling.
inline constexpr const char* pass_pipeline =
    "function(lower-expect,mem2reg),always-inline,function(sroa,early-cse,instcombine<no-verify-fixpoint>,"
    "lower-constant-intrinsics,simplifycfg,jump-threading,loop-mssa(loop-rotate,licm),"
    "loop-unroll<O2;no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=0>,simplifycfg)";

enum class CodeForm : std::uint8_t { object, assembly };

// Optimises the module, whose functions name their own CPU, and gives its machine code.
std::string generate_code(LLVMOpaqueModule* module, CodeForm form);

// Makes LLVM's back end for this architecture available. Any thread may call it, any number of times.
void register_llvm_target();

}  // namespace tenweld::runtime
