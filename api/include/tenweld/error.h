#pragma once

#include <stdexcept>

namespace tenweld {

// A message names the op, what it got and the rule.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Sizes, ranks or axes that don't fit together.
class ShapeError : public Error {
 public:
  using Error::Error;
};

// An axis that the tensor doesn't have.
class AxisError : public ShapeError {
 public:
  using ShapeError::ShapeError;
};

// A dtype that the op doesn't take, or a traced value where a concrete one is needed.
class TypeError : public Error {
 public:
  using Error::Error;
};

class IndexError : public Error {
 public:
  using Error::Error;
};

// A number or a setting outside its range.
class ValueError : public Error {
 public:
  using Error::Error;
};

class MemoryError : public Error {
 public:
  using Error::Error;
};

// A file that is not what it claims to be.
class FormatError : public Error {
 public:
  using Error::Error;
};

}  // namespace tenweld
