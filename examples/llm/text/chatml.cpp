#include "text/chatml.h"

#include <fmt/core.h>
#include <tenweld/error.h>

namespace llm {
namespace {

constexpr std::string_view start_mark = "<|im_start|>";
constexpr std::string_view end_mark = "<|im_end|>";

Token token_for(const Tokenizer& tokenizer, std::string_view mark) {
  const std::string& chat_template = tokenizer.vocabulary().chat_template;
  const std::optional<Token> token = tokenizer.find_added(mark);
  if (token && (chat_template.empty() || chat_template.contains(mark))) return *token;
  throw tenweld::ValueError(fmt::format("--chat needs a model that uses ChatML; this one's {} has no {}",
                                        token ? "chat template" : "vocabulary", mark));
}

// A system message that the template holds as one piece of fixed text.
std::string usual_system_message(const std::string& chat_template) {
  const std::string source = replace_all(chat_template, R"(\n)", "\n");
  const std::string lead = fmt::format("{}system\n", start_mark);
  for (std::size_t at = source.find(lead); at != std::string::npos; at = source.find(lead, at)) {
    at += lead.size();
    const std::size_t end = source.find_first_of("<{}'\"", at);
    if (end != std::string::npos && source.compare(end, end_mark.size(), end_mark) == 0)
      return source.substr(at, end - at);
  }
  return {};
}

}  // namespace

ChatMl::ChatMl(const Tokenizer& tokenizer)
    : tokenizer_(tokenizer), start_(token_for(tokenizer, start_mark)), end_(token_for(tokenizer, end_mark)) {}

std::vector<Token> ChatMl::opening(const std::optional<std::string>& system) const {
  const std::string& chat_template = tokenizer_.vocabulary().chat_template;
  std::vector<Token> tokens;
  if (chat_template.empty() || chat_template.contains("bos_token")) tokens = tokenizer_.encode_prompt("");
  const std::string message = system.value_or(usual_system_message(chat_template));
  if (message.empty()) return tokens;
  start_message("system", message, tokens);
  end_message(tokens);
  return tokens;
}

void ChatMl::add_question(std::string_view text, std::vector<Token>& tokens) const {
  start_message("user", text, tokens);
  end_message(tokens);
  start_message("assistant", "", tokens);
}

void ChatMl::end_message(std::vector<Token>& tokens) const {
  tokens.push_back(end_);
  tokenizer_.encode_plain("\n", tokens);
}

void ChatMl::start_message(std::string_view role, std::string_view text, std::vector<Token>& tokens) const {
  tokens.push_back(start_);
  tokenizer_.encode_plain(fmt::format("{}\n{}", role, text), tokens);
}

}  // namespace llm
