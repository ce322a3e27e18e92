R"template(
// Division that floors, and its remainder, as NumPy has them.

// Floats divide in vectors, and a quotient of integers that they hold with bits to spare floors exactly.
@inline $V quotient_by_floats($V a, $V b)
@if size <= 2
  return $convert($convert<i32>($floor<f32>($convert<f32>(a) / $convert<f32>(b))));
@elif size == 8
  return ($V)$small_to_integer<f64>($floor<f64>($small_from_integer<f64>(($I)a) / $small_from_integer<f64>(($I)b)));
@elif unsigned
  return $convert($convert<f64>(a) / $convert<f64>(b));
@else
  return $convert($floor<f64>($convert<f64>(a) / $convert<f64>(b)));
@end

@inline $V quotient_by_integers($V a, $V b)
@if signed
  const $V truncated = a / b, rest = a - truncated * b;
  return truncated + ((rest != 0) & ((rest ^ b) < 0));
@else
  return a / b;
@end

@inline $V integer_floor_divide($V a, $V b)
  // Compilers divide by a constant with a multiplication.
  if (__builtin_constant_p(b[0]) && !$any(b <= 0)) {
@if signed
    const $V negative = a >> ${bits - 1};
    return ($V)(($U)(a ^ negative) / ($U)b) ^ negative;
@else
    return a / b;
@end
  }
  // Dividing by 0 or -1 can trap. Multiplying by them gives the answer.
@if signed
  const $I traps = ($U)b + 1 <= 1;
@else
  const $I traps = b == 0;
@end
  const $V divisor = $blend(traps, $fill(1), b);
@if lanes == 1
  const $V quotient = $quotient_by_integers(a, divisor);
@elif size == 8
  const int is_wide = $any(($U)($abs(a) | $abs(b)) >> 51 != 0);
  const $V quotient = is_wide ? $quotient_by_integers(a, divisor) : $quotient_by_floats(a, divisor);
@else
  const $V quotient = $quotient_by_floats(a, divisor);
@end
  return $blend(traps, $negate(a) & b, quotient);

@cold $V long_remainders($V a, $V b, $V rest, tw_lanes active)
  $for_each_active rest[lane] = __builtin_fmod(a[lane], b[lane]);
  return rest;

// C's fmod, which is exact.
@inline $V truncated_remainder($V x, $V y)
  const $V a = $abs(x), b = $abs(y), quotient = $trunc(a / b);
@if has_fma
  $V rest = $fma(-quotient, b, a);
  const $I is_exact = (quotient < $fill(0x1p$fraction_bits)) & (b < $infinity);
@else
  const $V b_high = $leading_half(b);
  $V rest = (a - quotient * b_high) - quotient * (b - b_high);
  const $I is_exact = (quotient < $by_precision(0x1p11, 0x1p25)) & ($abs(rest) < $infinity);
@end
  // The quotient may have been rounded up.
  rest += $only_where(rest < 0, b);
  // Inactive lanes hold zeros, which must not take the slow path: the lines above gave them NaN.
  const tw_lanes inexact = $to_lanes<signed>(~is_exact & (b > 0));
  if (__builtin_expect(inexact != 0, 0)) rest = $long_remainders(a, b, rest, inexact);
  return $copy_sign(rest, x);

@text has_other_sign(rest, b) = ($rest != 0) & (($b < 0) ^ ($rest < 0))

@inline $V floor_divide($V a, $V b)
@if integer
  return $integer_floor_divide(a, b);
@else
  const $V rest = $truncated_remainder(a, b), ratio = a / b;
  const $V nearly_whole = (a - rest) / b - $only_where($has_other_sign(rest, b), $fill(1));
  const $V below = $floor(nearly_whole), whole = below + $only_where(nearly_whole - below > 0.5f, $fill(1));
  return $blend(b == 0, $disguised(ratio), $copy_sign(whole, ratio));
@end

@inline $V remainder($V a, $V b)
@if integer
  return ($V)(($U)a - ($U)$integer_floor_divide(a, b) * ($U)b) & ($V)(b != 0);
@else
  const $V rest = $truncated_remainder(a, b);
  return $copy_sign(rest + $only_where($has_other_sign(rest, b), b), b);
@end
)template"
