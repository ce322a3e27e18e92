#include "arguments.h"

#include <CLI/CLI.hpp>

namespace llm {
namespace {

const CLI::Range count_from_0(0, INT32_MAX);
const CLI::Range count_from_1(1, INT32_MAX);

// CLI::Range lets NaN through.
CLI::Validator number_up_to(double most) {
  return CLI::Range(0.0, most) &
         CLI::Validator(
             [](const std::string& text) {
               return std::isnan(std::strtod(text.c_str(), nullptr)) ? "it is not a number" : "";
             },
             "");
}

template <typename T>
CLI::Option* add_choice(CLI::App& app, const std::string& name, std::map<std::string, T> choices,
                        std::function<void(T)> set, const std::string& help) {
  return app
      .add_option_function<std::string>(
          name, [=](const std::string& word) { set(choices.at(word)); }, help)
      ->check(CLI::IsMember(choices));
}

void add_model_options(CLI::App& app, Arguments& arguments) {
  app.add_option("model", arguments.model, "A Hugging Face folder, a GGUF file, or a llama2.c .bin")
      ->required();
  app.add_option("-z,--tokenizer", arguments.tokenizer,
                 "A tokenizer.json or tokenizer.bin; by default, the model's");
  app.add_option("-c,--context", arguments.context,
                 "Tokens that the context holds; by default the model's, up to 8192")
      ->check(count_from_1);
  app.add_option("-j,--threads", arguments.threads, "By default, one for each physical core")
      ->check(CLI::Range(0, 1024));
  add_choice<tw::BlockFormat>(
      app, "--quantize", {{"q8_0", tw::BlockFormat::q8_0}, {"q4_0", tw::BlockFormat::q4_0}},
      [&](tw::BlockFormat format) { arguments.quantize = format; }, "Convert the weights at load");
  add_choice<Precision>(
      app, "--precision", {{"full", Precision::full}, {"reduced", Precision::reduced}},
      [&](Precision precision) { arguments.precision = precision; },
      "Arithmetic in f32, or as narrow as the weights; by default reduced for --quantize and for GGUF that "
      "is not f32");
}

void add_text_options(CLI::App& app, Arguments& arguments) {
  CLI::Option* const prompt =
      app.add_option("-i,--prompt", arguments.prompt, "Text to continue, or a chat's first message");
  app.add_option("-f,--prompt-file", arguments.prompt_file, "The same, from a file")->excludes(prompt);
  app.add_option("-n,--new-tokens", arguments.new_tokens,
                 "The most to write; 0 for no limit. By default 256, and no limit in a chat")
      ->check(count_from_0);
  app.add_option("-t,--temperature", arguments.sampling.temperature, "0 always takes the likeliest token")
      ->check(number_up_to(1000))
      ->capture_default_str();
  app.add_option("-p,--top-p", arguments.sampling.top_p,
                 "Draw from the likeliest tokens that make up this probability")
      ->check(number_up_to(1))
      ->capture_default_str();
  app.add_option("-s,--seed", arguments.sampling.seed, "By default, a new one at each run");
  app.add_flag("--chat", arguments.chats, "Reply to each line of the standard input; for ChatML models");
  add_choice<bool>(
      app, "-m,--mode", {{"generate", false}, {"chat", true}},
      [&](bool chats) { arguments.chats = arguments.chats || chats; }, "llama2.c's spelling of --chat");
  app.add_option("-y,--system", arguments.system, "A chat's system message; by default, the model's");
}

}  // namespace

Arguments parse_arguments(int count, char** words) {
  Arguments arguments;
  CLI::App app("Runs a language model on kernels that Tenweld generates.", "tenweld-llm");
  add_model_options(app, arguments);
  add_text_options(app, arguments);

  Benchmark benchmark;
  std::vector<std::int64_t> lengths;
  CLI::Option* const bench = app.add_option("--bench", lengths, "Time a prompt, and new tokens one at a time")
                                 ->delimiter(',')
                                 ->allow_extra_args(false)
                                 ->check(count_from_0)
                                 ->option_text("PROMPT_TOKENS,NEW_TOKENS");
  app.add_option("--depth", benchmark.depth, "Tokens in the context before each timing")
      ->check(count_from_0)
      ->needs(bench);
  app.add_option("--repeats", benchmark.repeats, "Timings to take the median of")
      ->check(count_from_1)
      ->capture_default_str()
      ->needs(bench);
  app.add_flag("--json", benchmark.as_json, "Print the timings as JSON")->needs(bench);
  app.add_flag("--profile", benchmark.profiles, "Print each kernel's time too")->needs(bench);

  CLI::Option* const ids =
      app.add_option("--token-ids", arguments.token_ids, "A prompt as ids, such as 1,2,3")
          ->delimiter(',')
          ->allow_extra_args(false)
          ->excludes("-i", "-f");
  CLI::Option* const logits = app.add_option("--logits", arguments.logits_file,
                                             "Save the logits at every position of the prompt, as npy");
  ids->needs(logits);
  CLI::Option* const tokenize =
      app.add_flag("--tokenize", arguments.tokenizes, "Print the prompt's token ids")
          ->excludes(bench, logits);
  app.add_flag("--explain", arguments.explains, "Describe the kernels")->excludes(bench, logits, tokenize);
  bench->excludes(logits, "--chat");

  try {
    app.parse(count, words);
    if (*bench && lengths.size() != 2)
      throw CLI::ValidationError("--bench", "it takes two counts, such as 512,64");
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  if (*bench) {
    benchmark.prompt_tokens = lengths[0];
    benchmark.new_tokens = lengths[1];
    arguments.benchmark = benchmark;
  }
  return arguments;
}

}  // namespace llm
