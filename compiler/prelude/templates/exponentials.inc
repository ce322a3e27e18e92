R"template(
// Functions built on e^x = 2^n * e^r, where r = x - n ln 2 lies within ln 2 / 2 of zero.

@text log2_e = $fill(1.4426950408889634)
@text ln2 = $fill(0.6931471805599453)
// The first part is short enough that its product with any exponent is exact.
@text ln2_high = $by_precision(0x1.62e4p-1, 0x1.62e42fefa38p-1)
@text ln2_low = $by_precision(1.4286068203094173e-06, 5.497923018708371e-14)

// Beyond these, e^x is zero, or infinite even when halved.
@text exp_lowest = $by_precision(-105, -747)
@text exp_highest = $by_precision(90, 711)

@inline $V nearest_exponent($V x)
  return $fma(x, $log2_e, $rounder) - $rounder;

@inline $V exp_remainder($V x, $V n)
  return $fma(n, -$ln2_low, $fma(n, -$ln2_high, x));

@inline $V expm1_near_zero($V r)
  return $fma(r * r, $expm1_series(r), r);

@inline $V exp($V x)
@if avx512
  // Scaling saturates and passes NaN on, so it is enough to keep the series finite and positive.
  const $V n = $nearest_exponent(x);
  return $scale($exp_series($limit_magnitude($exp_remainder(x, n), $fill(1))), n);
@else
  // The series gives e^r / 2^bits, so one normal power of two also reaches the subnormals. Only the top of the range
  // needs a second factor.
  x = $larger($exp_lowest, x);
  const $V shift = $rounder + ${exponent_bias + bits}, biased = $fma(x, $log2_e, shift);
  const $V series = $lowered_exp_series($exp_remainder(x, biased - shift));
  const $V result = series * ($V)(($U)biased << $fraction_bits);
  const $I is_large = x > $by_precision(64, 660);
  if (!$rarely_any(is_large)) return result;
  const $V large = series * ($V)((($U)biased - ${2 * bits}) << $fraction_bits) * $fill(0x1p${2 * bits});
  return $blend(is_large, $blend(x > $exp_highest, $infinity, large), result);
@end

@inline $V expm1($V x)
  const $V clamped = $clamp(x, $fill(-40), $exp_highest), n = $nearest_exponent(clamped);
  const $V inverse_power = $power_of_two(-$smaller(n, $fill(100)));
  return $copy_sign($scale($expm1_near_zero($exp_remainder(clamped, n)) + (1 - inverse_power), n), x);

// (e^a + sign * e^-a) / 2 for a >= 0, by the addition theorem on n ln 2 and r.
@inline $V hyperbolic($V a, $V sign)
  a = $smaller($exp_highest, a);
  const $V n = $nearest_exponent(a), r = $exp_remainder(a, n), square = r * r;
  const $V mirror = sign * $power_of_two(-2 * $smaller(n, $fill(50)));
  const $V even = 1 + mirror, odd = 1 - mirror;
  const $V sinh_r = $fma(r * square, $sinh_series(square), r), cosh_r_minus_1 = square * $cosh_series(square);
  return $scale(even + $fma(odd, sinh_r, even * cosh_r_minus_1), n - 1);

@inline $V sinh($V x)
  return $flip_sign($hyperbolic($abs(x), $fill(-1)), x);

@inline $V cosh($V x)
  return $hyperbolic($abs(x), $fill(1));

// e^x - 1 for a caller whose result flattens as |x| grows, so that ln 2 may be rounded. 2^n must be normal.
@inline $V moderate_expm1($V x)
  const $V biased = $fma(x, $log2_e, $rounder + $exponent_bias), n = biased - ($rounder + $exponent_bias);
  const $V power = ($V)(($U)biased << $fraction_bits);
  return $fma(power, $expm1_near_zero($fma(n, -$ln2, x)), power - 1);

// With t = e^2|x| - 1, tanh |x| = t / (t + 2).
@inline $V tanh($V x)
  const $V t = $moderate_expm1($smaller($by_precision(20, 40), $abs(x + x)));
  return $flip_sign(t / (t + 2), x);

// erf a = 1 - e^(-a - a p(a)), where one polynomial p serves until the result rounds to 1.
@inline $V erf($V x)
  const $V a = $smaller($by_precision(4, 6), $abs(x));
  return $copy_sign($moderate_expm1($fma(-a, $erf_exponent(a), -a)), x);

// erfc a = e^(-a^2) / (sqrt(pi) a + g(a)), where g falls smoothly from 1 towards 0.
@inline $V erfc($V x)
  const $V a = $smaller($by_precision(10.25, 27.5), $abs(x));
  const $V n = $nearest_exponent(-a * a);
@if has_fma
  const $V r = $fma(n, -$ln2_low, $fma(-a, a, n * -$ln2_high));
@else
  const $V a_high = $leading_half(a);
  const $V r = (n * -$ln2_high - a_high * a_high) - ((a - a_high) * (a + a_high) + n * $ln2_low);
@end
  const $V u = a / (a + 3), g = $fma(u, $erfc_excess(u - $by_precision(0, 0.5)), $fill(1));
  const $V tail = $scale($precise_exp_series(r) / $fma(a, $by_precision(1.7724539041519165, 1.772453850905516), g), n);
  return $blend(x < 0, 2 - tail, tail);
)template"
