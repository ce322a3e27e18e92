#pragma once

#include <memory>
#include <string>

#include "runtime/jit.h"

namespace tenweld::runtime {

// Loads an object file with ORC, in a namespace of its own.
std::unique_ptr<const Code> link_object(const std::string& object);

}  // namespace tenweld::runtime
