#pragma once

#include <atomic>

#include <boost/static_string.hpp>
#include "axcheck/campaign/check.h"
#include "axcheck/campaign/child.h"

namespace axcheck {

/// A worker's state, in memory that it shares with the parent, so that it survives a crash.
struct alignas(64) WorkerState {
  /// The case in hand, as a number among this shard's, and the end of the batch that it belongs to.
  uint64_t current = 0;
  uint64_t batch_end = 0;
  /// Set while a target runs in the worker itself. If the worker dies then, the case is to blame.
  bool exposed = false;
  bool finished = false;
  std::atomic<uint64_t> done = 0;
  /// The work spent on shrinking failures that a known cause may explain, counted in cases.
  uint64_t second_looks = 0;
  /// A running median of the time for a case.
  double usual_seconds = 1e-3;
  double shortest_limit = 0.2;
  bool has_timed = false;
  /// The case in hand as text, if it was steered and so cannot be made again.
  boost::static_string<size_t{1} << 15> steered_case;
};

/// What all workers share.
struct RunState {
  std::atomic<uint64_t> next_batch = 0;
  std::atomic<bool> stop = false;
};

/// Lines from a worker start with one of these.
inline constexpr char kFindingLine = 'F';
inline constexpr char kDoubtLine = 'D';
inline constexpr char kUnmodelledLine = 'U';
inline constexpr char kMissedLine = 'M';

struct Worker {
  std::span<const Target> targets;
  const CheckOptions& options;
  RunState& run;
  WorkerState& state;
  std::span<Tally> tallies;
  /// The causes found so far.
  std::vector<Finding> known;

  /// Checks cases until none are left. If its predecessor died, it starts with the case that did that.
  void work(const Child::Send& send, const std::optional<Ending>& predecessor);
};

/// The number of cases that fall to this shard.
uint64_t shard_size(const CheckOptions& options);

}  // namespace axcheck
