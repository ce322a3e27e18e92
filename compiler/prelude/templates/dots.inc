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
@if !x86
@for byte < 4
  sum = ($V)(($U)sum + (a >> ${8 * byte} & 255) * ($U)(($V)(b << ${24 - 8 * byte}) >> 24));
@end
  return sum;
@elif !native
  return $resized_dot;
@elif !has_int8_dot
  typedef short pairs __attribute__((vector_size($bytes)));
  const $V even = $multiply_pairs(a & 0x00ff00ff, ($U)((pairs)(b << 8 & 0xff00ff00) >> 8));
  const $V odd = $multiply_pairs(a >> 8 & 0x00ff00ff, ($U)((pairs)b >> 8));
  return ($V)(($U)sum + ($U)even + ($U)odd);
@else
#ifdef __clang__
  return ($V)__builtin_ia32_vpdpbusd$width(sum, ($V)a, ($V)b);
#else
  return __builtin_ia32_vpdpbusd_v$(lanes)si(sum, ($V)a, ($V)b);
#endif
@end

// The instruction for pairs of bytes saturates, so bytes are widened for this one.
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
