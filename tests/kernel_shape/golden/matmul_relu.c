#pragma GCC diagnostic ignored "-Wpsabi"
typedef __INT64_TYPE__ tw_index;
typedef __UINT64_TYPE__ tw_lanes;
typedef float tw_f32 __attribute__((may_alias, aligned(1)));
typedef float f32x8 __attribute__((vector_size(32)));
#define tw_fill_f32x8(value) ((float)(value) - (f32x8){0})
typedef float f32x1 __attribute__((vector_size(4)));
#define TW_INLINE static inline __attribute__((always_inline, unused))
TW_INLINE f32x1 tw_load_f32x1(const tw_f32* from) {
  return (f32x1){*from};
}
TW_INLINE f32x8 tw_splat_f32x8(f32x1 x) {
  return tw_fill_f32x8(x[0]);
}
typedef float f32x8_in_memory __attribute__((vector_size(32), may_alias, aligned(1)));
TW_INLINE f32x8 tw_load_f32x8(const tw_f32* from) {
  return *(const f32x8_in_memory*)from;
}
TW_INLINE f32x8 tw_fma_f32x8(f32x8 a, f32x8 b, f32x8 c) {
#if __clang_major__ >= 18
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddps256(a, b, c);
#endif
}
TW_INLINE void tw_hold_loads_f32x1(void) {
  __asm__ volatile("");
}
typedef int i32x8 __attribute__((vector_size(32)));
TW_INLINE f32x8 tw_blend_f32x8(i32x8 mask, f32x8 a, f32x8 b) {
  return (f32x8)((mask & (i32x8)a) | (~mask & (i32x8)b));
}
TW_INLINE f32x8 tw_larger_f32x8(f32x8 a, f32x8 b) {
  return __builtin_ia32_maxps256(a, b);
}
TW_INLINE f32x8 tw_maximum_f32x8(f32x8 a, f32x8 b) {
  return tw_blend_f32x8(b == b, tw_larger_f32x8(b, a), b);
}
TW_INLINE void tw_store_f32x8(tw_f32* to, f32x8 x) {
  *(f32x8_in_memory*)to = x;
}
#define TW_KERNEL

/* Arrays:
 *   in0   f32[240, 128]  INPUT
 *   in1   f32[128, 64]  INPUT
 *   out0  f32[240, 64]  OUTPUT
 */
