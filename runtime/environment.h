#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ir/target.h"

namespace tenweld::runtime {

// How a plan is compiled to machine code and run.
struct Settings {
  ir::Target target;
  int debug = 0;
  std::int64_t parallel_min = 16384;
  bool parallel_elementwise = true;
  std::string cache_dir;  // empty for no disk cache
};

struct Environment {
  Settings settings;
  int threads = 0;                           // 0 if unset
  int openmp_threads = 0;                    // OMP_NUM_THREADS; 0 if unset or bad
  std::vector<std::string> disabled_passes;  // not checked: the runtime doesn't know the passes
};

// The TENWELD_* variables, read at the first call. Throws Error, naming the variable, if one is bad.
const Environment& environment();

// `cores` is how many this process may use.
int default_thread_count(const Environment& environment, int cores);

// `lookup` gives a variable's value, or null if it is unset.
Environment parse_environment(const std::function<const char*(const char*)>& lookup);

}  // namespace tenweld::runtime
