#pragma GCC diagnostic ignored "-Wpsabi"
typedef __INT64_TYPE__ tw_index;
typedef __UINT64_TYPE__ tw_lanes;
typedef float tw_f32 __attribute__((may_alias, aligned(1)));
typedef float f32x1 __attribute__((vector_size(4)));
#define tw_fill_f32x1(value) ((float)(value) - (f32x1){0})
typedef float f32x8 __attribute__((vector_size(32)));
#define tw_fill_f32x8(value) ((float)(value) - (f32x8){0})
#define TW_INLINE static inline __attribute__((always_inline, unused))
typedef float f32x8_in_memory __attribute__((vector_size(32), may_alias, aligned(1)));
TW_INLINE f32x8 tw_load_f32x8(const tw_f32* from) {
  return *(const f32x8_in_memory*)from;
}
TW_INLINE f32x8 tw_fma_f32x8(f32x8 a, f32x8 b, f32x8 c) {
#ifdef __clang__
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddps256(a, b, c);
#endif
}
TW_INLINE f32x1 tw_reduce_add_f32x8(f32x8 x) {
  const f32x8 other0 = __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3);
  x = x + other0;
  const f32x8 other1 = __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5);
  x = x + other1;
  const f32x8 other2 = __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6);
  x = x + other2;
  return (f32x1){x[0]};
}
typedef float f32x4 __attribute__((vector_size(16)));
TW_INLINE f32x1 tw_unpad_f32x1(f32x4 x) {
  return (f32x1){x[0]};
}
TW_INLINE f32x4 tw_sqrt_f32x4(f32x4 x) {
#ifdef __clang__
  return __builtin_elementwise_sqrt(x);
#else
  return __builtin_ia32_sqrtps(x);
#endif
}
TW_INLINE f32x4 tw_pad_f32x1(f32x1 x) {
  return (f32x4){x[0]};
}
TW_INLINE f32x1 tw_sqrt_f32x1(f32x1 x) {
#ifdef __clang__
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
TW_INLINE f32x8 tw_splat_f32x8(f32x1 x) {
  return tw_fill_f32x8(x[0]);
}
TW_INLINE void tw_store_f32x8(tw_f32* to, f32x8 x) {
  *(f32x8_in_memory*)to = x;
}
#define TW_KERNEL

/* Arrays:
 *   in0   f32[256, 768]  INPUT
 *   in1   f32[768]  INPUT
 *   out0  f32[256, 768]  OUTPUT
 */
TW_KERNEL
int sum_309dd171f494(void* const* arrays, const tw_index* scalars, char* scratch, tw_index begin, tw_index end) {
  const tw_f32* const in0 = arrays[0];
  tw_f32* const panel0 = (tw_f32*)(scratch + 128);
  const tw_f32* const in1 = arrays[1];
  tw_f32* const out0 = arrays[2];
  for (tw_index task = begin; task < end; ++task) {
    const tw_index tile0 = task;
    // sum, divide, sqrt, add
    const f32x1 v0 = tw_fill_f32x1(1.0f);
    const f32x8 v1 = tw_fill_f32x8(0.0f);
    f32x8 v2 = v1;
    const f32x8 v3 = tw_fill_f32x8(0.0f);
    f32x8 v4 = v3;
    const f32x8 v5 = tw_fill_f32x8(0.0f);
    f32x8 v6 = v5;
    const f32x8 v7 = tw_fill_f32x8(0.0f);
    f32x8 v8 = v7;
    const f32x8 v9 = tw_fill_f32x8(0.0f);
    f32x8 v10 = v9;
    const f32x8 v11 = tw_fill_f32x8(0.0f);
    f32x8 v12 = v11;
    const f32x8 v13 = tw_fill_f32x8(0.0f);
    f32x8 v14 = v13;
    const f32x8 v15 = tw_fill_f32x8(0.0f);
    f32x8 v16 = v15;
    for (tw_index k1 = 0; k1 < 48; ++k1) {
      const f32x8 v17 = tw_load_f32x8(in0 + (3072 * tile0 + 16 * k1));
      const f32x8 v18 = tw_fma_f32x8(v17, v17, v2);
      v2 = v18;
      const f32x8 v19 = tw_load_f32x8(in0 + (3072 * tile0 + 16 * k1 + 8));
      const f32x8 v20 = tw_fma_f32x8(v19, v19, v4);
      v4 = v20;
      const f32x8 v21 = tw_load_f32x8(in0 + (3072 * tile0 + 16 * k1 + 768));
      const f32x8 v22 = tw_fma_f32x8(v21, v21, v6);
      v6 = v22;
      const f32x8 v23 = tw_load_f32x8(in0 + (3072 * tile0 + 16 * k1 + 776));
      const f32x8 v24 = tw_fma_f32x8(v23, v23, v8);
      v8 = v24;
      const f32x8 v25 = tw_load_f32x8(in0 + (3072 * tile0 + 16 * k1 + 1536));
      const f32x8 v26 = tw_fma_f32x8(v25, v25, v10);
      v10 = v26;
      const f32x8 v27 = tw_load_f32x8(in0 + (3072 * tile0 + 16 * k1 + 1544));
      const f32x8 v28 = tw_fma_f32x8(v27, v27, v12);
      v12 = v28;
      const f32x8 v29 = tw_load_f32x8(in0 + (3072 * tile0 + 16 * k1 + 2304));
      const f32x8 v30 = tw_fma_f32x8(v29, v29, v14);
      v14 = v30;
      const f32x8 v31 = tw_load_f32x8(in0 + (3072 * tile0 + 16 * k1 + 2312));
      const f32x8 v32 = tw_fma_f32x8(v31, v31, v16);
      v16 = v32;
    }
    const f32x8 v33 = v2 + v4;
    const f32x1 v34 = tw_reduce_add_f32x8(v33);
    const f32x1 v35 = tw_fill_f32x1(768.0f);
    const f32x1 v36 = v34 / v35;
    const f32x1 v37 = tw_fill_f32x1(1e-06f);
    const f32x1 v38 = v36 + v37;
    const f32x1 v39 = tw_sqrt_f32x1(v38);
    const f32x1 v40 = v0 / v39;
    const f32x8 v41 = v6 + v8;
    const f32x1 v42 = tw_reduce_add_f32x8(v41);
    const f32x1 v43 = v42 / v35;
    const f32x1 v44 = v43 + v37;
    const f32x1 v45 = tw_sqrt_f32x1(v44);
    const f32x1 v46 = v0 / v45;
    const f32x8 v47 = v10 + v12;
    const f32x1 v48 = tw_reduce_add_f32x8(v47);
    const f32x1 v49 = v48 / v35;
    const f32x1 v50 = v49 + v37;
    const f32x1 v51 = tw_sqrt_f32x1(v50);
    const f32x1 v52 = v0 / v51;
    const f32x8 v53 = v14 + v16;
    const f32x1 v54 = tw_reduce_add_f32x8(v53);
    const f32x1 v55 = v54 / v35;
    const f32x1 v56 = v55 + v37;
    const f32x1 v57 = tw_sqrt_f32x1(v56);
    const f32x1 v58 = v0 / v57;
    tw_store_f32x1(panel0, v40);
    tw_store_f32x1(panel0 + (1), v46);
    tw_store_f32x1(panel0 + (2), v52);
    tw_store_f32x1(panel0 + (3), v58);
    // multiply
    for (tw_index i2 = 0; i2 < 4; ++i2) {
      const f32x1 v60 = tw_load_f32x1(panel0 + (i2));
      const f32x8 v61 = tw_splat_f32x8(v60);
      for (tw_index i3 = 0; i3 < 96; ++i3) {
        const f32x8 v59 = tw_load_f32x8(in0 + (3072 * tile0 + 768 * i2 + 8 * i3));
        const f32x8 v62 = v59 * v61;
        const f32x8 v63 = tw_load_f32x8(in1 + (8 * i3));
        const f32x8 v64 = v62 * v63;
        tw_store_f32x8(out0 + (3072 * tile0 + 768 * i2 + 8 * i3), v64);
      }
    }
  }
  return 0;
}
