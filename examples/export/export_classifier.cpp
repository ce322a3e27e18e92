// Exports a small text classifier as C: export_classifier DIRECTORY [TARGET]. classify.c calls it.
#include <tenweld/tenweld.h>

namespace tw = tenweld;

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) throw tw::ValueError("usage: export_classifier DIRECTORY [TARGET]");
  tw::seed(0);
  const tw::Tensor table = tw::randn({256, 64});
  const tw::Tensor hidden = tw::randn({64, 128}) * 0.2;
  const tw::Tensor head = tw::randn({128, 4}) * 0.2;

  const tw::Dim length{"length"};
  const tw::Function classify = tw::compile(
      [&](const tw::Tensor& text) {
        const tw::Tensor features = tw::gelu(tw::matmul(tw::embedding(table, text), hidden));
        return tw::softmax(tw::matmul(tw::mean(features, 0), head), -1);
      },
      tw::Spec{tw::u8, {length}, "text"});
  tw::export_c(classify, argv[1], "classifier",
               {.target = argc == 3 ? argv[2] : "", .output_names = {"probabilities"}});

  const tw::Tensor hello = tw::tensor<std::uint8_t>({'h', 'e', 'l', 'l', 'o'});
  for (const float probability : classify(hello).to_vector<float>()) fmt::print("{:.9g}\n", probability);
} catch (const tw::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
