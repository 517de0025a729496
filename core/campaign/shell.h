#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "axcheck/ir/quoting.h"

namespace axcheck {

/// `text` as one word for a POSIX shell.
inline std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) { return continues_word(c) || std::string_view("-/:=,").contains(c); };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

}  // namespace axcheck
