#pragma GCC diagnostic ignored "-Wpsabi"
typedef __INT64_TYPE__ tw_index;
typedef __UINT64_TYPE__ tw_lanes;
typedef float tw_f32 __attribute__((may_alias, aligned(1)));
typedef float f32x1 __attribute__((vector_size(4)));
#define tw_fill_f32x1(value) ((float)(value) - (f32x1){0})
typedef float f32x32 __attribute__((vector_size(128)));
#define tw_fill_f32x32(value) ((float)(value) - (f32x32){0})
#define TW_INLINE static inline __attribute__((always_inline, unused))
typedef float f32x32_in_memory __attribute__((vector_size(128), may_alias, aligned(1)));
TW_INLINE f32x32 tw_load_f32x32(const tw_f32* from) {
  return *(const f32x32_in_memory*)from;
}
typedef float f32x16 __attribute__((vector_size(64)));
typedef float f32x8 __attribute__((vector_size(32)));
TW_INLINE f32x8 tw_fma_f32x8(f32x8 a, f32x8 b, f32x8 c) {
#if __clang_major__ >= 18
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddps256(a, b, c);
#endif
}
TW_INLINE f32x16 tw_fma_f32x16(f32x16 a, f32x16 b, f32x16 c) {
#if __clang_major__ >= 18
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_shufflevector(tw_fma_f32x8(__builtin_shufflevector(a, a, 0, 1, 2, 3, 4, 5, 6, 7), __builtin_shufflevector(b, b, 0, 1, 2, 3, 4, 5, 6, 7), __builtin_shufflevector(c, c, 0, 1, 2, 3, 4, 5, 6, 7)), tw_fma_f32x8(__builtin_shufflevector(a, a, 8, 9, 10, 11, 12, 13, 14, 15), __builtin_shufflevector(b, b, 8, 9, 10, 11, 12, 13, 14, 15), __builtin_shufflevector(c, c, 8, 9, 10, 11, 12, 13, 14, 15)), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
#endif
}
TW_INLINE f32x32 tw_fma_f32x32(f32x32 a, f32x32 b, f32x32 c) {
#if __clang_major__ >= 18
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_shufflevector(tw_fma_f32x16(__builtin_shufflevector(a, a, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), __builtin_shufflevector(b, b, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), __builtin_shufflevector(c, c, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)), tw_fma_f32x16(__builtin_shufflevector(a, a, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31), __builtin_shufflevector(b, b, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31), __builtin_shufflevector(c, c, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31)), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31);
#endif
}
TW_INLINE f32x1 tw_reduce_add_f32x32(f32x32 x) {
  const f32x32 other0 = __builtin_shufflevector(x, x, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  x = x + other0;
  const f32x32 other1 = __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7, 24, 25, 26, 27, 28, 29, 30, 31, 16, 17, 18, 19, 20, 21, 22, 23);
  x = x + other1;
  const f32x32 other2 = __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11, 20, 21, 22, 23, 16, 17, 18, 19, 28, 29, 30, 31, 24, 25, 26, 27);
  x = x + other2;
  const f32x32 other3 = __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13, 18, 19, 16, 17, 22, 23, 20, 21, 26, 27, 24, 25, 30, 31, 28, 29);
  x = x + other3;
  const f32x32 other4 = __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14, 17, 16, 19, 18, 21, 20, 23, 22, 25, 24, 27, 26, 29, 28, 31, 30);
  x = x + other4;
  return (f32x1){x[0]};
}
typedef float f32x4 __attribute__((vector_size(16)));
TW_INLINE f32x1 tw_unpad_f32x1(f32x4 x) {
  return (f32x1){x[0]};
}
TW_INLINE f32x4 tw_sqrt_f32x4(f32x4 x) {
#if __clang_major__ >= 18
  return __builtin_elementwise_sqrt(x);
#else
  return __builtin_ia32_sqrtps(x);
#endif
}
TW_INLINE f32x4 tw_pad_f32x1(f32x1 x) {
  return (f32x4){x[0]};
}
TW_INLINE f32x1 tw_sqrt_f32x1(f32x1 x) {
#if __clang_major__ >= 18
  return __builtin_elementwise_sqrt(x);
#else
  return tw_unpad_f32x1(tw_sqrt_f32x4(tw_pad_f32x1(x)));
#endif
}
TW_INLINE void tw_store_f32x1(tw_f32* to, f32x1 x) {
  *to = x[0];
}
TW_INLINE f32x1 tw_load_f32x1(const tw_f32* from) {
  return (f32x1){*from};
}
#define tw_fill_f32x16(value) ((float)(value) - (f32x16){0})
TW_INLINE f32x16 tw_splat_f32x16(f32x1 x) {
  return tw_fill_f32x16(x[0]);
}
typedef float f32x16_in_memory __attribute__((vector_size(64), may_alias, aligned(1)));
TW_INLINE f32x16 tw_load_f32x16(const tw_f32* from) {
  return *(const f32x16_in_memory*)from;
}
TW_INLINE void tw_store_f32x16(tw_f32* to, f32x16 x) {
  *(f32x16_in_memory*)to = x;
}
#define TW_KERNEL

