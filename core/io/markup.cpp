#include "axcheck/io/markup.h"

#include <fmt/format.h>

#include <ranges>

namespace axcheck {

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const auto line : std::views::split(text, '\n')) {
    // The debug format leaves only printable, well-formed UTF-8.
    const std::string printable = fmt::format("{:?}", std::string_view(line));
    for (size_t i = 1; i + 1 < printable.size(); ++i) {
      if (printable[i] == '\\' && (printable[i + 1] == '"' || printable[i + 1] == '\\')) ++i;
      const char c = printable[i];
      escaped += std::string_view("<>&\"'").contains(c) ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    escaped += '\n';
  }
  if (!escaped.empty()) escaped.pop_back();
  return escaped;
}

}  // namespace axcheck
