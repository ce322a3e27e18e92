#include "text/merger.h"

#include <fmt/core.h>

#include <algorithm>
#include <queue>

#include "text/unicode.h"

namespace llm {
namespace {

std::uint64_t key_of(Token left, Token right) {
  return static_cast<std::uint64_t>(left) << 32 | static_cast<std::uint64_t>(right);
}

}  // namespace

Merger::Merger(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {
  ids_.reserve(vocabulary.pieces.size());
  for (Token id = 0; id < std::ssize(vocabulary.pieces); ++id) {
    // Left out, so that no text can merge into one.
    if (vocabulary.pieces[id].kind != Piece::Kind::control) ids_.emplace(vocabulary.pieces[id].text, id);
  }
  for (int byte = 0; byte < 256 && vocabulary.falls_back_to_bytes; ++byte)
    byte_tokens_[byte] = find(fmt::format("<0x{:02X}>", byte));
  if (!vocabulary.merges) return;
  merges_.reserve(vocabulary.merges->size());
  for (float rank = 0; const Merge& merge : *vocabulary.merges) {
    const auto left = find(merge.left);
    const auto right = find(merge.right);
    const auto both = find(merge.left + merge.right);
    if (left && right && both) merges_[key_of(*left, *right)] = {rank++, *both};
  }
}

std::optional<Token> Merger::find(std::string_view text) const {
  const auto found = ids_.find(text);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Merger::Result> Merger::merged(Token left, Token right) const {
  if (vocabulary_.merges) {
    const auto found = merges_.find(key_of(left, right));
    return found == merges_.end() ? std::nullopt : std::optional(found->second);
  }
  const auto both = find(vocabulary_.pieces[left].text + vocabulary_.pieces[right].text);
  return both ? std::optional(Result{-vocabulary_.pieces[*both].score, *both}) : std::nullopt;
}

std::vector<Token> Merger::characters_of(std::string_view word) const {
  const auto byte_token = [&](char byte) { return byte_tokens_[static_cast<unsigned char>(byte)]; };
  std::vector<Token> tokens;
  while (!word.empty()) {
    std::string_view character = word;
    take_character(word);
    character.remove_suffix(word.size());
    if (const auto token = find(character)) {
      tokens.push_back(*token);
    } else if (std::ranges::all_of(character, [&](char byte) { return byte_token(byte).has_value(); })) {
      for (const char byte : character) tokens.push_back(*byte_token(byte));
    } else if (vocabulary_.unknown) {
      const bool is_joined =
          vocabulary_.joins_unknowns && !tokens.empty() && tokens.back() == vocabulary_.unknown;
      if (!is_joined) tokens.push_back(*vocabulary_.unknown);
    }
  }
  return tokens;
}

void Merger::encode(std::string_view word, std::vector<Token>& tokens) const {
  if (const auto whole = vocabulary_.prefers_whole_words ? find(word) : std::nullopt)
    return tokens.push_back(*whole);

  // A linked list, and a heap of the merges that are possible in it: SentencePiece's word is the whole text.
  constexpr Token gone = -1;
  struct Link {
    Token token;
    std::int64_t previous, next;
  };
  struct Candidate {
    float rank;
    std::int64_t at;
    Token left, right, both;
    auto operator<=>(const Candidate&) const = default;
  };
  std::vector<Link> links;
  for (const Token token : characters_of(word))
    links.push_back({token, std::ssize(links) - 1, std::ssize(links) + 1});
  const std::int64_t count = std::ssize(links);
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  const auto token_after = [&](std::int64_t at) {
    return links[at].next < count ? links[links[at].next].token : gone;
  };
  const auto consider = [&](std::int64_t at) {
    if (at < 0 || token_after(at) == gone) return;
    if (const auto result = merged(links[at].token, token_after(at)))
      candidates.push({result->rank, at, links[at].token, token_after(at), result->token});
  };
  for (std::int64_t at = 0; at < count; ++at) consider(at);
  while (!candidates.empty()) {
    const Candidate best = candidates.top();
    candidates.pop();
    Link& link = links[best.at];
    if (link.token != best.left || token_after(best.at) != best.right) continue;
    link.token = best.both;
    links[link.next].token = gone;
    link.next = links[link.next].next;
    if (link.next < count) links[link.next].previous = best.at;
    consider(link.previous);
    consider(best.at);
  }
  for (std::int64_t at = 0; at < count; at = links[at].next) tokens.push_back(links[at].token);
}

}  // namespace llm
