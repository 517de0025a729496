#include "axcheck/ir/quoting.h"

#include <fmt/format.h>

#include <algorithm>

namespace axcheck {

bool starts_word(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_word(char c) { return starts_word(c) || (c >= '0' && c <= '9') || c == '.'; }

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    const auto byte = static_cast<unsigned char>(c);
    quoted += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return quoted + '"';
}

std::string spell_name(std::string_view name) {
  const bool word = !name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word);
  return word ? std::string(name) : quote(name);
}

}  // namespace axcheck
