#pragma once

#include <span>

#include "formats/contents.h"

namespace tenweld::formats {

bool is_safetensors(std::string_view file);
Contents read_safetensors(std::string_view file);

// All that comes before the entries' row-major elements, which follow in this order. Throws ValueError for
// text that the format can't hold.
std::string safetensors_header(std::span<const Entry> entries, const Metadata& metadata);

}  // namespace tenweld::formats
