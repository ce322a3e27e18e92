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

// The functions below sort `values` in place, and move `positions` with them unless it is null.
@text sorted_arrays = $word* values, $T<i64>* positions, tw_index count, char* scratch
@text few = ${min(64 * digits, 128)}

@text place_element(place)
  {
      const tw_index place = $place;
      next_values[place] = values[i];
      if (positions) next_positions[place] = positions[i];
    }

@text declare_spares
  $T<i64>* next_positions = ($T<i64>*)scratch;
  $word* next_values = ($word*)(scratch + (positions ? 8 * count : 0));

@text copy_back(to_values, to_positions, values, positions)
  __builtin_memcpy($to_values, $values, count * $digits);
  if (positions) __builtin_memcpy($to_positions, $positions, count * 8);

// Counts the smaller keys for two vectors of elements at a time. Equal keys take the places that follow, in order.
@inline void sort_few($sorted_arrays)
  typedef $V<signed register> keys_vector;
  enum { width = $lanes<signed register> };
  union { keys_vector vectors[$few / width + 2]; $scalar<signed> lanes[$few]; } keys, ranks;
  keys.vectors[count / width] = keys.vectors[count / width + 1] = (keys_vector){0};
  for (tw_index i = 0; i < count; ++i) keys.lanes[i] = $sort_key(values[i]) ^ 1ul << ${bits - 1};
  for (tw_index pair = 0; pair * width < count; pair += 2) {
    keys_vector first = {0}, second = {0};
    for (tw_index other = 0; other < count; ++other) {
      first -= keys.vectors[pair] > keys.lanes[other];
      second -= keys.vectors[pair + 1] > keys.lanes[other];
    }
    ranks.vectors[pair] = first;
    ranks.vectors[pair + 1] = second;
  }
  $declare_spares
  unsigned char ties[$few] = {0};
  for (tw_index i = 0; i < count; ++i) $place_element(ranks.lanes[i] + ties[ranks.lanes[i]]++)
  $copy_back(values, positions, next_values, next_positions)

// Sorts by enough of the leading bytes to leave few ties, and returns how many low bits it ignored.
@function int sort_by_leading_bytes($sorted_arrays)
  tw_index starts[$digits][256] = {{0}};
  for (tw_index i = 0; i < count; ++i) {
    const $word key = $sort_key(values[i]);
@for digit < digits
    ++starts[$digit][key >> ${8 * digit} & 255];
@end
  }
  int last = $digits;
  // `ties` bounds how many elements agree with any one so far, if the bytes are independent.
  for (double ties = count; last > 0 && ties > 0.0625;) {
    tw_index* const start = starts[--last];
    tw_index total = 0, fullest = 0;
    for (int bucket = 0; bucket < 256; ++bucket) {
      const tw_index size = start[bucket];
      start[bucket] = total;
      total += size;
      fullest = $tw_max(fullest, size);
    }
    if (fullest == count) start[0] = -1;
    if ($digits > 2) ties *= (double)fullest / count;
  }
  $declare_spares
  $word* const home = values;
  for (int digit = last; digit < $digits; ++digit) {
    tw_index* const start = starts[digit];
    if (start[0] < 0) continue;
    for (tw_index i = 0; i < count; ++i) $place_element(start[$sort_key(values[i]) >> 8 * digit & 255]++)
    $word* const free_values = values;
    values = next_values, next_values = free_values;
    $T<i64>* const free_positions = positions;
    if (positions) positions = next_positions, next_positions = free_positions;
  }
  if (values == home) return 8 * last;
  $copy_back(next_values, next_positions, values, positions)
  return 8 * last;

@function void sort_in_place($sorted_arrays)
  tw_index in_order = 1;
  while (in_order < count && $sort_key(values[in_order - 1]) <= $sort_key(values[in_order])) ++in_order;
  if (in_order >= count) return;
  if (count <= $few) {
    $sort_few(values, positions, count, scratch);
    return;
  }
  const int ignored = $sort_by_leading_bytes(values, positions, count, scratch);
@if digits > 2
  for (tw_index first = 0, end = 1; ignored > 0 && first < count; first = end++) {
    const $word leading = $sort_key(values[first]) >> ignored;
    while (end < count && $sort_key(values[end]) >> ignored == leading) ++end;
    if (end - first > 1) $self(values + first, positions ? positions + first : 0, end - first, scratch);
  }
@else
  (void)ignored;
@end

@inline void sort(const $T* from, $T* to, tw_index count, char* scratch)
  if (count == 0) return;
  __builtin_memmove(to, from, count * $digits);
  $sort_in_place(($word*)to, 0, count, scratch);

@inline void argsort(const $T* from, $T<i64>* to, tw_index count, char* scratch)
  if (count == 0) return;
  __builtin_memcpy(scratch, from, count * $digits);
  for (tw_index i = 0; i < count; ++i) to[i] = i;
  $sort_in_place(($word*)scratch, to, count, scratch + 8 * count);
)template"
