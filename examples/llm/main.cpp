// tenweld-llm runs a language model on Tenweld's public API. The model itself is in transformer.cpp.
#include <fmt/format.h>

#include <future>

#include "arguments.h"
#include "files/load.h"
#include "generate.h"
#include "text/unicode.h"

namespace llm {
namespace {

constexpr std::int64_t usual_context = 8192;
constexpr std::int64_t usual_new_tokens = 256;

std::optional<std::string> prompt_of(const Arguments& arguments) {
  if (!arguments.prompt_file) return arguments.prompt;
  return replace_all(without_byte_order_mark(MappedBytes(*arguments.prompt_file).bytes), "\r\n", "\n");
}

std::unique_ptr<const Tokenizer> tokenizer_of(const Arguments& arguments) {
  return std::make_unique<const Tokenizer>(load_vocabulary(arguments.tokenizer.value_or(arguments.model)));
}

// `needed` is a context that the task is known to take.
Model model_of(const Arguments& arguments, std::int64_t needed = 0) {
  Model model = load_model(arguments.model);
  Config& config = model.config;
  const std::int64_t context =
      arguments.context.value_or(std::max(needed, std::min(config.context, usual_context)));
  if (context > config.context)
    throw tw::ValueError(
        fmt::format("a context of {} tokens is more than this model's {}", context, config.context));
  if (needed > context)
    throw tw::ValueError(fmt::format("{} tokens don't fit in a context of {}", needed, context));
  config.context = context;
  if (arguments.quantize) quantize(model, *arguments.quantize);
  config.precision = arguments.precision.value_or(config.precision);
  return model;
}

void print_tokens(const Arguments& arguments) {
  const auto tokenizer = tokenizer_of(arguments);
  const std::string prompt = prompt_of(arguments).value_or("");
  std::vector<Token> tokens;
  if (arguments.chats) {
    const ChatMl format(*tokenizer);
    tokens = format.opening(arguments.system);
    format.add_question(prompt, tokens);
  } else {
    tokens = tokenizer->encode_prompt(prompt);
  }
  fmt::print("{}\n", fmt::join(tokens, ","));
}

void save_logits(const Arguments& arguments) {
  const std::vector<Token> tokens =
      arguments.token_ids.empty() ? tokenizer_of(arguments)->encode_prompt(prompt_of(arguments).value_or(""))
                                  : arguments.token_ids;
  const Model model = model_of(arguments, std::ssize(tokens));
  for (const Token token : tokens) {
    if (token < 0 || token >= model.config.vocabulary)
      throw tw::IndexError(
          fmt::format("the token id {} is not from 0 to {}", token, model.config.vocabulary - 1));
  }
  tw::save(*arguments.logits_file, Session(model).feed_for_all_logits(tokens));
}

void write_text(const Arguments& arguments) {
  auto loading = std::async(std::launch::async, tokenizer_of, std::cref(arguments));
  const std::optional<std::string> prompt = prompt_of(arguments);
  Session session(model_of(arguments));
  Sampler sampler(session.vocabulary(), arguments.sampling);
  const auto tokenizer = loading.get();
  const Generation generation{session, sampler, *tokenizer,
                              arguments.new_tokens.value_or(arguments.chats ? 0 : usual_new_tokens)};
  if (arguments.chats) return chat(generation, arguments.system, prompt);
  complete(generation, prompt.value_or(""));
}

void run(const Arguments& arguments) {
  if (arguments.threads != 0) tw::set_threads(arguments.threads);
  if (arguments.tokenizes) return print_tokens(arguments);
  if (arguments.logits_file) return save_logits(arguments);
  if (arguments.explains) return fmt::print("{}", compile_transformer(model_of(arguments)).explain());
  if (!arguments.benchmark) return write_text(arguments);
  const Benchmark& benchmark = *arguments.benchmark;
  Session session(
      model_of(arguments, benchmark.depth + std::max(benchmark.prompt_tokens, benchmark.new_tokens)));
  run_benchmark(session, benchmark);
}

}  // namespace
}  // namespace llm

int main(int count, char** words) {
  try {
    llm::run(llm::parse_arguments(count, words));
  } catch (const std::exception& error) {
    fmt::print(stderr, "tenweld-llm: {}\n", error.what());
    return 1;
  }
}
