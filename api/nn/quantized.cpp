#include <tenweld/elementwise.h>
#include <tenweld/linalg.h>
#include <tenweld/manipulation.h>
#include <tenweld/nn.h>
#include <tenweld/reduction.h>

#include "api/nn/block_formats.h"
#include "api/ops/primitives.h"

namespace tenweld {

using namespace detail;

Quantized::Quantized(Tensor bytes, BlockFormat format) : bytes_(std::move(bytes)), format_(format) {
  const BlockLayout layout = layout_of(format);
  if (bytes_.dtype() != u8) fail<TypeError>("Quantized", "got {}; blocks must be u8", bytes_.dtype());
  require_rank("Quantized", bytes_, 1);
  require_equal(bytes_.shape(-1) % layout.bytes, 0, "Quantized",
                "the last axis of {} must hold whole {} blocks, of {} bytes each", bytes_.shape(),
                layout.name, layout.bytes);
}

Shape Quantized::shape() const {
  const BlockLayout layout = layout_of(format_);
  return with_extent(bytes_.shape(), bytes_.ndim() - 1, bytes_.shape(-1) / layout.bytes * layout.values);
}

Tensor dequantize(const Quantized& x) {
  const Groups groups = unpack(x);
  const Tensor values = expand_dims(groups.scales, -1) * (groups.codes.astype(i32) - groups.zero).astype(f32);
  return flatten(groups.minimums.has_value() ? values - expand_dims(groups.minimums, -1) : values, -2);
}

Int8Blocks quantize_activations(const Tensor& x) {
  constexpr int block = 32;
  require_rank("quantize_activations", x, 1);
  require_equal(x.shape(-1) % block, 0, "quantize_activations",
                "the last axis of {} must be a multiple of {}", x.shape(), block);
  const Tensor blocks = in_runs(x.astype(f32), block);
  const Tensor largest = max(abs(blocks), -1);
  // In a block of zeros the products are NaN, which a cast makes 0.
  return {round(blocks * expand_dims(127 / largest, -1)).astype(i8), largest / 127};
}

Tensor nn::linear(const Int8Blocks& x, const Quantized& weight) {
  static constexpr std::string_view rule =
      "got the shape {} and a weight of {}; the weight must be [out, in]";
  const Tensor flat = flatten(x.codes, -2);
  if (weight.bytes().ndim() != 2) fail<ShapeError>("linear", rule, flat.shape(), weight.shape());
  require_equal(flat.shape(-1), weight.shape()[1], "linear", rule, flat.shape(), weight.shape());

  const Groups groups = unpack(weight);
  const Dim group = groups.codes.shape(-1);
  const Tensor codes = in_runs(flat, group).astype(i32);
  const Tensor scales = repeat(x.scales, x.codes.shape(-1) / group, -1);
  const Tensor totals = sum(codes, -1, false, i32);

  Tensor dots = sum_of_products("linear", expand_dims(codes, -3), groups.codes.astype(i32), {codes.ndim()});
  if (groups.zero != 0) dots = dots + expand_dims(totals * -groups.zero, -2);
  const Tensor result =
      sum_of_products("linear", expand_dims(scales, -2) * groups.scales, dots.astype(f32), {dots.ndim() - 1});
  return groups.minimums.has_value() ? result - nn::linear(scales * totals.astype(f32), groups.minimums)
                                     : result;
}

Tensor nn::embedding(const Quantized& table, const Tensor& ids) {
  require_rank("embedding", table.bytes(), 2);
  return dequantize({embedding(table.bytes(), ids), table.format()});
}

}  // namespace tenweld
