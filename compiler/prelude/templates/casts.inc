R"template(
// Conversions between dtypes.

@text bitcast(x) = ($R)$x

@text cast(x)
@if to_same
  $x
@elif size == 8 && integer && (to_f32 || to_f64) && lanes > 1 && !avx512
  $cast_by_rule<to result>($x)
@elif (integer || f32 || f64) && (to_f32 || to_f64) || integer && to_integer
  $convert<result>($x)
@else
  $cast_by_rule<to result>($x)
@end

@declare cast_by_rule as tw_cast_$(dtype)x$(lanes)_to_$result_dtype
$TW_INLINE $R $self($V x) {
@if bool
  return ($R)($convert<result signed>(x) & ($I<result>)$one<result>);
@elif to_bool && float16
  return $convert<bool>((x & 0x7fff) != 0);
@elif to_bool
  return $convert<bool>(x != 0);
@elif float16
  const $V<f32> widened = $widen_float16(x);
  return $cast<f32>(widened);
@elif to_integer && to_size == 8 && lanes > 1 && !avx512
  // Only AVX-512 converts to and from 64-bit integers in vectors, so common values take a way round.
  const $I is_common = $common_for_cast;
  if ($rarely_any(~is_common)) return $rare_cast<to result>(x);
@if f32
  return $convert<result>($convert<i32>(x));
@else
  return ($R)$small_to_integer($trunc(x));
@end
@elif to_integer
  $saturating_cast
@elif to_f32 || to_f64
  if ($rarely_any(($U)$abs(x) >> 51 != 0)) return $rare_cast<to result>(x);
  return $convert<result>($small_from_integer<f64>(($I)x));
@elif f32
  return $narrow_to_float16<result>(x);
@elif f64
  // Rounding to odd at 13 bits leaves an exact float, which rounds to 16 bits as `x` would.
  return $narrow_to_float16<result>($convert<f32>(($V)$round_to_odd(($U)x, 40)));
@elif size <= 2 || to_f16
  return $narrow_to_float16<result>($convert<f32>(x));
@elif size == 4
  return $cast<f64>($convert<f64>(x));
@else
  const $V exact = $blend(($U)$abs(x) >> 53 == 0, x, ($V)$round_to_odd(($U)x, 11));
  return $cast<f64>($convert<f64>(exact));
@end
}

@text common_for_cast
@if to_signed
  $abs(x) < $by_precision(0x1p31, 0x1p51)
@else
  (x > -1) & (x < $by_precision(0x1p31, 0x1p51))
@end

@declare rare_cast as tw_rare_cast_$(dtype)x$(lanes)_to_$result_dtype
$TW_FUNCTION $R $self($V x) {
@if float
  $saturating_cast
@else
  return $convert<result>(x);
@end
}

@text dtype_name = $dtype
@text result_dtype = $dtype_name<result>

@text one
@if f16
  $fill(0x3c00)
@elif bf16
  $fill(0x3f80)
@else
  $fill(1)
@end

// Clears the low bits, and sets the next one if any of them was set.
@text round_to_odd(x, count) = (($x | (($x & ${exp2(count) - 1}) + ${exp2(count) - 1})) & ~${exp2(count) - 1}ul)

// C leaves a conversion undefined unless the value fits.
@text value_bits = ${8 * to_size - to_signed}

@text saturating_cast
  const $V end = $fill(0x1p$value_bits), lowest = end * ${-to_signed}, number = $only_where(x == x, x);
@if value_bits <= fraction_bits && value_bits < 32
  return $convert<result>($convert<i32>($clamp(number, lowest, end - 1)));
@else
  const $I too_large = x >= end;
  const $R fitting = $convert<result>($only_where(~too_large, $larger(number, lowest)));
  return fitting | ($R)($convert<result unsigned>(too_large) >> $to_signed);
@end

@inline $V<f32> widen_float16($V x)
@if bf16
  return ($V<f32>)($convert<u32>(x) << 16);
@elif neon && lanes == 4
  $V<f32> widened;
  __asm__("fcvtl %0.4s, %1.4h" : "=w"(widened) : "w"(x));
  return widened;
@elif neon && lanes > 4
  return $resized_halves(x);
@elif avx2
#if __clang_major__ >= 18
  typedef _Float16 halves __attribute__((vector_size($bytes)));
  return $convert<f32>((halves)x);
#else
@if 2 * bytes > register_bytes
  return $resized_halves(x);
@elif lanes <= 4
  const $V<f32 xmm> padded = __builtin_ia32_vcvtph2ps(($I<xmm>)$pad(x));
  return ($V<f32>){$each(padded[$lane])};
@elif lanes == 8
  return __builtin_ia32_vcvtph2ps256(($I)x);
@else
  return __builtin_ia32_vcvtph2ps512_mask(($I)x, $fill<f32>(0), -1, 4);
@end
#endif
@else
  const $V<u32> bits = $convert<u32>(x);
  const $V<i32> magnitude = ($V<i32>)(bits & 0x7fff);
  const $V<i32> normal = ((magnitude << 13) + (112 << 23)) | ((magnitude >= 0x7c00) & 0x7f800000);
  const $V<f32> subnormal = $convert<f32>(magnitude) * 0x1p-24f;
  return $flip_sign<f32>($blend<f32>(magnitude < 0x400, subnormal, ($V<f32>)normal), ($V<f32>)(bits << 16));
@end

@text resized_halves(x) = $join($self<half>($low($x)), $self<half>($high($x)))

@inline $V narrow_to_float16($V<f32> x)
@if bf16
  const $V<u32> bits = ($V<u32>)x, rounded = bits + 0x7fff + (bits >> 16 & 1);
  return $convert($blend<u32>(x == x, rounded, bits | 0x400000) >> 16);
@elif neon && lanes == 4
  $V narrowed;
  __asm__("fcvtn %0.4h, %1.4s" : "=w"(narrowed) : "w"(x));
  return narrowed;
@elif neon && lanes > 4
  return $resized_halves(x);
@elif !avx2
  const $V<f32> magnitude = $smaller<f32>($abs<f32>(x), $fill<f32>(65536));
  const $V<u32> bits = ($V<u32>)magnitude;
  const $V<u32> normal = (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
  // The last bit of 0.5 is worth the smallest f16.
  const $V<u32> subnormal = ($V<u32>)(magnitude + 0.5f) - 0x3f000000;
  const $V<u32> number = $blend<u32>(magnitude < 0x1p-14f, subnormal, normal);
  return $convert(number | (($V<u32>)(x != x) & 0x200) | (($V<u32>)x >> 16 & 0x8000));
@elif 2 * bytes > register_bytes
  return $resized_halves(x);
@elif lanes <= 4
  return $unpad(($V<xmm>)__builtin_ia32_vcvtps2ph($pad<f32>(x), 0));
@elif lanes == 8
  return ($V)__builtin_ia32_vcvtps2ph256(x, 0);
@else
  return ($V)__builtin_ia32_vcvtps2ph512_mask(x, 0, $fill<signed>(0), -1);
@end
)template"
