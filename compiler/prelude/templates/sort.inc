R"template(
// One stable sort, by radix. NaN comes last, and -0 equals 0.

// An element's bits.
@text word
@if bool
  $T
@else
  $T<unsigned>
@end

@text digits = ${bool ? 1 : size}

// Keys compare as unsigned integers in the order of the elements.
@inline $word sort_key($word bits)
@if bool
  return bits != 0;
@elif unsigned
  return bits;
@elif signed
  return bits ^ 1ul << ${bits - 1};
@else
  const $word middle = 1ul << ${bits - 1}, magnitude = bits & (middle - 1), negative = -(bits >> ${bits - 1});
  const $word is_nan = -(magnitude > ${f16 ? 31744 : bf16 ? 32640 : f32 ? 2139095040 : 9218868437227405312});
  return (middle + ((magnitude ^ negative) - negative)) | is_nan;
@end

@text radix_sort(finds_positions)
  const $word* values = (const $word*)from;
  $word* const spare_values = ($word*)scratch;
@if finds_positions
  const $T<i64>* positions = 0;
  $T<i64>* const spare_positions = ($T<i64>*)(scratch + 16 * count);
@end
  if (count <= 32) {
    $word keys[32];
    for (int i = 0; i < count; ++i) keys[i] = $sort_key(values[i]);
    for (int i = 0; i < count; ++i) {
      int rank = 0;
      for (int other = 0; other < count; ++other) rank += other < i ? keys[other] <= keys[i] : keys[other] < keys[i];
@if finds_positions
      to[rank] = i;
@else
      (($word*)to)[rank] = values[i];
@end
    }
    return;
  }
  tw_index in_order = 1;
  while (in_order < count && $sort_key(values[in_order - 1]) <= $sort_key(values[in_order])) ++in_order;
  if (in_order == count) {
@if finds_positions
    for (tw_index i = 0; i < count; ++i) to[i] = i;
@else
    __builtin_memcpy(to, from, count * $digits);
@end
    return;
  }
  tw_index starts[$digits][256] = {{0}};
  for (tw_index i = 0; i < count; ++i) {
    const $word key = $sort_key(values[i]);
@for digit < digits
    ++starts[$digit][key >> ${8 * digit} & 255];
@end
  }
  const $word first_key = $sort_key(values[0]);
  for (int digit = 0, side = 0; digit < $digits; ++digit) {
    const int is_last = digit == ${digits - 1};
    tw_index* const start = starts[digit];
    if (!is_last && start[first_key >> 8 * digit & 255] == count) continue;
    for (tw_index bucket = 0, total = 0; bucket < 256; ++bucket) {
      total += start[bucket];
      start[bucket] = total - start[bucket];
    }
@if finds_positions
    $word* const next_values = spare_values + side * count;
    $T<i64>* const next_positions = is_last ? to : spare_positions + side * count;
@else
    $word* const next_values = is_last ? ($word*)to : spare_values + side * count;
@end
    for (tw_index i = 0; i < count; ++i) {
      const tw_index place = start[$sort_key(values[i]) >> 8 * digit & 255]++;
      next_values[place] = values[i];
@if finds_positions
      next_positions[place] = positions ? positions[i] : i;
@end
    }
    values = next_values;
@if finds_positions
    positions = next_positions;
@end
    side ^= 1;
  }

@function void sort(const $T* from, $T* to, tw_index count, char* scratch)
  $radix_sort(0)

@function void argsort(const $T* from, $T<i64>* to, tw_index count, char* scratch)
  $radix_sort(1)
)template"
