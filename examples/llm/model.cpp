#include "model.h"

namespace llm {
namespace {

void convert(Matrix& matrix, tw::BlockFormat format) {
  const auto* const blocks = std::get_if<tw::Quantized>(&matrix);
  if (blocks != nullptr && blocks->format() == format) return;
  const tw::Tensor values = values_of(matrix);
  if (values.shape(1).value() % tw::layout_of(format).values != 0) return;
  const tw::Quantized converted = tw::quantize(values, format);
  tw::eval(converted.bytes());
  matrix = converted;
}

}  // namespace

tw::Tensor values_of(const Matrix& matrix) {
  const auto* const blocks = std::get_if<tw::Quantized>(&matrix);
  return blocks != nullptr ? tw::dequantize(*blocks) : std::get<tw::Tensor>(matrix).astype(tw::f32);
}

void quantize(Model& model, tw::BlockFormat format) {
  convert(model.token_embedding, tw::BlockFormat::q8_0);
  if (model.output) convert(*model.output, tw::BlockFormat::q8_0);
  for (Layer& layer : model.layers) {
    for (Linear* linear :
         {&layer.query, &layer.key, &layer.value, &layer.attention_output, &layer.up, &layer.down})
      convert(linear->weight, format);
    if (layer.gate) convert(layer.gate->weight, format);
  }
  model.config.precision = Precision::reduced;
}

}  // namespace llm
