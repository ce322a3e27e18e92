#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/literal.h"
#include "ir/op.h"
#include "ir/target.h"

namespace tenweld::compiler {

// Every value in a kernel is a GNU vector; a scalar has one lane, so one text serves each width and gives the
// same bits. Lanes are a power of two up to 64, and a vector may be narrower or wider than a register.
// f16 and bf16 lanes hold their bits. A bool lane is 0 or -1 in registers, and a byte in memory.
struct VectorType {
  ir::DType dtype;
  int lanes;
};

struct Definitions {
  std::set<std::string, std::less<>> names;
  std::vector<std::string> texts;
};

// Hands out C spellings, and collects the definitions that they need.
class Prelude {
 public:
  explicit Prelude(ir::Target target);

  std::string type(VectorType type);     // f32x16
  std::string element(ir::DType dtype);  // what an array's pointer points to; may have any alignment
  std::string function_attributes();     // what a kernel's definition must carry

  // C expressions. Operands are identifiers.
  std::string literal(const ir::Literal& value, int lanes);
  // `operand` is the type of the last operand. f16 and bf16 come only to cast, bitcast and select.
  std::string apply(ir::Op op, VectorType operand, ir::DType result, std::span<const std::string> operands);

  // The name of a helper for the type V. T is its element, V1 its one-lane form; `lanes` is a uint64_t with a
  // bit for each active lane. Inactive lanes touch no memory, and load as 0. Strides count elements.
  //
  //   V splat(V1)                      V from_bits(int64_t)          every lane gets the low bytes
  //   V iota()                         int64_t to_index(V1)          integers only
  //   uint64_t to_lanes(V)             V from_lanes(uint64_t)        bool only
  //   V load(const T*)                 void store(T*, V)
  //   void prefetch(const T*, int64_t distance)   to the second cache
  //   V load_masked(const T*, lanes)   void store_masked(T*, V, lanes)
  //   V load_strided(const T*, int64_t stride, lanes)
  //   void store_strided(T*, int64_t stride, V, lanes)
  //   V gather32(const T*, i32 vector of offsets, lanes), and gather64
  //   void scatter64(T*, i64 vector of offsets, V, lanes)
  //   V1 reduce_add(V), reduce_multiply, reduce_maximum, reduce_minimum
  //   V divide_by_invariant(V, V)      targets with fma
  //   V running_add(V), running_multiply and so on: each lane joined with those before it
  //   V last_lane(V)                   in every lane
  //   void transpose(const T* from, int64_t from_stride, T* to, int64_t to_stride)
  //       to[c * to_stride + r] = from[r * from_stride + c] for r and c below the lane count, which is at
  //       most 16
  //   void transpose_edge(the same, int64_t rows, int64_t columns)   for r < rows and c < columns
  //   void sort(const T* from, T* to, int64_t count, char* scratch)  one lane; 32 bytes of scratch an element
  //   void argsort(const T* from, i64 element* to, int64_t count, char* scratch)
  //   V dot_bf16(V sum, u32 vector, u32 vector)   f32; adds two products a lane; targets with has_bf16_dot
  //   V dot_u8_i8(V sum, u32 vector, u32 vector)  i32; adds four products a lane
  //   V dot_u7_i8(the same), V dot_i16(the same)  i32; four products and two; x86 only
  std::string helper(std::string_view name, VectorType type);
  // V f(const T*): all lanes, `stride` apart, by whole loads and shuffles. The stride is -1, or 2 to 8.
  // Reads nothing outside the span from the first lane to the last.
  std::string load_shuffled(VectorType type, int stride);
  // void f(T* to, V v0, V v1, ...): to[lane * count + c] = vc[lane], by shuffles and whole stores. The count
  // is 2 to 4.
  std::string store_interleaved(VectorType type, int count);

  // Helpers on int64_t: floor_div and floor_mod (0 if the divisor is 0), min, max, and
  // uint64_t lane_range(int64_t first, int64_t end), whose arguments may lie outside [0, 64].
  std::string index_helper(std::string_view name);

  // In dependency order. int64_t and uint64_t are always among them, as tw_index and tw_lanes.
  [[nodiscard]] const std::vector<std::string>& definitions() const;

 private:
  ir::Target target_;
  Definitions definitions_;
};

}  // namespace tenweld::compiler
