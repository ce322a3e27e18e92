#pragma once

#include <source_location>
#include <string_view>

namespace tenweld::ir {

// Throws std::logic_error. A broken invariant is a bug in Tenweld, never a user's mistake.
[[noreturn]] void broken(std::string_view what, std::source_location where = std::source_location::current());

inline void invariant(bool holds, std::string_view what,
                      std::source_location where = std::source_location::current()) {
  if (!holds) broken(what, where);
}

}  // namespace tenweld::ir
