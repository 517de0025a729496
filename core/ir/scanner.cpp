#include "axcheck/ir/scanner.h"

#include <algorithm>
#include <charconv>

#include "axcheck/ir/quoting.h"

namespace axcheck {

char Scanner::peek() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r"), rest_.size()));
  if (rest_.starts_with('#')) rest_ = {};
  return rest_.empty() ? '\0' : rest_.front();
}

bool Scanner::accept(std::string_view punctuation) {
  peek();
  if (!rest_.starts_with(punctuation)) return false;
  rest_.remove_prefix(punctuation.size());
  return true;
}

bool Scanner::accept_word(std::string_view word) {
  peek();
  return (rest_.size() <= word.size() || !continues_word(rest_[word.size()])) && accept(word);
}

Status Scanner::expect(std::string_view punctuation) {
  if (accept(punctuation)) return {};
  return expected(fmt::format("'{}'", punctuation));
}

std::unexpected<Error> Scanner::expected(std::string_view what) {
  if (at_end()) return invalid("expected {}, but the line ends", what);
  return invalid("expected {} at {:?}", what, rest_.substr(0, 20));
}

Result<std::string_view> Scanner::word() {
  if (!starts_word(peek())) return expected("a name");
  const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, continues_word));
  rest_.remove_prefix(word.size());
  return word;
}

Result<std::string> Scanner::quoted() {
  const char mark = peek();
  if (mark != '"' && mark != '\'') return expected("quoted text");
  std::string text;
  for (size_t i = 1; i < rest_.size(); ++i) {
    if (rest_[i] == mark) {
      rest_.remove_prefix(i + 1);
      return text;
    }
    if (rest_.substr(i).starts_with("\\x")) {
      const std::string_view digits = rest_.substr(i + 2, 2);
      unsigned char byte = 0;
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.begin() + 2) break;
      text += static_cast<char>(byte);
      i += 3;
    } else {
      if (rest_[i] == '\\' && i + 1 < rest_.size()) ++i;
      text += rest_[i];
    }
  }
  return expected("a closing quote");
}

Result<std::string> Scanner::name() {
  if (peek() != '"' && peek() != '\'') return std::string(AX_TRY(word()));
  std::string text = AX_TRY(quoted());
  if (text.empty()) return invalid("a name is empty");
  return text;
}

template <class T>
Result<T> Scanner::number(std::string_view what) {
  accept("+");
  T value{};
  const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
  if (error != std::errc()) return expected(what);
  rest_ = {end, rest_.end()};
  return value;
}

Result<int64_t> Scanner::integer() { return number<int64_t>("a 64-bit integer"); }
Result<double> Scanner::real() { return number<double>("a number"); }

}  // namespace axcheck
