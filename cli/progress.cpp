#include "progress.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <indicators/progress_bar.hpp>
#include <memory>

namespace axcheck::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void on_interrupt(int signal) {
  interrupted = 1;
  std::signal(signal, SIG_DFL);
}

class Bar {
 public:
  Bar() = default;
  Bar(const Bar&) = delete;
  Bar& operator=(const Bar&) = delete;
  ~Bar() { std::cerr << "\r\033[K" << std::flush; }

  static std::shared_ptr<Bar> on_terminal() { return isatty(STDERR_FILENO) != 0 ? std::make_shared<Bar>() : nullptr; }

  void show(double done, std::string_view text) {
    using namespace std::chrono_literals;
    const auto now = std::chrono::steady_clock::now();
    if (now - shown_ < 50ms) return;
    shown_ = now;
    bar_.set_option(indicators::option::PostfixText(std::string(text)));
    bar_.set_progress(static_cast<size_t>(std::min(done * 100, 99.0)));  // at 100 it would end the line
  }

 private:
  std::chrono::steady_clock::time_point shown_;

  indicators::ProgressBar bar_{indicators::option::BarWidth(40), indicators::option::ShowPercentage(true),
                               indicators::option::Stream(std::cerr)};
};

}  // namespace

std::function<bool(double, uint64_t)> progress_bar() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, on_interrupt);
  return [bar = Bar::on_terminal()](double done, uint64_t cases) {
    if (bar) bar->show(done, std::to_string(cases) + " cases");
    return interrupted == 0;
  };
}

std::function<void(std::string_view, double)> stage_bar() {
  return [bar = Bar::on_terminal()](std::string_view stage, double done) {
    if (bar) bar->show(done, stage);
  };
}

}  // namespace axcheck::cli
