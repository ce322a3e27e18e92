#pragma once

#include <tenweld/tensor.h>

#include <string_view>

namespace tenweld {

// The block formats of GGUF files, byte for byte.
enum class BlockFormat : std::uint8_t { q8_0, q4_0, q4_1, q5_0, q5_1, q4_k, q5_k, q6_k };

struct BlockLayout {
  std::string_view name;
  std::int64_t values, bytes;  // in one block
};
BlockLayout layout_of(BlockFormat format);
// Throws ValueError, which lists the names, for any other.
BlockFormat block_format_named(std::string_view name);

// Floats that stay compressed, in blocks along the last axis.
class Quantized {
 public:
  // `bytes` is u8, and its last axis holds whole blocks.
  Quantized(Tensor bytes, BlockFormat format);

  // Of the floats.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] BlockFormat format() const { return format_; }
  [[nodiscard]] const Tensor& bytes() const { return bytes_; }

 private:
  Tensor bytes_;
  BlockFormat format_;
};

// To q8_0 or q4_0.
Quantized quantize(const Tensor& x, BlockFormat format);
// f32. It is lazy like any Tensor, so a matmul that takes it reads the compressed bytes.
Tensor dequantize(const Quantized& x);

// Activations rounded to 8 bits, for integer dot products.
struct Int8Blocks {
  Tensor codes;   // i8 [..., blocks, 32]
  Tensor scales;  // f32 [..., blocks]
};
Int8Blocks quantize_activations(const Tensor& x);

inline namespace nn {

// The weight is [out, in]. Gives f32.
Tensor linear(const Int8Blocks& x, const Quantized& weight);
Tensor embedding(const Quantized& table, const Tensor& ids);

}  // namespace nn
}  // namespace tenweld
