R"template(
// Types, constants, linkage, and arithmetic on indices.

// Helpers are static, so how a vector wider than a register would be passed concerns nobody.
@declare tw_index
#pragma GCC diagnostic ignored "-Wpsabi"
typedef __INT64_TYPE__ tw_index;

@declare tw_lanes
typedef __UINT64_TYPE__ tw_lanes;

@declare TW_INLINE as TW_INLINE
#define TW_INLINE static inline __attribute__((always_inline, unused))

@declare TW_FUNCTION as TW_FUNCTION
#define TW_FUNCTION static __attribute__((noinline, unused)) $tw_kernel

@declare TW_COLD as TW_COLD
#define TW_COLD static __attribute__((noinline, cold, unused)) $tw_kernel

// Without this attribute, Clang splits 512-bit vectors in half on Intel's processors.
@declare tw_kernel as TW_KERNEL
@if avx512
#ifdef __clang__
#define TW_KERNEL __attribute__((min_vector_width(512)))
#else
#define TW_KERNEL
#endif
@else
#define TW_KERNEL
@end

// The C type of one lane.
@text scalar
@if f32
  float
@elif f64
  double
@elif unsigned || float16
  unsigned $integer_name
@elif size == 1
  signed char
@else
  $integer_name
@end

@text integer_name
@if size == 1
  char
@elif size == 2
  short
@elif size == 4
  int
@else
  long
@end

@declare V as $(dtype)x$lanes
typedef $scalar $self __attribute__((vector_size($bytes)));

@text I = $V<signed>
@text U = $V<unsigned>
@text B = $V<bool>
@text R = $V<result>

@declare T as tw_$dtype
@if bool
typedef unsigned char $self __attribute__((may_alias));
@else
typedef $scalar $self __attribute__((may_alias, aligned(1)));
@end

@declare in_memory as $(dtype)x$(lanes)_in_memory
typedef $scalar $self __attribute__((vector_size($bytes), may_alias, aligned(1)));

// Subtracting zero changes no value; adding it would change -0.
@declare fill
#define $self(value) (($scalar)(value) - ($V){0})

@text convert(x) = __builtin_convertvector($x, $V)
@text sign_bit = $fill<unsigned>(1ul << ${bits - 1})

// The parts of the names and arguments of x86 builtins.
@text native = (x86 || neon) && bytes >= 16 && bytes <= register_bytes
@text width = ${8 * bytes}

@text avx_width
@if bytes > 16
  $width
@end

@text packed
@if size == 4
  ps
@else
  pd
@end

// Only the 512-bit forms take a rounding mode.
@text current_rounding
@if bytes == 64
  , 4
@end

// NEON's builtins differ between compilers, and its assembly doesn't.
@text arrangement
@if size == 4
  4s
@else
  2d
@end

@text by_neon(instruction)
@if native
  __asm__("$instruction %0.$arrangement, %1.$arrangement" : "=w"(x) : "w"(x));
  return x;
@else
  return $resized(x);
@end

// gcc tells char from signed char, and long long from long.
@declare builtin_vector as $(dtype)x$(lanes)_builtin
@if size == 8
typedef long long $self __attribute__((vector_size($bytes)));
@else
typedef $integer_name $self __attribute__((vector_size($bytes)));
@end

@inline tw_index tw_min(tw_index a, tw_index b)
  return a < b ? a : b;

@inline tw_index tw_max(tw_index a, tw_index b)
  return a > b ? a : b;

// A negative dividend is complemented, so a positive divisor needs one unsigned division.
@inline tw_index tw_floor_div(tw_index a, tw_index b)
  if (__builtin_expect(b > 0, 1)) return (tw_index)((tw_lanes)(a ^ (a >> 63)) / (tw_lanes)b) ^ (a >> 63);
  if (b >= -1) return (tw_index)((tw_lanes)a * (tw_lanes)b);
  return a / b - (a % b > 0);

@inline tw_index tw_floor_mod(tw_index a, tw_index b)
  return b == 0 ? 0 : (tw_index)((tw_lanes)a - (tw_lanes)$tw_floor_div(a, b) * (tw_lanes)b);

@inline tw_lanes tw_lanes_below(tw_index end)
  return end >= 64 ? ~(tw_lanes)0 : ((tw_lanes)1 << $tw_max(end, 0)) - 1;

@inline tw_lanes tw_lane_range(tw_index first, tw_index end)
  return $tw_lanes_below(end) & ~$tw_lanes_below(first);
)template"
