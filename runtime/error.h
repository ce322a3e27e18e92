#pragma once

#include <stdexcept>

namespace tenweld::runtime {

// A message for the user: a bad setting, or C that doesn't compile.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class MemoryError : public Error {
 public:
  using Error::Error;
};

// A kernel met an index outside its axis.
class IndexError : public Error {
 public:
  using Error::Error;
};

}  // namespace tenweld::runtime
