R"template(
// Sums of the products of the parts of 32-bit words.

@inline $V dot_bf16($V sum, $U a, $U b)
@if !native
  return $resized_dot;
@else
#ifdef __clang__
  typedef __bf16 pairs __attribute__((vector_size($bytes)));
  return __builtin_ia32_dpbf16ps_$width(sum, (pairs)a, (pairs)b);
#else
#if __GNUC__ >= 13
  typedef __bf16 pairs __attribute__((vector_size($bytes)));
#else
  typedef short pairs __attribute__((vector_size($bytes)));
#endif
  return __builtin_ia32_dpbf16ps_v$(lanes)sf(sum, (pairs)a, (pairs)b);
#endif
@end

@inline $V dot_u8_i8($V sum, $U a, $U b)
@if !has_int8_dot
@for byte < 4
  sum = ($V)(($U)sum + (a >> ${8 * byte} & 255) * ($U)(($V)(b << ${24 - 8 * byte}) >> 24));
@end
  return sum;
@elif !native
  return $resized_dot;
@else
#ifdef __clang__
  return ($V)__builtin_ia32_vpdpbusd$width(sum, ($V)a, ($V)b);
#else
  return __builtin_ia32_vpdpbusd_v$(lanes)si(sum, ($V)a, ($V)b);
#endif
@end

// The instruction for pairs of bytes saturates, unless the unsigned ones are below 128.
@inline $V dot_u7_i8($V sum, $U a, $U b)
@if !native
  return $resized_dot;
@else
  typedef char quads __attribute__((vector_size($bytes)));
@if bytes == 64
#ifndef __clang__
  const $U pairs = ($U)__builtin_ia32_pmaddubsw512_mask((quads)a, (quads)b, ($V<i16 register>){0}, -1);
#else
  const $U pairs = ($U)__builtin_ia32_pmaddubsw512((quads)a, (quads)b);
#endif
@else
  const $U pairs = ($U)__builtin_ia32_pmaddubsw$width((quads)a, (quads)b);
@end
  return $dot_i16(sum, pairs, $fill<unsigned>(0x10001));
@end

@inline $V dot_i16($V sum, $U a, $U b)
@if !native
  return $resized_dot;
@else
  return ($V)(($U)sum + ($U)$multiply_pairs(a, b));
@end

@inline $V multiply_pairs($U a, $U b)
  typedef short pairs __attribute__((vector_size($bytes)));
@if bytes == 64
#ifndef __clang__
  return __builtin_ia32_pmaddwd512_mask((pairs)a, (pairs)b, ($V){0}, -1);
#else
  return __builtin_ia32_pmaddwd512((pairs)a, (pairs)b);
#endif
@else
  return __builtin_ia32_pmaddwd$width((pairs)a, (pairs)b);
@end

@text resized_dot
@if bytes < 16
  $unpad($self<xmm>($pad(sum), $pad<unsigned>(a), $pad<unsigned>(b)))
@else
  $resized(sum, a, b)
@end
)template"
