#pragma once

#include "formats/contents.h"

namespace tenweld::formats {

bool is_npy(std::string_view file);
Contents read_npy(std::string_view file);

// All that comes before the row-major elements. Throws TypeError for bf16, which NumPy lacks.
std::string npy_header(const Entry& entry);

}  // namespace tenweld::formats
