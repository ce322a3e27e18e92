#pragma once

#include <tenweld/options.h>

#include <memory>

#include "compiler/pipeline.h"
#include "runtime/environment.h"

namespace tenweld::detail {

std::shared_ptr<const Options> shared_default_options();

// These throw ValueError for a target or a pass that doesn't exist.
compiler::Settings compiler_settings(const Options& options);
runtime::Settings runtime_settings(const Options& options);

}  // namespace tenweld::detail
