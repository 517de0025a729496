#pragma once

#include <functional>

#include "axcheck/kernels/copy/plan.h"

namespace axcheck::kernels {

/// Runs one simplified copy, first by rule. If it is repeated, each call is a timed trial of some other way to do it,
/// and each round drops the slower half of those, until one is left. Every trial does the caller's work.
class Tuner {
 public:
  Tuner(const Copy& copy, Alignment alignment);

  /// `threads` is the same in every call.
  void run(const Buffers& buffers, int threads, bool tunes);

 private:
  struct Candidate {
    /// None for oneDNN.
    std::optional<Tuning> tuning;
    double seconds = std::numeric_limits<double>::infinity();
  };

  void run_trial(const Buffers& buffers, int threads);
  void run_current(const Buffers& buffers, int threads) const;
  void switch_to(const Candidate& candidate);

  Copy copy_;
  Alignment alignment_;
  /// None while oneDNN runs.
  std::optional<CopyPlan> plan_;
  std::function<void(const Buffers&)> reorder_;

  int calls_ = 0;
  bool is_settled_ = false;
  std::vector<Candidate> candidates_;
  /// Within this round.
  size_t trials_ = 0;
};

}  // namespace axcheck::kernels
