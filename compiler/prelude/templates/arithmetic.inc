R"template(
// Elementwise ops that are an instruction or a few.

// Signed lanes overflow as unsigned ones, which C defines.
@text wrapping(a, operator, b)
@if signed
  ($V)(($U)$a $operator ($U)$b)
@else
  $a $operator $b
@end

@text add(a, b) = $wrapping($a, +, $b)
@text subtract(a, b) = $wrapping($a, -, $b)
@text multiply(a, b) = $wrapping($a, *, $b)
@text divide(a, b) = $a / $b
@text bit_not(a) = ~$a
@text bit_and(a, b) = $a & $b
@text bit_or(a, b) = $a | $b
@text bit_xor(a, b) = $a ^ $b

@text negate(a)
@if signed
  ($V)-($U)$a
@else
  -$a
@end

@inline $B equal($V a, $V b)
  return $convert<bool>(a == b);

@inline $B not_equal($V a, $V b)
  return $convert<bool>(a != b);

@inline $B less($V a, $V b)
@if bool
  return ~a & b;
@else
  return $convert<bool>(a < b);
@end

@inline $B less_equal($V a, $V b)
@if bool
  return ~a | b;
@else
  return $convert<bool>(a <= b);
@end

@inline $V abs($V x)
@if float
  return ($V)(($U)x & ~$sign_bit);
@elif signed
  return $blend(x < 0, $negate(x), x);
@else
  return x;
@end

// A negative count is a large unsigned one.
@inline $V shift_left($V x, $V count)
  return ($V)(($U)x << (($U)count & ${bits - 1})) & ($V)(($U)count < $bits);

@inline $V shift_right($V x, $V count)
@if signed
  return x >> $blend(($U)count < $bits, count, $fill(${bits - 1}));
@else
  return (x >> (count & ${bits - 1})) & ($V)(count < $bits);
@end

// x86's maximum and minimum: the result is `b` on a tie, and if either operand is NaN.
@text extreme(instruction, operator)
@if float && x86 && bytes > register_bytes
return $resized(a, b);
@elif !float || !x86 || !native
return $blend(a $operator b, a, b);
@elif bytes < 64
return __builtin_ia32_$instruction$packed$avx_width(a, b);
@else
#ifdef __clang__
  return __builtin_ia32_$instruction$(packed)512(a, b, 4);
#else
  return __builtin_ia32_$instruction$(packed)512_mask(a, b, a, -1, 4);
#endif
@end

@inline $V larger($V a, $V b)
  $extreme(max, >)

@inline $V smaller($V a, $V b)
  $extreme(min, <)

// Only `b` is tested for NaN: a constant needs no test, and an accumulator in `a` does not wait for one.
@inline $V maximum($V a, $V b)
@if bool
  return a | b;
@elif float
  return $blend(b == b, $larger(b, a), b);
@else
  return $larger(a, b);
@end

@inline $V minimum($V a, $V b)
@if bool
  return a & b;
@elif float
  return $blend(b == b, $smaller(b, a), b);
@else
  return $smaller(a, b);
@end

// A negative power is the integer part of the true one.
@inline $V integer_pow($V base, $V exponent)
  $U power = $fill<unsigned>(1), square = ($U)base;
  for ($U rest = ($U)$abs(exponent); $any(rest != 0); rest >>= 1) {
    power = $blend<unsigned>((rest & 1) != 0, power * square, power);
    square *= square;
  }
@if signed
  return ($V)power & ((exponent >= 0) | (base == 1) | (base == -1));
@else
  return power;
@end

@text pow(x, y)
@if float
  $float_pow($x, $y)
@else
  $integer_pow($x, $y)
@end
)template"
