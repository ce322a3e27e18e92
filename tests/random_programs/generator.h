// Grows a random program one move at a time. A move is a primitive, or a composition that users write.
//
// A seed must give one program under every C++ compiler, so no two arguments of a call both draw numbers.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/random_programs/builder.h"
#include "tests/random_programs/random.h"

namespace tenweld::proof {

Program random_program(std::uint64_t seed);

class Generator : Builder {
 public:
  explicit Generator(std::uint64_t seed);
  Program finish();

 private:
  // Part of an axis.
  struct Stretch {
    Index start, length;
    std::int64_t step = 1;
  };

  struct Move {
    NodeId (Generator::*make)(NodeId);
    int weight;
    int least_rank;  // of the value that it is given
  };

  // generator.cpp
  void choose_extents();
  void choose_settings();
  void choose_outputs();
  const Move& any_move();
  void make_move();
  [[nodiscard]] std::int64_t smallest(const Index& index) const;
  [[nodiscard]] std::int64_t largest(const Index& index) const;
  Index symbol_for(const std::vector<std::int64_t>& values);
  Index extent();
  Shape any_shape();
  DType any_dtype();
  Filling::Kind any_kind();
  Shape any_strides(const Shape& shape);
  Shape narrowed(Shape shape);
  NodeId fresh_input(DType dtype, Shape shape, const Filling& filling);
  NodeId scalar(DType dtype);
  // Of that shape: an earlier value, an input or a view of one.
  NodeId tensor(DType dtype, const Shape& shape);
  NodeId pieced_together(DType dtype, const Shape& shape);
  // Broadcasts to that shape.
  NodeId partner(DType dtype, const Shape& shape);
  NodeId with_rank(NodeId x, std::int64_t least);
  NodeId as_number(NodeId x);
  NodeId as_float(NodeId x);

  // primitives.cpp
  NodeId elementwise(NodeId x);
  NodeId arithmetic(NodeId x);
  NodeId conversion(NodeId x);
  NodeId broadcast(NodeId x);
  NodeId masked(NodeId x);
  NodeId reshaped(NodeId x);
  NodeId permuted(NodeId x);
  NodeId sliced(NodeId x);
  NodeId windowed(NodeId x);
  NodeId padded(NodeId x);
  NodeId concatenated(NodeId x);
  NodeId reduced(NodeId x);
  NodeId scanned(NodeId x);
  NodeId sorted(NodeId x);
  NodeId gathered(NodeId x);
  NodeId scattered(NodeId x);
  NodeId updated(NodeId x);
  NodeId index_predicate(const Shape& shape);
  NodeId indices(const Shape& shape, const Index& extent, bool wraps);
  NodeId indexed_access(NodeId x, bool writes);
  Stretch stretch_of(const Index& extent);
  Combiner combiner_for(NodeId x, Combiner last);

  // compositions.cpp
  NodeId multiplied(NodeId x);
  NodeId all_pairs(NodeId x);
  NodeId quantised_product(NodeId x);
  NodeId normalised(NodeId x);
  NodeId attention(NodeId x);
  NodeId convolved(NodeId x);
  NodeId stencil(NodeId x);
  NodeId one_hot_sum(NodeId x);
  NodeId looked_up(NodeId x);
  NodeId banded(NodeId x);
  NodeId rejoined(NodeId x);

  Random random_;
  std::int64_t most_elements_ = 0;  // in any node
  Shape extents_;
  std::vector<Move> favourites_;
  std::vector<NodeId> results_;  // of the moves so far
  DType usual_dtype_;
  Filling::Kind usual_kind_;
};

}  // namespace tenweld::proof
