R"template(
// Moves that rearrange whole vectors in registers.

// The last load starts early, so that it ends at the last lane's element.
@text part_start = min(part * lanes, (lanes - 1) * (stride - 1))

@text is_blended = avx2 && !avx512 && size == 4 && lanes >= 8 && (stride == 3 || stride == 4)

@inline $V load_shuffled(const $T* from)
@if bool
  return $from_bytes($self<u8>(from));
@elif lanes == 1
  return $load(from);
@elif stride < 0
  const $V x = $load(from - ${lanes - 1});
  return $exchanged(x, lanes - 1);
@elif is_blended && lanes > 8
  return $join($self<half>(from), $self<half>(from + ${lanes / 2 * stride}));
@elif is_blended
  // Loads that overlap by a lane bring each element to a lane of its own, so blends and one permutation do.
  $V x = $load(from);
@for part < stride - 1
  x = __builtin_shufflevector(x, $load(from + ${(part + 1) * 7}), $each(${((part + 1) * 7 + lane) % stride == 0 ? 8 + lane : lane}));
@end
  return __builtin_shufflevector(x, x, $each(${lane == 7 ? 7 : lane * stride % 7}));
@else
  $V x = {0};
@for part < stride
  x = __builtin_shufflevector(x, $load(from + ${part_start}), $each(${lane * stride / lanes == part ? lanes + lane * stride - part_start : lane}));
@end
  return x;
@end

@text fields
@if stride == 2
  $V v0, $V v1
@elif stride == 3
  $V v0, $V v1, $V v2
@else
  $V v0, $V v1, $V v2, $V v3
@end

// Which vector, and which of its lanes, goes to a lane of a stored part.
@text field = (part * lanes + lane) % stride
@text record = (part * lanes + lane) / stride

@inline void store_interleaved($T* to, $fields)
  $V x;
@for part < stride
  x = __builtin_shufflevector(v0, v1, $each(${field > 1 ? -1 : field * lanes + record}));
@for extra < stride - 2
  x = __builtin_shufflevector(x, v${extra + 2}, $each(${field > extra + 2 ? -1 : field == extra + 2 ? lanes + record : lane}));
@end
  $store(to + ${part * lanes}, x);
@end

// Shuffles are cheapest inside blocks of 16 bytes, and between whole blocks.
@text block = min(lanes, 16 / size)
@text blocks = lanes / block

// Interleaves the first (side 0) or second halves of each block of two vectors.
@text zipped(side) = $each(${lane % 2 * lanes + lane / block * block + side * block / 2 + lane % block / 2})
// Takes the even (side 0) or odd blocks of two vectors.
@text unzipped(side) = $each(${(lane / block * 2 + side) * block + lane % block})

@declare zip_low
#define $self(a, b) __builtin_shufflevector(a, b, $zipped(0))

@declare zip_high
#define $self(a, b) __builtin_shufflevector(a, b, $zipped(1))

@declare even_blocks
#define $self(a, b) __builtin_shufflevector(a, b, $unzipped(0))

@declare odd_blocks
#define $self(a, b) __builtin_shufflevector(a, b, $unzipped(1))

// Transposes the square in row0_0, row0_1 and so on: first each block's own square, then the blocks.
@text transposition
@for step < log2(lanes)
@for pair < lanes / 2
@if step < log2(block)
  $shuffled_pair($zip_low, $zip_high, pair / (block / 2) * block + pair % (block / 2), block / 2, 2 * pair, 1)
@else
  $shuffled_pair($even_blocks, $odd_blocks, pair / block * 2 * block + pair % block, block, pair, lanes / 2)
@end
@end
@end

@text shuffled_pair(first, second, source, source_gap, target, target_gap)
  const $V row${step + 1}_${target} = $first(row$(step)_${source}, row$(step)_${source + source_gap});
  const $V row${step + 1}_${target + target_gap} = $second(row$(step)_${source}, row$(step)_${source + source_gap});

// Each row is read once, whole: rows that share a cache set would evict each other between partial reads.
@inline void transpose(const $T* from, tw_index from_stride, $T* to, tw_index to_stride)
@if bool
  $self<u8>(from, from_stride, to, to_stride);
@elif bytes > register_bytes
  for (int row = 0; row < $lanes; row += ${lanes / 2})
    for (int column = 0; column < $lanes; column += ${lanes / 2})
      $self<half>(from + row * from_stride + column, from_stride, to + column * to_stride + row, to_stride);
@else
@for row < lanes
  const $V row0_$row = $load(from + $row * from_stride);
@end
  $transposition
@for row < lanes
  $store(to + $row * to_stride, row${log2(lanes)}_$row);
@end
@end

@function void transpose_edge(const $T* from, tw_index from_stride, $T* to, tw_index to_stride, tw_index rows, tw_index columns)
  rows = $tw_min(rows, $lanes);
  columns = $tw_min(columns, $lanes);
@if !bool && bytes <= register_bytes && has_masked_moves
  if (rows * columns > $lanes) {
    const tw_lanes loaded = $tw_lanes_below(columns), stored = $tw_lanes_below(rows);
@for row < lanes
    const $V row0_$row = $load_masked(from + $tw_min($row, rows - 1) * from_stride, loaded);
@end
    $transposition
@for row < lanes
    if ($row < columns) $store_masked(to + $row * to_stride, row${log2(lanes)}_$row, stored);
@end
    return;
  }
@end
  for (tw_index column = 0; column < columns; ++column)
    _Pragma("GCC unroll 1")
    for (tw_index row = 0; row < rows; ++row) to[column * to_stride + row] = from[row * from_stride + column];
)template"
