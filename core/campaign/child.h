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

 private:
  pid_t pid_ = 0;
  int descriptor_;
  std::string buffer_;
};

}  // namespace axcheck
