#pragma once

#include <thread>

namespace tenweld::cli {

// While it lives and kernels are being compiled, a line on a terminal says how many. The line goes with it.
class Progress {
 public:
  Progress();

 private:
  std::jthread reporter_;
};

}  // namespace tenweld::cli
