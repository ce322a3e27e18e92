// Each block format is a tensor expression on the bytes of its blocks, [..., blocks, bytes].
#include "api/nn/block_formats.h"

#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/manipulation.h>
#include <tenweld/reduction.h>

#include <array>

#include "api/ops/primitives.h"

namespace tenweld {

using namespace detail;

namespace {

Tensor part(const Tensor& bytes, int first, int count) {
  return sliced_along(bytes, bytes.ndim() - 1, first, count);
}

Tensor half_at(const Tensor& blocks, int first) {
  const Tensor bits = part(blocks, first, 1).astype(u16) | part(blocks, first + 1, 1).astype(u16) << 8;
  return bitcast(bits, f16).astype(f32);
}

Tensor bytes_of_half(const Tensor& x) {
  return (bitcast(x.astype(f16), u16) >> arange(0, 16, 8, u16)).astype(u8);
}

// Each run of bytes holds 8 / bits runs of values, the first of them in its lowest bits.
Tensor fields(const Tensor& bytes, int run, int bits) {
  const Tensor shifts = expand_dims(arange(0, 8, bits, u8), -1);
  return flatten((expand_dims(in_runs(bytes, run), -2) >> shifts) & ((1 << bits) - 1), -3);
}

Tensor as_fields(const Tensor& values, int run, int bits) {
  const Tensor shifts = expand_dims(arange(0, 8, bits, u8), -1);
  return sum(in_runs(values, run) << shifts, -2, false, u8);
}

// A byte holds the fifth bits of eight neighbours. Dealt into four bytes, which is done once for a constant,
// one shift finds those of a whole word.
Tensor five_bit_codes(const Tensor& blocks, int first) {
  const Tensor dealt = as_fields(fields(part(blocks, first, 4), 1, 1), 4, 1);
  return fields(part(blocks, first + 4, 16), 16, 4) | fields(dealt, 4, 1) << 4;
}

// Eight scales and eight minimums of 6 bits. The last four of each borrow the top bits of the first four.
Groups with_six_bit_scales(const Tensor& blocks, const Tensor& codes) {
  const auto eight = [&](int which) {
    const Tensor first = part(blocks, 4 + 4 * which, 4);
    const Tensor last = ((part(blocks, 12, 4) >> 4 * which) & 15) | (first >> 6) << 4;
    return half_at(blocks, 2 * which) * concat({first & 63, last}, -1).astype(f32);
  };
  return {.codes = codes, .scales = eight(0), .minimums = eight(1)};
}

Tensor pack_q8_0(const Tensor& x) {
  const Tensor scale = max(abs(x), -1, true) / 127;
  const Tensor scaled = x * (1 / scale);
  const Tensor rounded = trunc(scaled) + trunc(2 * (scaled - trunc(scaled)));  // halves go away from zero
  return concat({bytes_of_half(scale), bitcast(rounded.astype(i8), u8)}, -1);
}

Tensor pack_q4_0(const Tensor& x) {
  const Tensor high = max(x, -1, true);
  const Tensor low = min(x, -1, true);
  const Tensor scale = where(high >= -low, high, low) / -8;
  const Tensor codes = minimum((x * where(scale == 0, 0, 1 / scale) + 8.5).astype(u8), 15);
  return concat({bytes_of_half(scale), as_fields(codes, 16, 4)}, -1);
}

struct Format {
  BlockLayout layout;
  // Gives a block's codes along one axis, and its scales along one.
  Groups (*unpack)(const Tensor& blocks);
  Tensor (*pack)(const Tensor& floats) = nullptr;
};

// In the order of BlockFormat.
const std::array<Format, 8> formats{{
    {{"q8_0", 32, 34},
     [](const Tensor& b) { return Groups{bitcast(part(b, 2, 32), i8), half_at(b, 0)}; },
     pack_q8_0},
    {{"q4_0", 32, 18},
     [](const Tensor& b) { return Groups{fields(part(b, 2, 16), 16, 4), half_at(b, 0), 8}; },
     pack_q4_0},
    {{"q4_1", 32, 20},
     [](const Tensor& b) { return Groups{fields(part(b, 4, 16), 16, 4), half_at(b, 0), 0, -half_at(b, 2)}; }},
    {{"q5_0", 32, 22}, [](const Tensor& b) { return Groups{five_bit_codes(b, 2), half_at(b, 0), 16}; }},
    {{"q5_1", 32, 24},
     [](const Tensor& b) { return Groups{five_bit_codes(b, 4), half_at(b, 0), 0, -half_at(b, 2)}; }},
    {{"q4_k", 256, 144},
     [](const Tensor& b) { return with_six_bit_scales(b, fields(part(b, 16, 128), 32, 4)); }},
    {{"q5_k", 256, 176},
     [](const Tensor& b) {
       return with_six_bit_scales(b, fields(part(b, 48, 128), 32, 4) | fields(part(b, 16, 32), 32, 1) << 4);
     }},
    {{"q6_k", 256, 210},
     [](const Tensor& b) {
       return Groups{fields(part(b, 0, 128), 64, 4) | fields(part(b, 128, 64), 32, 2) << 4,
                     half_at(b, 208) * bitcast(part(b, 192, 16), i8).astype(f32), 32};
     }},
}};

const Format& format_of(BlockFormat format) { return formats.at(static_cast<std::size_t>(format)); }

}  // namespace

Tensor detail::in_runs(const Tensor& x, const Dim& length) {
  Shape shape = with_extent(x.shape(), x.ndim() - 1, x.shape(-1) / length);
  shape.push_back(length);
  return reshaped(x, std::move(shape));
}

Groups detail::unpack(const Quantized& x) {
  const Format& format = format_of(x.format());
  Groups groups = format.unpack(in_runs(x.bytes(), format.layout.bytes));
  groups.codes = in_runs(flatten(groups.codes, -2), format.layout.values / groups.scales.shape(-1));
  groups.scales = flatten(groups.scales, -2);
  if (groups.minimums.has_value()) groups.minimums = flatten(groups.minimums, -2);
  return groups;
}

BlockLayout layout_of(BlockFormat format) { return format_of(format).layout; }

BlockFormat block_format_named(std::string_view name) {
  std::string names;
  for (const Format& format : formats) {
    if (format.layout.name == name) return static_cast<BlockFormat>(&format - formats.data());
    names += fmt::format(" {}", format.layout.name);
  }
  fail<ValueError>("Quantized", "there is no format {}; there are{}", name, names);
}

Quantized quantize(const Tensor& x, BlockFormat format) {
  const auto& [layout, unpack, pack] = format_of(format);
  if (pack == nullptr) fail<TypeError>("quantize", "can't write {}; it writes q8_0 and q4_0", layout.name);
  require_rank("quantize", x, 1);
  require_equal(x.shape(-1) % layout.values, 0, "quantize", "the last axis of {} must be a multiple of {}",
                x.shape(), layout.values);
  return {flatten(pack(in_runs(x.astype(f32), layout.values)), -2), format};
}

}  // namespace tenweld
