#pragma once

#include "formats/contents.h"

namespace tenweld::formats {

bool is_gguf(std::string_view file);
Contents read_gguf(std::string_view file);

}  // namespace tenweld::formats
