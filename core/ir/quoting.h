#pragma once

#include <string>
#include <string_view>

namespace axcheck {

/// Whether `c` may start, or continue, a name that needs no quotes.
bool starts_word(char c);
bool continues_word(char c);

/// `text` in double quotes, with quotes, backslashes and control characters escaped.
std::string quote(std::string_view text);

/// `name` as the text format writes it: bare where it is one word, else quoted.
std::string spell_name(std::string_view name);

}  // namespace axcheck
