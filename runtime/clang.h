#pragma once

#include <cstdint>
#include <string>

#include "ir/target.h"

namespace tenweld::runtime {

enum class ClangOutput : std::uint8_t { object, assembly };

// Compiles in this process, touching no file. Throws Error with the C and Clang's message.
std::string run_clang(const std::string& source, const ir::Target& target, ClangOutput output);

// Everything but the source that decides what run_clang gives: versions, flags, the CPU and its features.
std::string clang_fingerprint(const ir::Target& target);

// Makes LLVM's back end for this architecture available. Any thread may call it, any number of times.
void register_llvm_target();

}  // namespace tenweld::runtime
