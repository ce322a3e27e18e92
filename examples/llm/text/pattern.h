#pragma once

#include <memory>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace llm {

// A regular expression, as tokenizers write them.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  // Appends the matches, and the text between them, in order. The text must be valid UTF-8.
  void cut(std::string_view text, std::vector<std::string_view>& parts) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace llm
