#pragma once

#include <map>

#include "axcheck/campaign/finding.h"
#include "axcheck/campaign/missed.h"

namespace axcheck {

struct CheckOptions {
  uint64_t seed = 1;
  /// The run ends at whichever limit comes first. With no limit on cases, feedback steers the generator.
  static constexpr uint64_t kUnlimited = UINT64_MAX;
  uint64_t cases = 10'000;
  std::optional<Seconds> time;
  int jobs = 1;
  /// Only the cases whose number leaves this remainder.
  uint64_t shard = 0;
  uint64_t shards = 1;
  /// How long the target may take on one graph. By default, a multiple of its usual time.
  std::optional<Seconds> timeout;
  /// Small graphs to vary, in place of the generator's own.
  std::vector<Graph> like;
  /// Causes that need not be shrunk again.
  std::vector<Finding> known;
  /// Whether missed optimisations are measured on every case, rather than on a sample.
  bool measures_all = false;
  /// Whether to shrink examples of them, if there is one target.
  bool shows_missed = false;
  /// Called several times a second with the fraction that is done and the cases so far. Returns false to stop the run.
  std::function<bool(double done, uint64_t cases)> progress;
};

/// What happened to one target.
struct Tally {
  uint64_t cases = 0;
  uint64_t fired = 0;
  uint64_t failed = 0;
  std::array<uint64_t, kVerdicts.size()> verdicts{};
  /// Over all its cases.
  uint64_t ops = 0;
  /// Over the cases where it fired.
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;

  /// What a contained target took itself, shrinking included.
  Seconds target_time{};
  Missed missed;

  uint64_t count(Verdict verdict) const { return verdicts[static_cast<size_t>(verdict)]; }
  void add(const Judgement& judgement, size_t op_count);
  Tally& operator+=(const Tally& other);
};

struct CheckReport {
  /// In the order of the targets.
  std::vector<std::pair<std::string, Tally>> targets;
  /// Shrunk, one for each cause.
  std::vector<Finding> findings;
  /// How many cases were undecided for each reason.
  std::map<std::string, uint64_t> doubts;
  /// How many were undecided because of each op that is not modelled.
  std::map<std::string, uint64_t> unmodelled;
  Seconds time{};
  std::vector<MissedExample> missed;

  Tally total() const;
  /// Why a run without findings still shows too little, or nothing if it holds.
  std::optional<std::string> shortfall() const;
};

/// Checks the targets on generated graphs, which they take in turn, in worker processes.
CheckReport check(std::span<const Target> targets, const CheckOptions& options);

}  // namespace axcheck
