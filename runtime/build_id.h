#pragma once

#include <string>

namespace tenweld::runtime {

// Names this very build of the library, as it was loaded, whatever has happened to its file since.
const std::string& build_id();

}  // namespace tenweld::runtime
