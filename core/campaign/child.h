#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

namespace axcheck {

/// How a process ended.
struct Ending {
  bool timed_out = false;  ///< by SIGALRM
  /// Such as "dies of SIGSEGV" or "exits with status 3".
  std::string text;
};
Ending ending_of(int wait_status);

/// Keeps what a child writes.
class Captured {
 public:
  Captured();
  Captured(const Captured&) = delete;
  Captured& operator=(const Captured&) = delete;
  ~Captured();

  /// For the child to call.
  void take_standard_error() const;
  /// The last few pages of it.
  std::string ending() const;

 private:
  int descriptor_;
};

/// A forked copy of this process, which sends lines of text back and does not outlive it.
class Child {
 public:
  using Send = std::function<void(std::string_view line)>;

  /// Runs `work` in the child, with its standard output discarded.
  explicit Child(const std::function<void(const Send&)>& work);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// To poll on. While `has_line`, there is no need to.
  int descriptor() const { return descriptor_; }
  bool has_line() const { return buffer_.contains('\n'); }
  /// The next line, or nothing once the child has ended.
  std::optional<std::string> receive();
  Ending wait();
  /// Ends it as its own alarm would.
  void time_out() const;

 private:
  pid_t pid_ = 0;
  int descriptor_;
  std::string buffer_;
};

}  // namespace axcheck
