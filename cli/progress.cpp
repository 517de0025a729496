#include "progress.h"

#include <unistd.h>

#include <csignal>
#include <indicators/progress_bar.hpp>
#include <memory>

namespace axcheck::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void on_interrupt(int /*signal*/) {
  interrupted = 1;
  std::signal(SIGINT, SIG_DFL);
}

class Bar {
 public:
  Bar() = default;
  Bar(const Bar&) = delete;
  Bar& operator=(const Bar&) = delete;
  ~Bar() { std::cerr << "\r\033[K" << std::flush; }

  void show(double done, uint64_t cases) {
    bar_.set_option(indicators::option::PostfixText(std::to_string(cases) + " cases"));
    bar_.set_progress(static_cast<size_t>(std::min(done * 100, 99.0)));  // at 100 it would end the line
  }

 private:
  indicators::ProgressBar bar_{indicators::option::BarWidth(40), indicators::option::ShowPercentage(true),
                               indicators::option::Stream(std::cerr)};
};

}  // namespace

std::function<bool(double, uint64_t)> progress_bar() {
  std::signal(SIGINT, on_interrupt);
  return [bar = isatty(STDERR_FILENO) != 0 ? std::make_shared<Bar>() : nullptr](double done, uint64_t cases) {
    if (bar) bar->show(done, cases);
    return interrupted == 0;
  };
}

}  // namespace axcheck::cli