TW_KERNEL
int sum_5d3ad7b245b6(void* const* arrays, const tw_index* scalars, char* scratch, tw_index begin, tw_index end) {
  const tw_f32* const in0 = arrays[0];
  const tw_f32* const in1 = arrays[1];
  tw_f32* const out0 = arrays[2];
  for (tw_index task = begin; task < end; ++task) {
    const tw_index x0 = (tw_lanes)(task) % 40;
    const tw_index tile1 = x0;
    const tw_index x2 = (tw_lanes)(task) / 40;
    const tw_index tile3 = x2;
    // sum, maximum
    const f32x8 v50 = tw_fill_f32x8(0.0f);
    for (tw_index i4 = 0; i4 < 2; ++i4) {
      const f32x8 v0 = tw_fill_f32x8(0.0f);
      f32x8 v1 = v0;
      const f32x8 v2 = tw_fill_f32x8(0.0f);
      f32x8 v3 = v2;
      const f32x8 v4 = tw_fill_f32x8(0.0f);
      f32x8 v5 = v4;
      const f32x8 v6 = tw_fill_f32x8(0.0f);
      f32x8 v7 = v6;
      const f32x8 v8 = tw_fill_f32x8(0.0f);
      f32x8 v9 = v8;
      const f32x8 v10 = tw_fill_f32x8(0.0f);
      f32x8 v11 = v10;
      const f32x8 v12 = tw_fill_f32x8(0.0f);
      f32x8 v13 = v12;
      const f32x8 v14 = tw_fill_f32x8(0.0f);
      f32x8 v15 = v14;
      const f32x8 v16 = tw_fill_f32x8(0.0f);
      f32x8 v17 = v16;
      const f32x8 v18 = tw_fill_f32x8(0.0f);
      f32x8 v19 = v18;
      const f32x8 v20 = tw_fill_f32x8(0.0f);
      f32x8 v21 = v20;
      const f32x8 v22 = tw_fill_f32x8(0.0f);
      f32x8 v23 = v22;
      _Pragma("GCC unroll 2") for (tw_index k5 = 0; k5 < 128; ++k5) {
        const f32x1 v24 = tw_load_f32x1(in0 + (k5 + 768 * tile1));
        const f32x8 v25 = tw_splat_f32x8(v24);
        const f32x8 v26 = tw_load_f32x8(in1 + (64 * k5 + 32 * tile3 + 16 * i4));
        const f32x8 v27 = tw_fma_f32x8(v25, v26, v1);
        v1 = v27;
        const f32x8 v28 = tw_load_f32x8(in1 + (64 * k5 + 32 * tile3 + 16 * i4 + 8));
        const f32x8 v29 = tw_fma_f32x8(v25, v28, v3);
        v3 = v29;
        const f32x1 v30 = tw_load_f32x1(in0 + (k5 + 768 * tile1 + 128));
        const f32x8 v31 = tw_splat_f32x8(v30);
        const f32x8 v32 = tw_fma_f32x8(v31, v26, v5);
        v5 = v32;
        const f32x8 v33 = tw_fma_f32x8(v31, v28, v7);
        v7 = v33;
        const f32x1 v34 = tw_load_f32x1(in0 + (k5 + 768 * tile1 + 256));
        const f32x8 v35 = tw_splat_f32x8(v34);
        const f32x8 v36 = tw_fma_f32x8(v35, v26, v9);
        v9 = v36;
        const f32x8 v37 = tw_fma_f32x8(v35, v28, v11);
        v11 = v37;
        const f32x1 v38 = tw_load_f32x1(in0 + (k5 + 768 * tile1 + 384));
        const f32x8 v39 = tw_splat_f32x8(v38);
        const f32x8 v40 = tw_fma_f32x8(v39, v26, v13);
        v13 = v40;
        const f32x8 v41 = tw_fma_f32x8(v39, v28, v15);
        v15 = v41;
        const f32x1 v42 = tw_load_f32x1(in0 + (k5 + 768 * tile1 + 512));
        const f32x8 v43 = tw_splat_f32x8(v42);
        const f32x8 v44 = tw_fma_f32x8(v43, v26, v17);
        v17 = v44;
        const f32x8 v45 = tw_fma_f32x8(v43, v28, v19);
        v19 = v45;
        const f32x1 v46 = tw_load_f32x1(in0 + (k5 + 768 * tile1 + 640));
        const f32x8 v47 = tw_splat_f32x8(v46);
        const f32x8 v48 = tw_fma_f32x8(v47, v26, v21);
        v21 = v48;
        const f32x8 v49 = tw_fma_f32x8(v47, v28, v23);
        v23 = v49;
        tw_hold_loads_f32x1();
      }
      const f32x8 v51 = tw_maximum_f32x8(v1, v50);
      const f32x8 v52 = tw_maximum_f32x8(v3, v50);
      const f32x8 v53 = tw_maximum_f32x8(v5, v50);
      const f32x8 v54 = tw_maximum_f32x8(v7, v50);
      const f32x8 v55 = tw_maximum_f32x8(v9, v50);
      const f32x8 v56 = tw_maximum_f32x8(v11, v50);
      const f32x8 v57 = tw_maximum_f32x8(v13, v50);
      const f32x8 v58 = tw_maximum_f32x8(v15, v50);
      const f32x8 v59 = tw_maximum_f32x8(v17, v50);
      const f32x8 v60 = tw_maximum_f32x8(v19, v50);
      const f32x8 v61 = tw_maximum_f32x8(v21, v50);
      const f32x8 v62 = tw_maximum_f32x8(v23, v50);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4), v51);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 8), v52);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 64), v53);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 72), v54);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 128), v55);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 136), v56);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 192), v57);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 200), v58);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 256), v59);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 264), v60);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 320), v61);
      tw_store_f32x8(out0 + (384 * tile1 + 32 * tile3 + 16 * i4 + 328), v62);
    }
  }
  return 0;
}