/* Arrays:
 *   in0   f32[256, 768]  INPUT
 *   in1   f32[768]  INPUT
 *   out0  f32[256, 768]  OUTPUT
 */
TW_KERNEL
int sum_1afd1cffaf53(void* const* arrays, const tw_index* scalars, char* scratch, tw_index begin, tw_index end) {
  const tw_f32* const in0 = arrays[0];
  tw_f32* const panel0 = (tw_f32*)(scratch + 128);
  const tw_f32* const in1 = arrays[1];
  tw_f32* const out0 = arrays[2];
  for (tw_index task = begin; task < end; ++task) {
    const tw_index tile0 = task;
    // sum, divide, sqrt, add
    const f32x1 v0 = tw_fill_f32x1(1.0f);
    const f32x32 v1 = tw_fill_f32x32(0.0f);
    f32x32 v2 = v1;
    const f32x32 v3 = tw_fill_f32x32(0.0f);
    f32x32 v4 = v3;
    for (tw_index k1 = 0; k1 < 24; ++k1) {
      const f32x32 v5 = tw_load_f32x32(in0 + (1536 * tile0 + 32 * k1));
      const f32x32 v6 = tw_fma_f32x32(v5, v5, v2);
      v2 = v6;
      const f32x32 v7 = tw_load_f32x32(in0 + (1536 * tile0 + 32 * k1 + 768));
      const f32x32 v8 = tw_fma_f32x32(v7, v7, v4);
      v4 = v8;
    }
    const f32x1 v9 = tw_reduce_add_f32x32(v2);
    const f32x1 v10 = tw_fill_f32x1(768.0f);
    const f32x1 v11 = v9 / v10;
    const f32x1 v12 = tw_fill_f32x1(1e-06f);
    const f32x1 v13 = v11 + v12;
    const f32x1 v14 = tw_sqrt_f32x1(v13);
    const f32x1 v15 = v0 / v14;
    const f32x1 v16 = tw_reduce_add_f32x32(v4);
    const f32x1 v17 = v16 / v10;
    const f32x1 v18 = v17 + v12;
    const f32x1 v19 = tw_sqrt_f32x1(v18);
    const f32x1 v20 = v0 / v19;
    tw_store_f32x1(panel0, v15);
    tw_store_f32x1(panel0 + (1), v20);
    // multiply
    for (tw_index i2 = 0; i2 < 2; ++i2) {
      const f32x1 v22 = tw_load_f32x1(panel0 + (i2));
      const f32x16 v23 = tw_splat_f32x16(v22);
      for (tw_index i3 = 0; i3 < 48; ++i3) {
        const f32x16 v21 = tw_load_f32x16(in0 + (1536 * tile0 + 768 * i2 + 16 * i3));
        const f32x16 v24 = v21 * v23;
        const f32x16 v25 = tw_load_f32x16(in1 + (16 * i3));
        const f32x16 v26 = v24 * v25;
        tw_store_f32x16(out0 + (1536 * tile0 + 768 * i2 + 16 * i3), v26);
      }
    }
  }
  return 0;
}
