#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ir/expr.h"

namespace tenweld::ir {

enum class Storage : std::uint8_t {
  input,
  output,
  temporary,  // in the call's arena
  prepared,   // written once, before the first call
  tile,       // in a thread's scratch; only the current tile of it exists
};

struct Array {
  Storage storage = Storage::temporary;
  DType dtype = DType::f32;
  Shape shape;
  std::vector<Index> strides;  // none if row-major
  int slot = -1;               // of an input or an output
  bool constant = false;       // the same bytes at every call
  int donated_to = -1;         // the output slot that may take over this input's memory
  int updates = -1;            // the array whose old value this one starts from, before part is overwritten
  int shares = -1;             // the array whose memory this one uses
  Index offset;                // in the arena or the scratch

  [[nodiscard]] Index bytes() const { return product(shape) * size_of(dtype); }
  [[nodiscard]] Index offset_of(const std::vector<Index>& indices) const;
  // Dense strides, with these dimensions from the innermost outwards.
  void lay_out(const std::vector<std::size_t>& order);
};

struct Store {
  Expr place;  // a load of the element that is written
  Expr value;
  Combiner combiner = Combiner::replace;  // how the value joins the old one
};

// One loop nest. Its stores happen after all of its values are computed.
struct Stage {
  enum class Kind : std::uint8_t {
    map,     // each element of the array once, indexed by plain axes; the value may hold reductions
    scan,    // as map, with one ordered axis
    update,  // overwrites part of an array that an earlier stage filled
    sort,    // the value is a load; sorts it along the last axis
    argsort,
    check,  // run for its index checks alone
  };

  Kind kind = Kind::map;
  std::vector<Axis> axes;
  std::vector<Store> stores;
  std::vector<std::string> ops;  // the graph's names for what it computes

  // On each tile it runs this far past the end of the last shared axis, for later stages to read ahead.
  int halo = 0;

  [[nodiscard]] bool sorts() const { return kind == Kind::sort || kind == Kind::argsort; }
  // The values, and the tensor data that the places depend on.
  [[nodiscard]] std::vector<Expr> values() const;
  [[nodiscard]] std::vector<Expr> nodes() const { return nodes_of(values()); }
  [[nodiscard]] std::vector<Expr> loads() const;
  // The loads and the places.
  [[nodiscard]] std::vector<Expr> accesses() const;
  [[nodiscard]] const Axis* find_axis(const Symbol& symbol) const;

  void rewrite_values(Rewriter& rewriter);
  void rewrite_values_and_places(Rewriter& rewriter);
  // Each replacement is a symbol.
  void rename_axes(const Bindings& names);
};

// Stages that run tile by tile. Each has all the shared axes, though perhaps with a smaller extent, and reads
// what another wrote only at its own point on them, or within its halo.
struct Kernel {
  std::vector<Axis> shared;
  std::vector<Stage> stages;
  bool setup = false;  // runs once, before the first call
  std::vector<std::string> notes;

  [[nodiscard]] int halo() const;
  // An update counts as reading the array that it writes.
  [[nodiscard]] std::vector<int> arrays_read() const;
  [[nodiscard]] std::vector<int> arrays_written() const;
};

// The stage by itself, sharing each axis that needs no order.
Kernel kernel_of(Stage stage);

// Kernels come after those whose arrays they read.
struct Program {
  std::unique_ptr<ExprPool> pool = std::make_unique<ExprPool>();
  std::vector<Symbol> symbols;
  std::vector<Array> arrays;
  std::vector<Kernel> kernels;
  Index arena_bytes;
  std::vector<int> in_place;  // as in Plan

  int add_array(Array array);
  [[nodiscard]] Expr load(int array, std::vector<Index> indices) const;
};

std::vector<Index> indices_of(const std::vector<Axis>& axes);
Shape extents_of(const std::vector<Axis>& axes);
// Row-major.
Index flat_index(const std::vector<Index>& indices, const Shape& shape);

std::string to_string(const Kernel& kernel);
std::string to_string(const Program& program);

}  // namespace tenweld::ir
