// classify_image MODEL.onnx IMAGE [LABELS.txt]
// Prints the five likeliest classes of a JPEG or PNG, by a model that was trained on ImageNet, such as
// ResNet.
#include <fmt/core.h>
#include <stb/stb_image.h>
#include <tenweld/tenweld.h>

#include <fstream>

namespace tw = tenweld;

namespace {

constexpr int side = 224;

// [height, width, 3]
tw::Tensor read_image(const std::string& path) {
  int width = 0;
  int height = 0;
  const std::shared_ptr<stbi_uc> pixels(stbi_load(path.c_str(), &width, &height, nullptr, 3),
                                        stbi_image_free);
  if (!pixels) throw tw::FormatError(fmt::format("{}: {}", path, stbi_failure_reason()));
  return tw::borrow(pixels.get(), tw::u8, {height, width, 3}, tw::Sharing::frozen, pixels);
}

// Each row averages the pixels under one of the result's, which are `step` apart about the image's centre.
tw::Tensor resampling(std::int64_t extent, double step) {
  const tw::Tensor centres = (tw::arange(side, tw::f32) - (side - 1) / 2.0) * step + (extent - 1) / 2.0;
  const tw::Tensor distances = tw::abs(tw::arange(extent, tw::f32) - tw::expand_dims(centres, 1));
  const tw::Tensor weights = tw::relu(1 - distances / std::max(step, 1.0));
  return weights / tw::sum(weights, 1, true);
}

// As these models were trained: the shorter side scaled to 256, the centre cut out, the colours standardised.
tw::Tensor prepare(const tw::Tensor& image) {
  const std::int64_t height = image.shape(0).value();
  const std::int64_t width = image.shape(1).value();
  const double step = static_cast<double>(std::min(height, width)) / 256;
  const tw::Tensor small =
      tw::einsum("yh,hwc,xw->cyx", resampling(height, step), image / 255, resampling(width, step));
  const tw::Tensor mean = tw::tensor({0.485F, 0.456F, 0.406F}, {1, 3, 1, 1});
  return (small - mean) / tw::tensor({0.229F, 0.224F, 0.225F}, {1, 3, 1, 1});
}

std::vector<std::string> read_labels(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw tw::ValueError(path + ": it can't be read");
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    labels.push_back(line);
  }
  return labels;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) {
    fmt::print(stderr, "usage: classify_image MODEL.onnx IMAGE [LABELS.txt]\n");
    return 2;
  }
  const std::vector<std::string> labels = argc == 4 ? read_labels(argv[3]) : std::vector<std::string>();
  const tw::Tensor pixels = prepare(read_image(argv[2]));

  const tw::onnx::Model model = tw::onnx::load(argv[1]);
  const tw::NamedTensors outputs = model.run({{model.inputs().at(0).name, pixels}});

  const tw::TopK best = tw::top_k(tw::softmax(tw::flatten(outputs.at(model.outputs().at(0).name))), 5);
  const std::vector<float> chances = best.values.to_vector<float>();
  const std::vector<std::size_t> classes = best.indices.to_vector<std::size_t>();
  for (std::size_t at = 0; at < classes.size(); ++at)
    fmt::print("{:6.2f}% {:4} {}\n", 100 * chances[at], classes[at],
               classes[at] < labels.size() ? labels[classes[at]] : "");
} catch (const std::exception& error) {
  fmt::print(stderr, "classify_image: {}\n", error.what());
  return 1;
}
