#pragma once

#include <string>
#include <string_view>

#include "axcheck/ir/result.h"

namespace axcheck {

/// Takes tokens off the front of one line of text. Blanks, and a comment from '#' on, are skipped.
class Scanner {
 public:
  explicit Scanner(std::string_view line) : rest_(line) {}

  /// The next character, or 0 at the end.
  char peek();
  bool at_end() { return peek() == 0 && rest_.empty(); }
  bool accept(std::string_view punctuation);
  bool accept_word(std::string_view word);
  Status expect(std::string_view punctuation);
  [[nodiscard]] std::unexpected<Error> expected(std::string_view what);

  Result<std::string_view> word();
  /// Text in single or double quotes.
  Result<std::string> quoted();
  /// A word, or quoted text.
  Result<std::string> name();
  Result<int64_t> integer();
  Result<double> real();

  /// Calls `item` for each entry of a comma-separated list between `open` and `close`.
  template <class Item>
  Status list(std::string_view open, std::string_view close, Item item) {
    AX_TRY(expect(open));
    while (!accept(close)) {
      AX_TRY(item());
      if (!accept(",")) return expect(close);
    }
    return {};
  }

 private:
  template <class T>
  Result<T> number(std::string_view what);

  std::string_view rest_;
};

}  // namespace axcheck
