R"template(
// Functions built on x = 2^e * m, where m lies in [0.75, 1.5).

// The significand is finite for zero and infinity, whose logarithms the exponent carries.
@inline $V significand($V x)
@if !avx512
  return ($V)(($logarithmic_bits(x) & ${exp2(fraction_bits) - 1}) + ($U)$fill(0.75));
@elif !native
  return $resized(x);
@else
  return __builtin_ia32_getmant$packed$(width)_mask(x, 15, x, -1$current_rounding);
@end

// Above the fraction, e + 64 + the bias; in it, the distance of m from 0.75.
@inline $U logarithmic_bits($V x)
  const $U offset = ($U)$fill(1) - ($U)$fill(0.75);
  const $U normal = ($U)x + (offset + (64ul << $fraction_bits)), subnormal = ($U)(x * 0x1p64f) + offset;
  return $blend<unsigned>(x < $by_precision(0x1p-126, 0x1p-1022), subnormal, normal);

@inline $V floor_log2($V x)
@if !native
  return $resized(x);
@else
  return __builtin_ia32_getexp$packed$(width)_mask(x, x, -1$current_rounding);
@end

@inline $V exponent($V x)
@if avx512
  return $floor_log2(x) - $floor_log2($significand(x));
@else
  const $V e = ($V)($logarithmic_bits(x) >> $fraction_bits | ($U)$rounder) - ($rounder + ${exponent_bias + 64});
  // Only zero and infinity survive scaling. A lane with every bit set is NaN.
  return ($V)(($I)$blend(x * 0x1p64f == x, (x - 1) * $infinity, e) | ~(x >= 0));
@end

@inline $V log_of_significand($V x)
  const $V f = $significand(x) - 1;
@if f32
  return $fma(f * f, $log1p_series(f), f);
@else
  // ln(1 + f) = 2 atanh s, and 2s = f - s f.
  const $V s = f / (f + 2), square = s * s;
  return $fma(s, $fma(square, $atanh_series(square), -f), f);
@end

@inline $V log($V x)
  return $fma($exponent(x), $ln2, $log_of_significand(x));

@inline $V log2($V x)
  return $fma($log_of_significand(x), $log2_e, $exponent(x));

@inline $V log10($V x)
  return $fma($exponent(x), $fill(0.3010299956639812), $log_of_significand(x) * $fill(0.4342944819032518));

// ln((1 + x) * 2^doublings)
@inline $V scaled_log1p($V x, $V doublings)
  const $V sum = 1 + x;
  // The correction is NaN where the logarithm is infinite.
  const $V correction = $larger((x - (sum - 1)) / sum, $fill(-1));
  return $fma($exponent(sum) + doublings, $ln2, $log_of_significand(sum) + correction);

@inline $V log1p($V x)
  return $copy_sign($scaled_log1p(x, $fill(-0.0)), x);

// From here on, x^2 swamps 1, and both asinh x and acosh x are ln 2x.
@text swamps_one(x) = $x > $fill(0x1p28)

@inline $V asinh($V x)
  const $V a = $abs(x), square = a * a;
  const $I is_large = $swamps_one(a);
  const $V excess = $blend(is_large, $fill(-1), square / (1 + $sqrt(1 + square)));
  return $copy_sign($scaled_log1p(a + excess, $only_where(is_large, $fill(1))), x);

@inline $V acosh($V x)
  const $V t = $blend(x < 1, $nan, x - 1);
  const $I is_large = $swamps_one(x);
  return $scaled_log1p(t + $only_where(~is_large, $sqrt($fma(t, t, t + t))), $only_where(is_large, $fill(1)));

@inline $V atanh($V x)
  const $V a = $abs(x), doubled = a + a;
  return $copy_sign($scaled_log1p(doubled / (1 - a), $fill(-0.0)) * 0.5f, x);

// ln x as the sum of the result and `*low`, with about ten bits more than the type has.
@inline $V precise_log($V x, $V* low)
  const $V e = $exponent(x), f = $significand(x) - 1;
  // ln(1 + f) = s + s^3 / 12 + s^5 p(s^2), where s = f / (1 + f / 2).
  const $V half_f = f * 0.5f, divisor = 1 + half_f, inverse = 1 / divisor, s = f * inverse;
  const $V half_product = s * half_f;
  const $V s_low = (((f - s) - half_product) - $product_error(s, half_f, half_product)) * inverse;
  const $V square = s * s, cube = square * s;
  const $V cube_low = $fma($product_error(s, s, square), s, $product_error(square, s, cube));
  const $V twelfth = $fill(1.0 / 12), twelfth_low = $by_precision(-2.4835268656412762e-09, 4.625929269271485e-18);
  const $V cubic = cube * twelfth;
  const $V cubic_low = $fma(cube_low, twelfth, $product_error(cube, twelfth, cubic));
  const $V rest = $fma(cube, $fma(square, $precise_log_series(square), twelfth_low), cubic_low);
  const $V partial = s + cubic, small = $sum_error(s, cubic, partial) + $fma(s_low, $fma(square, $fma(square, $fill(0.0625), $fill(0.25)), $fill(1)), rest);
  const $V fraction = partial + small, whole = e * $ln2_high, sum = whole + fraction;
  *low = $fma(e, $ln2_low, $sum_error(whole, fraction, sum) + $sum_error(partial, small, fraction));
  return sum;

// a^y, for an `a` without a sign.
@inline $V any_power($V a, $V y)
  $V log_low;
  const $V log = $precise_log(a, &log_low);
  // A larger power saturates as this one does, and an infinite one would turn ln 1 into NaN.
  const $V power = $clamp(y, $fill(-0x1p70), $fill(0x1p70)), product = power * log;
  const $V product_low = $limit_magnitude($fma(power, log_low, $product_error(power, log, product)), $fill(0x1p-10));
  const $V clamped = $clamp(product, $exp_lowest, $exp_highest), n = $nearest_exponent(clamped);
  return $scale($precise_exp_series($fma(n, -$ln2_high, clamped) + $fma(n, -$ln2_low, product_low)), n);

// A small power does not magnify the error of a plain logarithm, as long as y e - n is rounded only once.
@inline $V small_power($V a, $V y)
  const $V e = $exponent(a), log = $log_of_significand(a), limit = $by_precision(160, 1100);
  const $V n = $round($clamp(y * $fma(log, $log2_e, e), -limit, limit));
  const $V r = $fma(y, log, $fma(y, e, -n) * $ln2);
  return $scale($precise_exp_series($clamp(r, $fill(-1), $fill(1))), n);

@inline $V float_pow($V x, $V y)
@if has_fma
  const $I is_small = $abs(y) <= 2.5f;
  $V result = {0};
  if ($any(is_small)) result = $small_power($abs(x), y);
  if ($any(~is_small)) result = $blend(is_small, result, $any_power($abs(x), y));
@else
  $V result = $any_power($abs(x), y);
@end
  if ($any(($I)x < 0)) {
    const $I is_whole = $trunc(y) == y, is_odd = is_whole & ($trunc(y * 0.5f) != y * 0.5f);
    result = $blend(~is_whole & (x < 0) & (x > -$infinity), $nan, $flip_sign(result, $only_where(is_odd, x)));
  }
  return $blend((x == 1) | (y == 0), $fill(1), result);
)template"
