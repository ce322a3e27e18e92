R"template(
// The float primitives that vector C lacks, and the tools that the math functions share.

@text fraction_bits = ${f32 ? 23 : 52}
@text exponent_bias = ${f32 ? 127 : 1023}
@text infinity = $fill(__builtin_inf())
@text nan = $fill(__builtin_nan(""))

@text by_precision(single, double)
@if f32
  $fill($single)
@else
  $fill($double)
@end

// Adding this rounds a small value to an integer, which then lies in the sum's low bits.
@text rounder = $by_precision(0x1.8p23, 0x1.8p52)

// Between whole floats and integers of their size, for magnitudes below half of the rounder's leading bit.
@inline $I small_to_integer($V x)
  return ($I)(($U)(x + $rounder) - ($U)$rounder);

@inline $V small_from_integer($I x)
  return ($V)(($U)x + ($U)$rounder) - $rounder;

@text libm_suffix
@if f32
  f
@end

@text gcc_mode
@if f32
  sf
@else
  df
@end

@inline $V fma($V a, $V b, $V c)
@if !has_fma
  return a * b + c;
@else
#if __clang_major__ >= 18
  return __builtin_elementwise_fma(a, b, c);
@if neon && native
#elif !defined(__clang__)
  return __builtin_aarch64_fmav$(lanes)$gcc_mode(a, b, c);
@end
#else
@if bytes > register_bytes
  return $resized(a, b, c);
@elif neon || !native
  return ($V){$each(__builtin_fma$libm_suffix(a[$lane], b[$lane], c[$lane]))};
@elif bytes == 64
  return __builtin_ia32_vfmadd$(packed)512_mask(a, b, c, -1, 4);
@else
  return __builtin_ia32_vfmadd$packed$avx_width(a, b, c);
@end
#endif
@end

@inline $V sqrt($V x)
#if __clang_major__ >= 18
  return __builtin_elementwise_sqrt(x);
@if bytes == 64 && native
#elif defined(__clang__)
  return __builtin_ia32_sqrt$(packed)512(x, 4);
@end
#else
@if neon
  $by_neon(fsqrt)
@elif !native
  return $resized(x);
@elif bytes == 64
  return __builtin_ia32_sqrt$(packed)512_mask(x, x, -1, 4);
@else
  return __builtin_ia32_sqrt$packed$avx_width(x);
@end
#endif

// `x`, negated where `sign` is negative.
@inline $V flip_sign($V x, $V sign)
  return ($V)(($U)x ^ (($U)sign & $sign_bit));

@inline $V copy_sign($V x, $V sign)
  return ($V)((($U)x & ~$sign_bit) | (($U)sign & $sign_bit));

// `x` where the mask is set, and zero elsewhere.
@inline $V only_where($I mask, $V x)
  return ($V)(mask & ($I)x);

@text rounded_by_instruction(mode)
@if !native
  $resized(x)
@elif bytes == 64
  __builtin_ia32_rndscale$(packed)_mask(x, $mode, x, -1, 4)
@else
  __builtin_ia32_round$packed$avx_width(x, $mode)
@end

@inline $V round($V x)
@if avx2
  return $rounded_by_instruction(8);
@elif neon
  $by_neon(frintn)
@else
  const $V first_without_fraction = $fill(0x1p$fraction_bits), magnitude = $abs(x);
  const $V shift = $only_where(magnitude < first_without_fraction, first_without_fraction);
  return $flip_sign((magnitude + shift) - shift, x);
@end

@inline $V floor($V x)
@if avx2
  return $rounded_by_instruction(9);
@elif neon
  $by_neon(frintm)
@else
  const $V nearest = $round(x);
  return nearest - $only_where(nearest > x, $fill(1));
@end

@inline $V ceil($V x)
@if avx2
  return $rounded_by_instruction(10);
@elif neon
  $by_neon(frintp)
@else
  return -$floor(-x);
@end

@inline $V trunc($V x)
@if avx2
  return $rounded_by_instruction(11);
@elif neon
  $by_neon(frintz)
@else
  return $flip_sign($floor($abs(x)), x);
@end

// Keeps NaN.
@text clamp(x, lowest, highest) = $larger($lowest, $smaller($highest, $x))

// Clamps to [-limit, limit]. A quiet NaN becomes one end.
@inline $V limit_magnitude($V x, $V limit)
@if !avx512
  return $larger($smaller(x, limit), -limit);
@elif !native
  return $resized(x, limit);
@else
  return __builtin_ia32_range$packed$(width)_mask(x, limit, 2, x, -1$current_rounding);
@end

// 2^n for an integer n in the range of normal exponents.
@inline $V power_of_two($V n)
  return ($V)(($U)(n + ($rounder + $exponent_bias)) << $fraction_bits);

// x * 2^n with one rounding, for an integer n. Without AVX-512, n/2 must be a normal exponent.
@inline $V scale($V x, $V n)
@if !avx512
  const $U both = ($U)(n + ($rounder + 2 * $exponent_bias)), first = both >> 1;
  return x * ($V)(first << $fraction_bits) * ($V)((both - first) << $fraction_bits);
@elif !native
  return $resized(x, n);
@else
  return __builtin_ia32_scalef$packed$(width)_mask(x, n, x, -1$current_rounding);
@end

// The leading half of the significand: the product of two such values is exact.
@inline $V leading_half($V x)
  return ($V)(($U)x & $fill<unsigned>(~0ul << ${f32 ? 12 : 27}));

// What rounding took from a * b to leave `product`.
@inline $V product_error($V a, $V b, $V product)
@if has_fma
  return $fma(a, b, -product);
@else
  const $V a_high = $leading_half(a), a_low = a - a_high, b_high = $leading_half(b), b_low = b - b_high;
  return (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low;
@end

// What rounding took from a + b to leave `sum`, where a is 0 or at least as large as b.
@inline $V sum_error($V a, $V b, $V sum)
  return (a - sum) + b;

// The bits of a / b, for a b that a loop doesn't change. One correction of a * (1 / b) is enough (Brisebarre, Muller
// and Raina, 2004), where nothing overflows or underflows.
@inline $V divide_by_invariant($V a, $V b)
  const $V inverse = 1 / b, quotient = a * inverse, bound = $by_precision(0x1p40, 0x1p300), least = 1 / (bound * bound);
  const $U span = ($U)(($abs(b) < bound) & ($abs(inverse) < bound)) & (($U)(bound * bound) - ($U)least);
  if ($rarely_any(($U)$abs(a) - ($U)least >= span)) return a / b;
  return $fma($fma(-quotient, b, a), inverse, quotient);

@inline $V hypot($V x, $V y)
  const $V a = $abs(x), b = $abs(y), largest = $larger(a, b);
  // Scaling keeps the squares clear of overflow and underflow.
  const $I huge = largest > $by_precision(0x1p50, 0x1p500), tiny = largest < $by_precision(0x1p-50, 0x1p-500);
  const $V up = $by_precision(0x1p90, 0x1p600), down = $by_precision(0x1p-90, 0x1p-600);
  const $V factor = $blend(huge, down, $blend(tiny, up, $fill(1)));
  const $V inverse = ($V)(($U)$fill(1) * 2 - ($U)factor);
  const $V u = a * factor, v = b * factor;
  return $blend((a == $infinity) | (b == $infinity), $infinity, $sqrt($fma(u, u, v * v)) * inverse);
)template"
