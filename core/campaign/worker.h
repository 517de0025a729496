#pragma once

#include <atomic>

#include "axcheck/campaign/case_source.h"
#include "axcheck/campaign/check.h"
#include "axcheck/campaign/child.h"

namespace axcheck {

using Clock = std::chrono::steady_clock;

/// A worker's deadline, for the parent to enforce. A timer of its own would cost two system calls a case.
class Watchdog {
 public:
  void arm(Clock::time_point deadline) { ticks_ = deadline.time_since_epoch().count(); }
  /// False if it is too late, and the parent is about to end this process.
  bool disarm() { return ticks_.exchange(kUnarmed) != kExpired; }
  /// True once, when the deadline has passed.
  bool expire() {
    Clock::rep ticks = ticks_;
    return ticks > kUnarmed && ticks < Clock::now().time_since_epoch().count() &&
           ticks_.compare_exchange_strong(ticks, kExpired);
  }
  void reset() { ticks_ = kUnarmed; }

 private:
  static constexpr Clock::rep kUnarmed = 0;
  static constexpr Clock::rep kExpired = -1;
  std::atomic<Clock::rep> ticks_ = kUnarmed;
};

/// A worker's state, in memory that it shares with the parent, so that it survives a crash.
struct alignas(64) WorkerState {
  /// The case in hand, as a number among this shard's, and the end of the batch that it belongs to.
  uint64_t current = 0;
  uint64_t batch_end = 0;
  /// Set while a target runs in the worker itself. If the worker dies then, the case is to blame.
  bool exposed = false;
  Watchdog watchdog;
  bool finished = false;
  /// Whether it left to make way for a fresh one, which keeps memory flat.
  bool retired = false;

  std::atomic<uint64_t> done = 0;
  /// The work spent on shrinking failures that a known cause may explain, counted in cases.
  uint64_t second_looks = 0;
  /// A running median of the time for a case.
  double usual_seconds = 1e-3;
  double shortest_limit = 0.2;
  bool has_timed = false;
  Recipe recipe;
};

/// What all workers share.
struct RunState {
  std::atomic<uint64_t> next_batch = 0;
  /// How many of the given cases have been taken, and finished.
  std::atomic<size_t> given_taken = 0;
  std::atomic<size_t> given_done = 0;
  std::atomic<bool> stop = false;
};

/// Each line from a worker starts with one of these.
enum class Notice : char { failure = 'A', finding, doubt, unmodelled, missed, discovery, declines };

struct Worker {
  std::span<const Target> targets;
  const CheckOptions& options;
  RunState& run;
  WorkerState& state;
  std::span<Tally> tallies;
  std::span<Corpus> corpora;
  /// The causes found so far.
  std::vector<Finding> known;

  /// Checks cases until none are left. If its predecessor died, it starts with the case that did that.
  void work(const Child::Send& send, const std::optional<Ending>& predecessor);
};

/// The number of cases that fall to this shard.
uint64_t shard_size(const CheckOptions& options);

}  // namespace axcheck
