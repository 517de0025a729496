#pragma once

#include <fmt/format.h>

#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace axcheck {

/// Bad input, as a value. Broken invariants assert instead.
struct Error {
  std::string message;
  /// The input may well be valid, but it lies outside what axcheck models.
  bool unmodelled = false;
};

template <class T>
using Result = std::expected<T, Error>;
using Status = Result<void>;

template <class... Args>
[[nodiscard, gnu::cold, gnu::noinline]] std::unexpected<Error> invalid(fmt::format_string<Args...> format,
                                                                       Args&&... args) {
  return std::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

template <class... Args>
[[nodiscard, gnu::cold, gnu::noinline]] std::unexpected<Error> unmodelled(fmt::format_string<Args...> format,
                                                                          Args&&... args) {
  return std::unexpected(Error{fmt::format(format, std::forward<Args>(args)...), true});
}

/// Puts `place` (a file, a line, a node) in front of the error's message.
template <class T>
[[nodiscard]] Result<T> within(std::string_view place, Result<T> result) {
  if (!result) result.error().message = fmt::format("{}: {}", place, result.error().message);
  return result;
}

/// A visitor made of lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace axcheck

/// Yields the value of a Result, or returns its error from the enclosing function.
#define AX_TRY(...)                                                       \
  ({                                                                      \
    auto ax_result = (__VA_ARGS__);                                       \
    if (!ax_result) return std::unexpected(std::move(ax_result).error()); \
    *std::move(ax_result);                                                \
  })
