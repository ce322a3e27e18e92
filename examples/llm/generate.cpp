#include "generate.h"

#include <fmt/core.h>
#include <tenweld/error.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "stopwatch.h"
#include "text/unicode.h"

namespace llm {
namespace {

void show(std::string_view text) {
  if (!(std::cout << text << std::flush)) throw tw::Error("can't write to the standard output");
}

struct Pace {
  std::int64_t tokens = 0;
  double seconds = 0;

  [[nodiscard]] double rate() const { return tokens == 0 ? 0 : static_cast<double>(tokens) / seconds; }
};

class Writer {
 public:
  explicit Writer(const Generation& generation)
      : generation_(generation), stops_(generation.tokenizer.vocabulary().stops) {}

  void stop_at(Token token) { stops_.push_back(token); }

  // Feeds `unread`, prints `echo`, and writes until a stop token or the limit. `unread` is left with the last
  // token if the model has not read it yet. False if the context is full.
  bool write(std::vector<Token>& unread, std::string_view echo, bool starts_text) {
    const Stopwatch reading;
    tw::Tensor logits = generation_.session.feed(unread);
    prompts_ = {prompts_.tokens + std::ssize(unread), prompts_.seconds + reading.seconds()};
    show(echo);

    const Stopwatch writing;
    CharacterStream stream;
    bool has_room = true;
    for (std::int64_t written = 1;; ++written, ++steps_.tokens) {
      const Token token = generation_.sampler.choose(logits);
      unread.clear();
      if (std::ranges::contains(stops_, token)) break;
      unread.push_back(token);
      ++written_;
      show(stream.push(text_of(token, starts_text && written == 1)));
      if (written == generation_.most_tokens) break;
      has_room = generation_.session.room() > 0;
      if (!has_room) break;
      logits = generation_.session.feed(unread);
    }
    steps_.seconds += writing.seconds();
    show(stream.finish() + "\n");
    return has_room;
  }

  void report(bool has_room) const {
    if (!has_room)
      fmt::print(stderr, "The context is full: it holds {} tokens.\n", generation_.session.context());
    fmt::print(stderr, "Read {} tokens at {:.1f} tokens/s, and wrote {} at {:.1f} tokens/s.\n",
               prompts_.tokens, prompts_.rate(), written_, steps_.rate());
  }

 private:
  [[nodiscard]] std::string text_of(Token token, bool starts_text) const {
    const std::string text = generation_.tokenizer.decode(token);
    const bool has_prefix = generation_.tokenizer.vocabulary().space_prefix != SpacePrefix::never;
    return text.substr(starts_text && has_prefix && text.starts_with(' ') ? 1 : 0);
  }

  const Generation& generation_;
  std::vector<Token> stops_;
  Pace prompts_, steps_;
  std::int64_t written_ = 0;
};

// The next line that is not empty.
std::optional<std::string> read_message() {
  for (std::string line;;) {
    if (isatty(STDIN_FILENO) != 0) fmt::print(stderr, "> ");
    if (!std::getline(std::cin, line)) return {};
    if (line.ends_with('\r')) line.pop_back();
    if (const std::string_view text = without_byte_order_mark(line); !text.empty()) return std::string(text);
  }
}

}  // namespace

void complete(const Generation& generation, const std::string& prompt) {
  std::vector<Token> tokens = generation.tokenizer.encode_prompt(prompt);
  if (tokens.empty()) {
    const std::optional<Token> begin = generation.tokenizer.vocabulary().begin;
    if (!begin) throw tw::ValueError("this model has no token that begins a text; give a prompt with -i");
    tokens.push_back(*begin);
  }
  Writer writer(generation);
  writer.report(writer.write(tokens, prompt, prompt.empty()));
}

void chat(const Generation& generation, const std::optional<std::string>& system,
          const std::optional<std::string>& first_message) {
  const ChatMl format(generation.tokenizer);
  Writer writer(generation);
  writer.stop_at(format.end());
  std::vector<Token> unread = format.opening(system);
  bool has_room = true;
  for (auto message = first_message ? first_message : read_message(); message; message = read_message()) {
    format.add_question(*message, unread);
    has_room = writer.write(unread, "", false);
    if (!has_room) break;
    format.end_message(unread);
  }
  writer.report(has_room);
}

}  // namespace llm
