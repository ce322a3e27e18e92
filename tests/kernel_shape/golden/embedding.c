#pragma GCC diagnostic ignored "-Wpsabi"
typedef __INT64_TYPE__ tw_index;
typedef __UINT64_TYPE__ tw_lanes;
typedef long tw_i64 __attribute__((may_alias, aligned(1)));
typedef float tw_f32 __attribute__((may_alias, aligned(1)));
#define TW_INLINE static inline __attribute__((always_inline, unused))
TW_INLINE tw_index tw_min(tw_index a, tw_index b) {
  return a < b ? a : b;
}
typedef unsigned long u64x1 __attribute__((vector_size(8)));
#define tw_fill_u64x1(value) ((unsigned long)(value) - (u64x1){0})
typedef long i64x1 __attribute__((vector_size(8)));
TW_INLINE i64x1 tw_load_i64x1(const tw_i64* from) {
  return (i64x1){*from};
}
typedef int boolx1 __attribute__((vector_size(4)));
TW_INLINE boolx1 tw_less_equal_u64x1(u64x1 a, u64x1 b) {
  return __builtin_convertvector(a <= b, boolx1);
}
TW_INLINE tw_lanes tw_to_lanes_boolx1(boolx1 mask) {
  return mask[0] & 1;
}
TW_INLINE tw_index tw_to_index_i64x1(i64x1 x) {
  return (tw_index)x[0];
}
typedef float f32x8 __attribute__((vector_size(32)));
typedef float f32x8_in_memory __attribute__((vector_size(32), may_alias, aligned(1)));
TW_INLINE f32x8 tw_load_f32x8(const tw_f32* from) {
  return *(const f32x8_in_memory*)from;
}
TW_INLINE void tw_store_f32x8(tw_f32* to, f32x8 x) {
  *(f32x8_in_memory*)to = x;
}
#define TW_KERNEL

/* Arrays:
 *   in0   i64[batch]  INPUT
 *   in1   f32[1000, 64]  INPUT
 *   out0  f32[batch, 64]  OUTPUT
 */
TW_KERNEL
int gather_4eef6ca15719(void* const* arrays, const tw_index* scalars, char* scratch, tw_index begin, tw_index end) {
  const tw_index n0_batch = scalars[0];
  const tw_index n1_tile = scalars[1];
  const tw_i64* const in0 = arrays[0];
  const tw_f32* const in1 = arrays[1];
  tw_f32* const out0 = arrays[2];
  for (tw_index task = begin; task < end; ++task) {
    const tw_index tile0 = task;
    const tw_index x1 = tw_min(n0_batch - n1_tile * tile0, n1_tile);
    const tw_index count2 = x1;
    // gather
    const u64x1 v0 = tw_fill_u64x1(1000u);
    for (tw_index i3 = 0; i3 < count2; ++i3) {
      const i64x1 v1 = tw_load_i64x1(in0 + (n1_tile * tile0 + i3));
      const u64x1 v2 = __builtin_convertvector(v1, u64x1);
      const boolx1 v3 = tw_less_equal_u64x1(v0, v2);
      const tw_lanes v4 = tw_to_lanes_boolx1(v3);
      if (__builtin_expect(v4 != 0, 0)) return *(tw_index*)scratch = v1[__builtin_ctzll(v4)], 1;
      const tw_index at4 = tw_to_index_i64x1(v1);
      for (tw_index i5 = 0; i5 < 8; ++i5) {
        const f32x8 v5 = tw_load_f32x8(in1 + (8 * i5 + 64 * at4));
        tw_store_f32x8(out0 + (64 * n1_tile * tile0 + 64 * i3 + 8 * i5), v5);
      }
    }
  }
  return 0;
}
