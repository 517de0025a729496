#include "axcheck/kernels/copy/tuner.h"

#include <algorithm>
#include <chrono>

#include "axcheck/kernels/copy/onednn.h"
#include "axcheck/kernels/copy/tunings.h"
#include "axcheck/kernels/kernels.h"

namespace axcheck::kernels {
namespace {

constexpr int kCallsByRule = 3;
/// The first of a candidate's calls finds the caches as the one before it left them.
constexpr size_t kCallsInARow = 2;
/// Below these, a clock is too coarse, and oneDNN's time to a call is more than the copy's.
constexpr int64_t kFewestBytes = 1 << 10;
constexpr int64_t kFewestForOnednn = 64 << 10;

constexpr int calls_to_settle(size_t candidates) {
  return candidates == 1 ? kCallsByRule : candidates * kCallsInARow + calls_to_settle((candidates + 1) / 2);
}
static_assert(calls_to_settle(kMostTunings + 1) <= kTuningCalls);

}  // namespace

Tuner::Tuner(const Copy& copy, Alignment alignment)
    : copy_(copy),
      alignment_(alignment),
      plan_(std::in_place, copy, usual_tuning(copy, alignment), alignment),
      is_settled_(copy.bytes() < kFewestBytes) {}

void Tuner::run(const Buffers& buffers, int threads, bool tunes) {
  if (is_settled_ || !tunes || ++calls_ <= kCallsByRule) return run_current(buffers, threads);
  if (candidates_.empty()) {
    for (const Tuning& tuning : tunings_to_try(copy_)) candidates_.push_back({tuning});
    if (copy_.bytes() >= kFewestForOnednn) reorder_ = plan_reorder(copy_, alignment_, threads);
    if (reorder_) candidates_.emplace_back();
  }
  run_trial(buffers, threads);
  if (trials_ < candidates_.size() * kCallsInARow) return;

  trials_ = 0;
  std::ranges::stable_sort(candidates_, {}, &Candidate::seconds);
  candidates_.resize(divide_up(std::ssize(candidates_), 2));
  if (candidates_.size() > 1) return;
  switch_to(candidates_[0]);
  if (plan_) reorder_ = nullptr;
  is_settled_ = true;
}

void Tuner::run_trial(const Buffers& buffers, int threads) {
  Candidate& candidate = candidates_[trials_ / kCallsInARow];
  if (trials_++ % kCallsInARow == 0) switch_to(candidate);
  const auto start = std::chrono::steady_clock::now();
  run_current(buffers, threads);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  candidate.seconds = std::min(candidate.seconds, taken.count());
}

void Tuner::run_current(const Buffers& buffers, int threads) const {
  plan_ ? plan_->run(buffers, threads) : reorder_(buffers);
}

void Tuner::switch_to(const Candidate& candidate) {
  plan_.reset();
  if (candidate.tuning) plan_.emplace(copy_, *candidate.tuning, alignment_);
}

}  // namespace axcheck::kernels
