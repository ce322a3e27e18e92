// nearest_tokens FILE.safetensors [ID...] [--save-queries FILE.npy]
// Embeds tokens with a language model's table, adds noise, and finds the nearest tokens by cosine.
#include <fmt/core.h>
#include <tenweld/tenweld.h>

#include <charconv>

namespace tw = tenweld;

namespace {

constexpr int neighbours = 5;

// Models name it differently, but it is the matrix with the most rows.
tw::Tensor token_table(const tw::TensorFile& file) {
  std::optional<tw::Tensor> table;
  for (const auto& [name, tensor] : file) {
    if (tensor.ndim() == 2 && (!table || tensor.shape(0).value() > table->shape(0).value())) table = tensor;
  }
  if (!table) throw tw::FormatError(file.path + ": it holds no matrix");
  return table->astype(tw::f32);
}

std::int64_t parse_id(std::string_view text) {
  std::int64_t id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  if (error != std::errc{} || end != text.end())
    throw tw::ValueError(fmt::format("\"{}\" is not a token id", text));
  return id;
}

// The floor gives a row of zeros, such as a padding token's, the cosine 0.
tw::Tensor lengths(const tw::Tensor& rows) {
  return tw::maximum(tw::sqrt(tw::sum(rows * rows, -1, true)), 1e-12);
}

tw::Tensor noisy_rows(const tw::Tensor& table, const std::vector<std::int64_t>& ids) {
  tw::seed(0);
  const tw::Tensor rows = tw::embedding(table, tw::tensor(ids));
  return rows + 0.5 * tw::stddev(rows, -1, true) * tw::randn(rows.shape());
}

void print_nearest(const tw::Tensor& table, const std::vector<std::int64_t>& ids, const tw::Tensor& queries) {
  const tw::Tensor cosines =
      tw::matmul(queries / lengths(queries), tw::transpose(table)) / tw::transpose(lengths(table));
  const tw::TopK best = tw::top_k(cosines, neighbours);
  tw::eval({best.indices, best.values});

  const std::vector<std::int64_t> tokens = best.indices.to_vector<std::int64_t>();
  const std::vector<float> values = best.values.to_vector<float>();
  for (std::size_t query = 0; query < ids.size(); ++query) {
    fmt::print("{:>6}:", ids[query]);
    for (std::size_t at = query * neighbours; at < (query + 1) * neighbours; ++at) {
      fmt::print(" {:>6} ({:.5f})", tokens[at], values[at]);
    }
    fmt::print("\n");
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 2)
    throw tw::ValueError("usage: nearest_tokens FILE.safetensors [ID...] [--save-queries FILE.npy]");
  std::vector<std::int64_t> ids;
  std::string queries_path;
  for (int at = 2; at < count; ++at) {
    if (std::string_view(arguments[at]) == "--save-queries" && at + 1 < count) {
      queries_path = arguments[++at];
    } else {
      ids.push_back(parse_id(arguments[at]));
    }
  }
  if (ids.empty()) ids = {262, 3797, 5822, 6342};

  const tw::Tensor table = token_table(tw::load(arguments[1]));
  const tw::Tensor queries = noisy_rows(table, ids);
  print_nearest(table, ids, queries);
  if (!queries_path.empty()) tw::save(queries_path, queries);
} catch (const tw::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
