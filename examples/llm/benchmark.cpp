#include "benchmark.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "stopwatch.h"

namespace llm {
namespace {

// Where one call's time goes, with the layers' equal kernels added up.
void print_profile(const tw::Program& program, std::span<const Token> tokens, std::int64_t position) {
  const std::int64_t count = std::min(std::ssize(tokens), most_tokens_a_call);
  const std::array<tw::Argument, 3> arguments{tw::View{tokens.data(), tw::i32, std::span(&count, 1)},
                                              tw::Scalar(position), tw::Scalar(1)};
  std::vector<double> seconds = program.profile(arguments);
  for (int repeat = 0; repeat < 4; ++repeat)
    std::ranges::transform(seconds, program.profile(arguments), seconds.begin(), std::ranges::min);

  struct Row {
    std::string description;
    int calls = 0;
    double seconds = 0;
  };
  std::vector<Row> rows;
  std::map<std::string, std::size_t> row_of;
  for (std::size_t at = 0; const tw::Kernel& kernel : program.kernels(arguments)) {
    const auto [found, is_new] = row_of.try_emplace(kernel.name, rows.size());
    if (is_new) rows.push_back({kernel.name});
    ++rows[found->second].calls;
    rows[found->second].seconds += seconds[at++];
  }
  const double total = std::reduce(seconds.begin(), seconds.end());
  fmt::print(stderr, "{} tokens from position {}: {:.1f} us\n", count, position, total * 1e6);
  for (const Row& row : rows) {
    fmt::print(stderr, "{:6.1f}% {:4} x {:9.2f} us  {}\n", 100 * row.seconds / total, row.calls,
               row.seconds * 1e6 / row.calls, row.description);
  }
}

}  // namespace

void run_benchmark(Session& session, const Benchmark& benchmark) {
  std::minstd_rand random;
  const auto random_tokens = [&](std::int64_t count) {
    std::vector<Token> tokens(count);
    std::ranges::generate(tokens, [&] { return static_cast<Token>(random() % session.vocabulary()); });
    return tokens;
  };
  const auto tokens_a_second = [&](std::int64_t count, std::int64_t at_once) {
    if (count == 0) return 0.0;
    const std::vector<Token> tokens = random_tokens(count);
    std::vector<double> rates;
    for (int repeat = 0; repeat <= benchmark.repeats; ++repeat) {
      session.rewind(benchmark.depth);
      const Stopwatch stopwatch;
      for (std::int64_t at = 0; at < count; at += at_once)
        session.feed(std::span(tokens).subspan(at, at_once));
      if (repeat > 0) rates.push_back(static_cast<double>(count) / stopwatch.seconds());
    }
    if (benchmark.profiles)
      print_profile(session.program(), std::span(tokens).first(at_once), benchmark.depth + count - at_once);
    std::ranges::sort(rates);
    return rates[rates.size() / 2];
  };

  if (benchmark.depth > 0) session.feed(random_tokens(benchmark.depth));
  const double prefill = tokens_a_second(benchmark.prompt_tokens, benchmark.prompt_tokens);
  const double decode = tokens_a_second(benchmark.new_tokens, 1);
  if (benchmark.as_json) {
    fmt::print("{{\"prefill_tokens_per_s\": {:.2f}, \"decode_tokens_per_s\": {:.2f}}}\n", prefill, decode);
  } else {
    fmt::print("prefill: {:.1f} tokens/s\ndecode: {:.1f} tokens/s\n", prefill, decode);
  }
}

}  // namespace llm
