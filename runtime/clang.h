#pragma once

#include <string>

#include "ir/target.h"
#include "runtime/backend.h"

namespace tenweld::runtime {

// Compiles in this process, touching no file. Throws Error with the C and Clang's message.
std::string run_clang(const std::string& source, const ir::Target& target, CodeForm form);

// Everything but the source that decides what run_clang gives: versions, flags, the CPU and its features.
std::string clang_fingerprint(const ir::Target& target);

}  // namespace tenweld::runtime
