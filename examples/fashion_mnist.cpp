// Trains a CNN on Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), from Debian's dataset-fashion-mnist.
//   fashion_mnist [EPOCHS [FOLDER]]
#include <tenweld/tenweld.h>
#include <unistd.h>
#include <zlib.h>

#include <charconv>
#include <chrono>

namespace tw = tenweld;

namespace {

constexpr int side = 28;
constexpr int batch_size = 64;

// A gzipped IDX file of bytes: a code, a big-endian extent for each axis, and the values.
tw::Tensor read_idx(const std::string& path, int rank) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw tw::FileError(path + ": can't open it; is dataset-fashion-mnist installed?", errno);
  std::vector<std::uint8_t> bytes;
  std::array<std::uint8_t, 1 << 16> block{};
  for (int count = 0; (count = gzread(file.get(), block.data(), block.size())) > 0;)
    bytes.insert(bytes.end(), block.begin(), block.begin() + count);

  const std::size_t header = 4 * (std::size_t{1} + rank);
  const auto word = [&](int at) {
    const std::uint8_t* first = bytes.data() + std::ptrdiff_t{4} * at;
    return std::int64_t{first[0]} << 24 | first[1] << 16 | first[2] << 8 | first[3];
  };
  if (bytes.size() < header || word(0) != 0x800 + rank)
    throw tw::FormatError(fmt::format("{}: not an IDX file of bytes with {} axes", path, rank));
  tw::Shape shape;
  for (int axis = 1; axis <= rank; ++axis) shape.emplace_back(word(axis));
  try {
    return tw::tensor<std::uint8_t>(std::span(bytes).subspan(header), shape);
  } catch (const tw::ShapeError&) {
    throw tw::FormatError(fmt::format("{}: its length doesn't fit the shape {}", path, shape));
  }
}

struct Examples {
  explicit Examples(const std::string& prefix)
      : images(read_idx(prefix + "-images-idx3-ubyte.gz", 3)),
        labels(read_idx(prefix + "-labels-idx1-ubyte.gz", 1)) {}

  tw::Tensor images, labels;
};

struct Cnn : tw::Module {
  tw::Conv first = child("first", tw::Conv(1, 32, {3, 3}, {.padding = 1}));
  tw::Conv second = child("second", tw::Conv(32, 64, {3, 3}, {.padding = 1}));
  tw::Linear hidden = child("hidden", tw::Linear(std::int64_t{64} * 7 * 7, 128));
  tw::Linear head = child("head", tw::Linear(128, 10));

  tw::Tensor operator()(const tw::Tensor& images) const {
    tw::Tensor x = tw::reshape((images.astype(tw::f32) - 73) / 90, {images.shape(0), 1, side, side});
    x = tw::relu(tw::max_pool(first(x), 2));
    x = tw::relu(tw::max_pool(second(x), 2));
    return head(tw::relu(hidden(tw::flatten(x, 1))));
  }
};

void show_progress(int epoch, std::int64_t done, std::int64_t total, double loss) {
  constexpr int width = 30;
  const std::string bar(width * done / total, '#');
  fmt::print("\repoch {} [{:<{}}] {}/{}  loss {:.3f}", epoch, bar, width, done, total, loss);
  std::fflush(stdout);
}

void train(int epochs, const std::string& folder) {
  const Examples training(folder + "/train");
  const Examples test(folder + "/t10k");
  const Cnn model;
  const tw::AdamW optimizer(model);

  // One program picks the batch, runs forward and backward, and updates the weights in place.
  const tw::Function step = tw::compile(
      [&](const tw::Tensor& chosen, const tw::Tensor& learning_rate) {
        const auto loss = tw::value_and_grad(
            [&] { return tw::cross_entropy(model(training.images[chosen]), training.labels[chosen]); },
            model.parameters());
        optimizer.step(loss.grad, learning_rate);
        return loss.value;
      },
      tw::Spec{tw::i64, {batch_size}}, tw::Spec::real());
  const tw::Dim start{"start"};
  const tw::Dim count{"count", batch_size};
  const tw::Function count_right = tw::compile(
      [&](const tw::Dim& first, const tw::Dim& size) {
        const tw::Slice part{first, first + size};
        return tw::sum(tw::argmax(model(test.images[part]), 1) == test.labels[part]);
      },
      start, count);

  const std::int64_t steps = training.images.shape(0).value() / batch_size;
  const std::int64_t tests = test.images.shape(0).value();
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    const auto began = std::chrono::steady_clock::now();
    const auto order = tw::permutation(training.images.shape(0)).to_vector<std::int64_t>();
    double total = 0;
    for (std::int64_t done = 0; done < steps;) {
      const double left =
          1 - static_cast<double>((epoch - 1) * steps + done) / static_cast<double>(epochs * steps);
      total += step(tw::borrow(&order[done * batch_size], {batch_size}), 2e-3 * left).item<double>();
      ++done;
      if (done == steps || (done % 16 == 0 && isatty(STDOUT_FILENO) != 0))
        show_progress(epoch, done, steps, total / static_cast<double>(done));
    }
    double right = 0;
    for (std::int64_t first = 0; first < tests; first += batch_size)
      right += count_right(first, std::min<std::int64_t>(batch_size, tests - first)).item<double>();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - began;
    fmt::print("  test accuracy {:.2f}%  {:.1f} s\n", 100 * right / static_cast<double>(tests), time.count());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view given = argc > 1 ? argv[1] : "2";
  int epochs = 0;
  if (argc > 3 || std::from_chars(given.begin(), given.end(), epochs).ptr != given.end() || epochs < 1)
    throw tw::ValueError("usage: fashion_mnist [EPOCHS [FOLDER]]");
  train(epochs, argc > 2 ? argv[2] : "/usr/share/datasets/fashion-mnist");
} catch (const tw::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
