R"template(
// Loads and stores. A bool goes through the helper for bytes.

@text from_bytes(loaded) = $convert($loaded != 0)
@text as_bytes(x) = $convert<u8>($x) & 1

@inline $V load(const $T* from)
@if bool
  return $from_bytes($load<u8>(from));
@elif lanes == 1
  return ($V){*from};
@else
  return *(const $in_memory*)from;
@end

@inline void store($T* to, $V x)
@if bool
  $store<u8>(to, $as_bytes(x));
@elif lanes == 1
  *to = x[0];
@elif avx512 && bytes == 4
  // LLVM 22 folds a narrowing cast into this store even if the upper two bytes were cleared in between.
  *($in_memory*)to = $unpad($disguised<xmm>($pad(x)));
@else
  *($in_memory*)to = x;
@end

// Between the trips of an unrolled loop. Loads that moved up from the next one would spill the totals.
@inline void hold_loads(void)
  __asm__ volatile("");

// The address may lie outside the array, so it is no pointer arithmetic.
@inline void prefetch(const $T* from, tw_index distance)
  __builtin_prefetch((const void*)((tw_lanes)from + (tw_lanes)distance * $size), 0, 2);

@text for_each_active
  for (int lane; active != 0 && (lane = __builtin_ctzll(active), 1); active &= active - 1)

// The middle of the name of an AVX-512 masked move.
@text moved
@if f32 || f64
  u$packed
@elif size == 1
  dquqi
@elif size == 2
  dquhi
@elif size == 4
  dqusi
@else
  dqudi
@end

@text moved_vector
@if f32 || f64
  $V
@else
  $builtin_vector
@end

@text avx2_moved
@if f32 || f64
  $packed$avx_width
@else
  $size_letter$avx_width
@end

@text has_masked_moves = avx512 || avx2 && size >= 4

@inline $V load_masked(const $T* from, tw_lanes active)
@if bool
  return $from_bytes($load_masked<u8>(from, active));
@elif lanes == 1
  return active & 1 ? $load(from) : $fill(0);
@elif !has_masked_moves
  return $all_active(active) ? $load(from) : $load_lanes(from, 1, active & $every_lane);
@elif bytes < 16
  return $unpad($self<xmm>(from, active & $every_lane));
@elif bytes > register_bytes
  return $join($self<half>(from, active), $self<half>(from + ${lanes / 2}, active >> ${lanes / 2}));
@elif avx512
  return ($V)__builtin_ia32_load$moved$(width)_mask((const void*)from, ($moved_vector){0}, active);
@else
  return ($V)__builtin_ia32_maskload$avx2_moved((const void*)from, ($builtin_vector<signed>)$from_lanes<signed>(active));
@end

@inline void store_masked($T* to, $V x, tw_lanes active)
@if bool
  $store_masked<u8>(to, $as_bytes(x), active);
@elif lanes == 1
  if (active & 1) $store(to, x);
@elif !avx512
  // AMD's masked store takes over ten cycles, so it is the last resort.
  active &= $every_lane;
  if (active == $every_lane) $store(to, x);
  else if (__builtin_constant_p(active) && (active & (active + 1)) == 0) __builtin_memcpy(to, &x, __builtin_popcountll(active) * $size);
  else $store_some(to, x, active);
@else
  $store_some(to, x, active);
@end

@inline void store_some($T* to, $V x, tw_lanes active)
@if !has_masked_moves
  $store_lanes(to, 1, x, active);
@elif bytes < 16
  $self<xmm>(to, $pad(x), active & $every_lane);
@elif bytes > register_bytes
  $store_masked<half>(to, $low(x), active);
  $store_masked<half>(to + ${lanes / 2}, $high(x), active >> ${lanes / 2});
@elif avx512
  // If it can fold a narrowing cast into a store of one constant lane, LLVM 22 writes the lane at its old width.
  __builtin_ia32_store$moved$(width)_mask((void*)to, ($moved_vector)$disguised(x), active);
@else
  __builtin_ia32_maskstore$avx2_moved((void*)to, ($builtin_vector<signed>)$from_lanes<signed>(active), ($moved_vector)x);
@end

@function $V load_lanes(const $T* from, tw_index step, tw_lanes active)
  union { $V vector; $scalar lanes[$lanes]; } loaded = {{0}};
  $for_each_active loaded.lanes[lane] = from[lane * step];
  return loaded.vector;

@function void store_lanes($T* to, tw_index step, $V x, tw_lanes active)
  $for_each_active to[lane * step] = x[lane];

@inline $V load_strided(const $T* from, tw_index step, tw_lanes active)
@if bool
  return $from_bytes($load_strided<u8>(from, step, active));
@elif lanes == 1
  return $load_masked(from, active);
@else
  if (!($all_active(active))) return $load_lanes(from, step, active & $every_lane);
  return ($V){$each(from[$lane * step])};
@end

@inline void store_strided($T* to, tw_index step, $V x, tw_lanes active)
@if bool
  $store_strided<u8>(to, step, $as_bytes(x), active);
@elif lanes == 1
  $store_masked(to, x, active);
@else
  if (!($all_active(active))) {
    $store_lanes(to, step, x, active & $every_lane);
    return;
  }
@for lane < lanes
  to[$lane * step] = x[$lane];
@end
@end

@function $V gather_lanes(const $T* from, const tw_index* offsets, tw_lanes active)
  union { $V vector; $scalar lanes[$lanes]; } loaded = {{0}};
  $for_each_active loaded.lanes[lane] = from[offsets[lane]];
  return loaded.vector;

@text gather
@if lanes == 1
  return active & 1 ? $load(from + offsets[0]) : $fill(0);
@else
  if (!($all_active(active))) return $gather_lanes(from, (const tw_index[]){$each(offsets[$lane])}, active & $every_lane);
  return ($V){$each(from[offsets[$lane]])};
@end

@inline $V gather32(const $T* from, $V<i32> offsets, tw_lanes active)
@if bool
  return $from_bytes($self<u8>(from, offsets, active));
@elif has_fast_gather && avx512 && size >= 4 && lanes >= 8
@if bytes > 64
  return $join($self<half>(from, $low<i32>(offsets), active), $self<half>(from, $high<i32>(offsets), active >> ${lanes / 2}));
@elif size == 8
  return ($V)__builtin_ia32_gathersiv8df(($V<f64>){0}, from, offsets, active, 8);
@elif lanes == 16
  return ($V)__builtin_ia32_gathersiv16sf(($V<f32>){0}, from, offsets, active, 4);
@else
  return ($V)__builtin_ia32_gather3siv8sf(($V<f32>){0}, from, offsets, active, 4);
@end
@else
  $gather
@end

@inline $V gather64(const $T* from, $V<i64> offsets, tw_lanes active)
@if bool
  return $from_bytes($self<u8>(from, offsets, active));
@else
  $gather
@end

// A macro, since the codes may have any type.
@declare gather_by_codes
#define $self(from, codes) (($V){$each((from)[(codes)[$lane]])})

// Of two lanes with one offset, the later wins.
@inline void scatter64($T* to, $V<i64> offsets, $V x, tw_lanes active)
@if bool
  $self<u8>(to, offsets, $as_bytes(x), active);
@elif lanes == 1
  if (active & 1) to[offsets[0]] = x[0];
@else
  active &= $every_lane;
  $for_each_active to[offsets[lane]] = x[lane];
@end
)template"
