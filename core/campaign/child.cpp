#include "axcheck/campaign/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sys/mman.h>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>
#include <utility>

namespace axcheck {
namespace {

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

void send_line(int descriptor, std::string_view line) {
  const std::string framed = std::string(line) + '\n';
  for (std::string_view rest = framed; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, rest.data(), rest.size()));
    if (count < 0) _exit(EXIT_FAILURE);
    rest.remove_prefix(count);
  }
}

/// A target that runs away then fails to allocate, rather than taking the machine down.
void limit_memory() {
  constexpr rlim_t kSpare = rlim_t{4} << 30;
  std::array<rlim_t, 6> pages{};  // the last is the data in use
  std::ifstream status("/proc/self/statm");
  for (rlim_t& count : pages) status >> count;
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, pages.back() * getpagesize() + kSpare);
  setrlimit(RLIMIT_DATA, &limit);
}

/// Never returns into the parent's code, not even by an exception.
[[noreturn]] void run_child(pid_t parent, int descriptor,
                            const std::function<void(const Child::Send&)>& work) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_FAILURE);
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  limit_memory();
  std::signal(SIGALRM, SIG_DFL);
  for (const int interrupt : {SIGINT, SIGTERM}) std::signal(interrupt, SIG_IGN);  // the parent decides what these end
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  work([&](std::string_view line) { send_line(descriptor, line); });
  _exit(EXIT_SUCCESS);
}

}  // namespace

Ending ending_of(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return {false, fmt::format("exits with status {}", WEXITSTATUS(wait_status))};
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return {WTERMSIG(wait_status) == SIGALRM, fmt::format("dies of SIG{}", name != nullptr ? name : "NAL")};
}

Captured::Captured() : descriptor_(checked(memfd_create("errors", MFD_CLOEXEC), "memfd_create")) {}
Captured::~Captured() { close(descriptor_); }

void Captured::take_standard_error() const { dup2(descriptor_, STDERR_FILENO); }

std::string Captured::ending() const {
  constexpr off_t kMostBytes = 1 << 15;
  std::string text(kMostBytes, 0);
  const off_t first = std::max<off_t>(lseek(descriptor_, 0, SEEK_END) - kMostBytes, 0);
  text.resize(std::max<ssize_t>(pread(descriptor_, text.data(), text.size(), first), 0));
  return text;
}

void Child::time_out() const { kill(pid_, SIGALRM); }

Child::Child(const std::function<void(const Send&)>& work) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  std::fflush(nullptr);
  const pid_t parent = getpid();
  pid_ = checked(fork(), "fork");
  if (pid_ == 0) run_child(parent, ends[1], work);
  close(ends[1]);
  descriptor_ = ends[0];
}

Child::~Child() {
  if (pid_ != 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(descriptor_);
}

std::optional<std::string> Child::receive() {
  std::array<char, 1 << 16> chunk;
  for (size_t searched = 0; buffer_.find('\n', searched) == std::string::npos;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, chunk.data(), chunk.size()));
    if (count <= 0) return std::nullopt;
    searched = buffer_.size();
    buffer_.append(chunk.data(), count);
  }
  std::string line = buffer_.substr(0, buffer_.find('\n'));
  buffer_.erase(0, line.size() + 1);
  return line;
}

Ending Child::wait() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return ending_of(status);
}

}  // namespace axcheck
