#include "text/unicode.h"

#include <fmt/core.h>
#include <tenweld/error.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <utility>

namespace llm {
namespace {

constexpr std::string_view replacement = "\uFFFD";

}  // namespace

std::int32_t take_character(std::string_view& text) {
  std::size_t length = 0;
  UChar32 character = 0;
  U8_NEXT(text.data(), length, text.size(), character);  // NOLINT(bugprone-*)
  text.remove_prefix(length);
  return character;
}

std::string spell(std::int32_t character) {
  std::string text;
  return icu::UnicodeString(character).toUTF8String(text);
}

void require_utf8(std::string_view text, std::string_view what) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t offset = text.size() - rest.size();
    if (take_character(rest) < 0)
      throw tenweld::ValueError(fmt::format("{} is not UTF-8, at byte {}", what, offset));
  }
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\uFEFF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string_view without_leading_space(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && u_isUWhiteSpace(take_character(rest)) != 0;)
    text = rest;
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  std::size_t length = 0;
  for (std::string_view rest = text; !rest.empty();) {
    if (u_isUWhiteSpace(take_character(rest)) == 0) length = text.size() - rest.size();
  }
  return text.substr(0, length);
}

std::string compose(std::string_view text) {
  std::string composed;
  icu::StringByteSink<std::string> sink(&composed);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* const normalizer = icu::Normalizer2::getNFCInstance(status);
  if (U_SUCCESS(status) != 0) normalizer->normalizeUTF8(0, text, sink, nullptr, status);
  if (U_FAILURE(status) != 0)
    throw tenweld::Error(fmt::format("can't normalise text: {}", u_errorName(status)));
  return composed;
}

std::string CharacterStream::push(std::string_view bytes) {
  pending_ += bytes;
  std::string whole;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    std::string_view after = rest;
    const bool is_character = take_character(after) >= 0;
    if (!is_character && after.empty()) break;  // the next bytes may complete it
    whole += is_character ? rest.substr(0, rest.size() - after.size()) : replacement;
    rest = after;
  }
  pending_.erase(0, pending_.size() - rest.size());
  return whole;
}

std::string CharacterStream::finish() {
  return std::string(std::exchange(pending_, {}).empty() ? "" : replacement);
}

}  // namespace llm
