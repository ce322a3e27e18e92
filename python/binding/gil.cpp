#include "gil.h"

#include <unistd.h>

#include <atomic>

namespace tenweld::python {
namespace {

struct Reference {
  nanobind::object object;
  Reference* next = nullptr;
};

std::atomic<Reference*> dropped = nullptr;

int release_dropped(void* /*unused*/) {
  for (Reference* reference = dropped.exchange(nullptr); reference != nullptr;) {
    delete std::exchange(reference, reference->next);
  }
  return 0;
}

void drop(Reference* reference) {
  Reference* first = dropped.load();
  do {
    reference->next = first;
  } while (!dropped.compare_exchange_weak(first, reference));
  if (first == nullptr && Py_IsInitialized() != 0) Py_AddPendingCall(release_dropped, nullptr);
}

}  // namespace

Unlocked::~Unlocked() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // At exit, Python ends a daemon thread by unwinding it, which would abort in a destructor.
    while (true) pause();
  }
  // Pending calls run only on the main thread, which may be waiting for this one.
  if (dropped.load(std::memory_order_relaxed) != nullptr) release_dropped(nullptr);
}

std::shared_ptr<const void> share(nanobind::object object) {
  return std::shared_ptr<Reference>(new Reference{std::move(object)}, drop);
}

}  // namespace tenweld::python
