#pragma once

#include <nanobind/nanobind.h>

#include <vector>

namespace tenweld::python {

namespace nb = nanobind;

// Nested lists, tuples and dicts, with the leaves taken out.
class Tree {
 public:
  // Appends `object`. What is no container is a leaf if `take` says so, and otherwise a constant.
  template <typename Take>
  void add(nb::handle object, const Take& take, int depth = 0) {
    PyObject* pointer = object.ptr();
    if (PyTuple_Check(pointer) || PyList_Check(pointer)) {
      // A copy of a list, since `take` may run code that changes it.
      const nb::tuple items = PyTuple_Check(pointer) ? nb::borrow<nb::tuple>(object) : nb::tuple(object);
      open(Kind::sequence, object, items.size(), depth);
      for (const nb::handle item : items) add(item, take, depth + 1);
    } else if (PyDict_Check(pointer)) {
      const nb::list items = nb::steal<nb::list>(PyMapping_Items(pointer));
      if (!items.is_valid()) throw nb::python_error();
      open(Kind::mapping, object, items.size(), depth);
      for (const nb::handle item : items) {
        add_constant(item[0]);
        add(item[1], take, depth + 1);
      }
    } else if (take(object)) {
      nodes_.push_back({Kind::leaf});
    } else {
      add_constant(object);
    }
  }
  void add_constant(nb::handle object) { nodes_.push_back({Kind::constant, 0, nb::borrow(object)}); }
  void clear() { nodes_.clear(); }

  // Each object that was added, with the leaves, in order, in place of the ones taken out.
  [[nodiscard]] nb::list rebuild(const std::vector<nb::object>& leaves) const;
  [[nodiscard]] nb::object rebuild_one(const std::vector<nb::object>& leaves) const;
  [[nodiscard]] bool is_leaf() const { return nodes_.size() == 1 && nodes_[0].kind == Kind::leaf; }

  // Throws TypeError if a constant is not hashable.
  [[nodiscard]] std::size_t hash() const;
  // Constants must have one type as well as one value, so 1, True and 1.0 all differ.
  bool operator==(const Tree& other) const;
  // For the garbage collector.
  int traverse(visitproc visit, void* arg) const;

 private:
  enum class Kind : std::uint8_t { leaf, constant, sequence, mapping };
  struct Node {
    Kind kind;
    std::size_t count = 0;
    nb::object object;  // a constant, or a container's type
  };
  struct Cursor;

  void open(Kind kind, nb::handle container, std::size_t count, int depth);
  [[nodiscard]] nb::object build(Cursor& cursor) const;

  std::vector<Node> nodes_;  // each container before its items
};

}  // namespace tenweld::python
