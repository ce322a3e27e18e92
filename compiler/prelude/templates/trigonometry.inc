R"template(
// Functions built on x = n pi / 2 + r, where r lies within pi / 4 of zero, and their inverses.

@text half_pi = $fill(1.5707963267948966)
@text pi = $fill(3.141592653589793)

// Holds n in its low bits.
@inline $V quadrant($V x)
  return $fma(x, $fill(0.6366197723675814), $rounder);

// Beyond this, the parts of pi / 2 below are too few, or their products with n inexact.
@text reduction_limit
@if has_fma
  $by_precision(0x1p17, 0x1p40)
@else
  $by_precision(0x1p17, 0x1p20)
@end

// Every part is positive, so that -0 stays -0.
@inline $V reduced_angle($V x)
  const $V n = $quadrant(x) - $rounder;
@if has_fma
  x = $fma(n, -$by_precision(0x1.921fb4p0, 0x1.921fb54442d18p0), x);
  x = $fma(n, -$by_precision(0x1.4442dp-24, 0x1.1a62633145c06p-54), x);
  return $fma(n, -$by_precision(0x1.846988p-48, 0x1.c1cd129024e09p-107), x);
@elif f32
  const $V<f64> wide_n = $convert<f64>(n);
  return $convert(($convert<f64>(x) - wide_n * 0x1.921fb544p0) - wide_n * 0x1.0b4611a626331p-34);
@else
  return (((x - n * 0x1.921fb544p0) - n * 0x1.0b4611a6p-34) - n * 0x1.3198a2ep-69) - n * 0x1.b839a252049c1p-104;
@end

@inline $V sin_near_zero($V r)
  const $V square = r * r;
  return r * $fma(square, $sin_series(square), $fill(1));

@inline $V cos_near_zero($V r)
  return $cos_series(r * r);

// sin(n pi / 2 + r). The sine and the cosine of one angle share all but the last line.
@inline $V sine_in_quadrant($V r, $U n)
  return $flip_sign($blend((n & 1) == 0, $sin_near_zero(r), $cos_near_zero(r)), ($V)(n << ${bits - 2}));

@cold $V by_c_library(double (*function)(double), $V x, $V result)
  _Pragma("GCC unroll 1")
  for (int lane = 0; lane < $lanes; ++lane)
    if (__builtin_fabs(x[lane]) > $reduction_limit[0]) result[lane] = function(x[lane]);
  return result;

// Angles too large for reduced_angle go to the C library, which costs a kernel little time to compile.
// This comes last, so that no branch stands between the work that two such functions share.
@inline $V with_large_angles(double (*function)(double), $V x, $V result)
  return $rarely_any($abs(x) > $reduction_limit) ? $by_c_library(function, x, result) : result;

@declare c_sin as sin
double sin(double);

@declare c_cos as cos
double cos(double);

@declare c_tan as tan
double tan(double);

@inline $V sin($V x)
  return $with_large_angles($c_sin, x, $sine_in_quadrant($reduced_angle(x), ($U)$quadrant(x)));

@inline $V cos($V x)
  return $with_large_angles($c_cos, x, $sine_in_quadrant($reduced_angle(x), ($U)$quadrant(x) + 1));

@inline $V tan($V x)
  const $V r = $reduced_angle(x), square = r * r;
  const $V tangent = $copy_sign($fma(r * square, $tan_series(square), r), r);
  return $with_large_angles($c_tan, x, $blend((($U)$quadrant(x) & 1) == 0, tangent, -1 / tangent));

// asin |x| up to 1/2. Above that, half of acos |x|, which is asin sqrt((1 - |x|) / 2).
@inline $V folded_asin($V x)
  const $V a = $abs(x), square = $smaller(a * a, $fma(a, $fill(-0.5), $fill(0.5)));
  const $V s = $blend(a > 0.5f, $sqrt(square), a);
  return $fma(s * square, $asin_series(square), s);

@inline $V asin($V x)
  const $V angle = $folded_asin(x);
  return $copy_sign($blend($abs(x) > 0.5f, $fma(angle, $fill(-2), $half_pi), angle), x);

@inline $V acos($V x)
  const $V angle = $flip_sign($folded_asin(x), x);
  return $blend($abs(x) > 0.5f, $fma(angle, $fill(2), $only_where(x < 0, $pi)), $half_pi - angle);

// The angle in [0, pi / 2] whose tangent is t, or 1 / t where it is steep.
@inline $V folded_atan($V t, $I is_steep)
  const $V square = t * t, angle = $fma(t * square, $atan_series(square), t);
  return $blend(is_steep, $half_pi - angle, angle);

@inline $V atan($V x)
  const $V a = $abs(x);
  return $flip_sign($folded_atan($smaller(1 / a, a), a > 1), x);

@inline $V atan2($V y, $V x)
  const $V rise = $abs(y), run = $abs(x), ratio = $smaller(rise, run) / $larger(run, rise);
  // Two zeros and two infinities have angles too.
  const $V t = $blend(rise == run, $only_where(run != 0, $fill(1)), ratio);
  const $V angle = $folded_atan(t, rise > run);
  return $copy_sign($blend(($I)x < 0, $pi - angle, angle), y);
)template"
