#include "ir/invariant.h"

#include <fmt/core.h>

#include <stdexcept>

namespace tenweld::ir {

void broken(std::string_view what, std::source_location where) {
  const std::string_view path = where.file_name();
  throw std::logic_error(fmt::format("internal error in Tenweld at {}:{}: {}",
                                     path.substr(path.find_last_of('/') + 1), where.line(), what));
}

}  // namespace tenweld::ir
