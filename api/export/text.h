// Writing C text.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tenweld::detail {

using Fields = std::map<std::string, std::string, std::less<>>;

// Replaces each @field@ of a template. What is put in is not read again.
std::string fill(std::string_view text, const Fields& fields);

// ASCII letters and digits stay, and each run of anything else becomes one underscore between them.
std::string identifier_part(std::string_view text);

}  // namespace tenweld::detail
