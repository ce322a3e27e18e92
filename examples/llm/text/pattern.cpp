#include "text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>
#include <tenweld/error.h>

#include <array>

namespace llm {
namespace {

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

[[noreturn]] void fail(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  throw tenweld::FormatError(
      fmt::format("the tokenizer's pattern fails: {}", reinterpret_cast<const char*>(message.data())));
}

// PCRE2's \s also takes U+180E, which Unicode no longer counts as a space.
std::string with_unicode_spaces(std::string_view expression) {
  std::string result;
  while (!expression.empty()) {
    const std::string_view item = expression.substr(0, expression.starts_with('\\') ? 2 : 1);
    result += item == R"(\s)" ? R"(\p{White_Space})" : item == R"(\S)" ? R"(\P{White_Space})" : item;
    expression.remove_prefix(item.size());
  }
  return result;
}

}  // namespace

Pattern::Pattern(std::string_view expression) {
  const std::string source = with_unicode_spaces(expression);
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(bytes_of(source), source.size(), PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C,
                            &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) fail(error);
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

void Pattern::cut(std::string_view text, std::vector<std::string_view>& parts) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const PCRE2_SIZE* const bounds = pcre2_get_ovector_pointer(match.get());
  std::size_t done = 0;
  while (done < text.size()) {
    const int status = pcre2_match(code_.get(), bytes_of(text), text.size(), done,
                                   PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH) return parts.push_back(text.substr(done));
    if (status < 0) fail(status);
    if (bounds[0] > done) parts.push_back(text.substr(done, bounds[0] - done));
    parts.push_back(text.substr(bounds[0], bounds[1] - bounds[0]));
    done = bounds[1];
  }
}

}  // namespace llm
