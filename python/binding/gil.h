// Tenweld never waits for the GIL: a thread that holds it may itself be waiting for one of Tenweld's locks.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

namespace tenweld::python {

// Releases the GIL while it lives.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  PyThreadState* state_;
};

template <typename Body>
auto unlocked(const Body& body) {
  const Unlocked guard;
  return body();
}

// An owner that any thread may drop. The object is released later, by a thread that holds the GIL.
std::shared_ptr<const void> share(nanobind::object object);

}  // namespace tenweld::python
