R"template(
// Making vectors, taking them apart, and masks.

@inline $V splat($V<one> x)
  return $fill(x[0]);

@inline $V from_bits(tw_index bits)
@if bool
  return $fill((bits & 255) != 0 ? -1 : 0);
@else
  return ($V)$fill<unsigned>(bits);
@end

@inline $V iota(void)
  return ($V){$each($lane)};

@inline tw_index to_index($V x)
  return (tw_index)x[0];

@text low(x) = __builtin_shufflevector($x, $x, $each<half>($lane))
@text high(x) = __builtin_shufflevector($x, $x, $each<half>(${lane + lanes / 2}))
@text join(first, second) = __builtin_shufflevector($first, $second, $each($lane))

// For wide values in pieces. A bool's lanes change their size with their count.
@inline $V<half> low_half($V x)
  return $convert<half>($low(x));

@inline $V<half> high_half($V x)
  return $convert<half>($high(x));

@inline $V joined_halves($V<half> a, $V<half> b)
  typedef $scalar half __attribute__((vector_size(${bytes / 2})));
  const half first = __builtin_convertvector(a, half), second = __builtin_convertvector(b, half);
  return $join(first, second);

@inline tw_lanes tw_some_lanes(tw_lanes active, tw_index first, tw_index count)
  return active >> first & $tw_lanes_below(count);

@inline tw_lanes tw_more_lanes(tw_lanes earlier, tw_lanes later, tw_index first)
  return earlier | later << first;

@inline $V<xmm> pad($V x)
  return ($V<xmm>){$each(x[$lane])};

@inline $V unpad($V<xmm> x)
  return ($V){$each(x[$lane])};

// The same value, but LLVM can't see how it was made. This stands against its wrong folds for AVX-512.
@inline $V disguised($V x)
@if !avx512 || bytes < 16
  return x;
@elif bytes > register_bytes
  return $resized(x);
@else
#ifdef __clang__
  if (!__builtin_constant_p(x[0])) __asm__("" : "+v"(x));
#endif
  return x;
@end

// `mask` is what comparing two values of this type gives.
// LLVM before 23 gives a masked vpternlog the wrong table if the value that it keeps is one of its own operands
// (llvm-project issue 157929), so one side must be disguised if the other may mix its bits with a third value.
@inline $V blend($I mask, $V a, $V b)
  return ($V)((mask & ($I)a) | (~mask & ($I)b));

@inline $V select($B condition, $V a, $V b)
@if lanes == 1
  return ($V){condition[0] ? a[0] : b[0]};
@else
  return $blend($convert<signed>(condition), a, $disguised(b));
@end

@text every_lane
@if lanes == 64
  ~(tw_lanes)0
@elif lanes == 32
  0xffffffffu
@else
  ${exp2(lanes) - 1}u
@end

@text all_active(active) = ($active & $every_lane) == $every_lane

@text size_letter
@if size == 1
  b
@elif size == 2
  w
@elif size == 4
  d
@else
  q
@end

// Also takes the signed integers that a comparison gives.
@inline tw_lanes to_lanes($V mask)
@if bool && lanes > 1
  return $to_lanes<signed>(($I)mask);
@elif lanes == 1
  return mask[0] & 1;
@elif !x86
  tw_lanes active = 0;
  for (int lane = 0; lane < $lanes; ++lane) active |= (tw_lanes)(mask[lane] & 1) << lane;
  return active;
@elif bytes < 16
  return $self<xmm>($pad(mask));
@elif bytes > register_bytes
  return $self<half>($low(mask)) | $self<half>($high(mask)) << ${lanes / 2};
@elif avx512
  return __builtin_ia32_cvt$(size_letter)2mask$width(($builtin_vector)mask);
@elif size == 1
  return (unsigned)__builtin_ia32_pmovmskb$width(($builtin_vector)mask);
@elif size == 2
  return $self<i8>($convert<i8>(mask));
@elif size == 4
  return (unsigned)__builtin_ia32_movmskps$avx_width(($V<f32>)mask);
@else
  return (unsigned)__builtin_ia32_movmskpd$avx_width(($V<f64>)mask);
@end

@inline int any_set($V mask)
@if bytes > register_bytes
  return $self<half>($low(mask) | $high(mask));
@elif neon && bytes == 16
  return ((($V<u64 xmm>)mask)[0] | (($V<u64 xmm>)mask)[1]) != 0;
@else
  return $to_lanes(mask) != 0;
@end

@text any(mask) = $any_set<signed>($mask)
@text rarely_any(mask) = __builtin_expect($any($mask), 0)

// Also gives signed integers.
@inline $V from_lanes(tw_lanes active)
@if bool && lanes > 1
  return ($V)$from_lanes<signed>(active);
@elif avx512 && native
  return ($V)__builtin_ia32_cvtmask2$size_letter$width(active);
@elif lanes <= bits
  return ($fill<unsigned>(active) & ($U){$each(1ul << $lane)}) != 0;
@else
  const $V<half> first = $self<half>(active), second = $self<half>(active >> ${lanes / 2});
  return $join(first, second);
@end

// Each step combines lane i with lane i + distance, so the order of a sum is the same on every target.
@text exchanged(x, distance) = __builtin_shufflevector($x, $x, $each(${lane ^ distance}))

@text combined(combine, a, b)
@if combine == 0
  $add($a, $b)
@elif combine == 1
  $multiply($a, $b)
@elif combine == 2
  $maximum($a, $b)
@else
  $minimum($a, $b)
@end

@text reduction(operation)
@for step < log2(lanes)
  const $V other$step = $exchanged(x, ${lanes / exp2(step + 1)});
  x = $combined(operation, x, other$step);
@end
  return ($V<one>){x[0]};

@inline $V<one> reduce_add($V x)
  $reduction(0)

@inline $V<one> reduce_multiply($V x)
  $reduction(1)

@inline $V<one> reduce_maximum($V x)
  $reduction(2)

@inline $V<one> reduce_minimum($V x)
  $reduction(3)

// Each step joins a lane to the one that lies twice as far back as at the step before.
@text running(operation)
@for step < log2(lanes)
  const $V earlier$step = __builtin_shufflevector(x, x, $each(${max(lane - exp2(step), 0)}));
  const $V joined$step = $combined(operation, earlier$step, x);
  x = __builtin_shufflevector(x, joined$step, $each(${lane < exp2(step) ? lane : lanes + lane}));
@end
  return x;

@inline $V running_add($V x)
  $running(0)

@inline $V running_multiply($V x)
  $running(1)

@inline $V running_maximum($V x)
  $running(2)

@inline $V running_minimum($V x)
  $running(3)

@inline $V last_lane($V x)
  return __builtin_shufflevector(x, x, $each(${lanes - 1}));
)template"
