#include "tree.h"

#include <fmt/core.h>
#include <tenweld/error.h>

#include <algorithm>

#include "array.h"

namespace tenweld::python {
namespace {

constexpr int max_depth = 100;

bool is_same_constant(nb::handle a, nb::handle b) {
  if (a.is(b)) return true;
  if (!a.is_valid() || !b.is_valid() || !a.type().is(b.type()) || as_array(a) != nullptr) return false;
  if (PyFloat_Check(a.ptr())) {
    const auto bits = [](nb::handle number) {
      return std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(number.ptr()));
    };
    return bits(a) == bits(b);
  }
  return a.equal(b);
}

std::size_t hash_of_constant(nb::handle object) {
  // A Variable is known by its identity, and Python hashes a NaN by it.
  if (as_array(object) != nullptr) return reinterpret_cast<std::size_t>(object.ptr());
  if (PyFloat_Check(object.ptr())) return std::bit_cast<std::size_t>(PyFloat_AS_DOUBLE(object.ptr()));
  try {
    return nb::hash(object);
  } catch (nb::python_error& error) {
    nb::raise_from(
        error, PyExc_TypeError,
        "jit: this %s is no array, number, list, tuple or dict, so it is static and must be hashable",
        nb::inst_name(object).c_str());
  }
}

}  // namespace

struct Tree::Cursor {
  std::vector<Node>::const_iterator node;
  std::vector<nb::object>::const_iterator leaf, last_leaf;
};

void Tree::open(Kind kind, nb::handle container, std::size_t count, int depth) {
  if (depth == max_depth) {
    throw ValueError(
        fmt::format("lists, tuples and dicts nest more than {} deep, or hold themselves", max_depth));
  }
  nodes_.push_back({kind, count, nb::borrow(container.type())});
}

nb::object Tree::build(Cursor& cursor) const {
  const Node& node = *cursor.node++;
  if (node.kind == Kind::constant) return node.object;
  if (node.kind == Kind::leaf) {
    if (cursor.leaf == cursor.last_leaf) throw ValueError("a tree has more leaves than were given");
    return *cursor.leaf++;
  }
  if (node.kind == Kind::mapping) {
    nb::object mapping = node.object();
    for (std::size_t at = 0; at < node.count; ++at) {
      const nb::object key = build(cursor);
      mapping[key] = build(cursor);
    }
    return mapping;
  }
  nb::list items;
  for (std::size_t at = 0; at < node.count; ++at) items.append(build(cursor));
  const auto* type = reinterpret_cast<const PyTypeObject*>(node.object.ptr());
  if (type == &PyList_Type) return items;
  if (type == &PyTuple_Type) return nb::tuple(items);
  const bool is_named_tuple = nb::hasattr(node.object, "_make");
  return is_named_tuple ? node.object.attr("_make")(items) : node.object(items);
}

nb::list Tree::rebuild(const std::vector<nb::object>& leaves) const {
  nb::list objects;
  for (Cursor cursor{nodes_.begin(), leaves.begin(), leaves.end()}; cursor.node != nodes_.end();) {
    objects.append(build(cursor));
  }
  return objects;
}

nb::object Tree::rebuild_one(const std::vector<nb::object>& leaves) const {
  Cursor cursor{nodes_.begin(), leaves.begin(), leaves.end()};
  return build(cursor);
}

std::size_t Tree::hash() const {
  std::size_t hash = nodes_.size();
  for (const Node& node : nodes_) {
    hash = hash * 1000003 + (node.kind == Kind::constant ? hash_of_constant(node.object) : node.count);
  }
  return hash;
}

bool Tree::operator==(const Tree& other) const {
  return std::ranges::equal(nodes_, other.nodes_, [](const Node& a, const Node& b) {
    return a.kind == b.kind && a.count == b.count && is_same_constant(a.object, b.object);
  });
}

int Tree::traverse(visitproc visit, void* arg) const {
  for (const Node& node : nodes_) Py_VISIT(node.object.ptr());
  return 0;
}

}  // namespace tenweld::python
