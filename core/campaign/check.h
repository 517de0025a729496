#pragma once

#include "axcheck/campaign/corpus.h"
#include "axcheck/campaign/report.h"

namespace axcheck {

/// A run as it stands.
struct Checkpoint {
  /// Its findings' paths may be set.
  CheckReport& report;
  /// In the order of the targets.
  std::span<const Corpus> corpora;
  /// Whether the given cases have all been checked.
  bool covers_given;
  bool is_last;
};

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
  /// Whether to take every small case, in place of generated ones. The limit on cases then does not count.
  bool exhaustive = false;
  bool stops_at_first_finding = false;
  /// An interrupted run to carry on, and the part of its time that counts toward the limit.
  CheckReport earlier;
  Seconds time_spent{};
  /// Graphs to check early in the run, in this order.
  std::vector<GivenCase> given;
  /// Called at the start, whenever there is a new failure or finding, every few seconds, and at the end. If it throws,
  /// the run ends.
  std::function<void(const Checkpoint&)> keep;

  bool accepts(const Finding& finding) const;
  bool steers() const { return cases == kUnlimited && !exhaustive; }
};

/// Checks the targets on generated graphs, which they take in turn, in worker processes.
CheckReport check(std::span<const Target> targets, const CheckOptions& options);

}  // namespace axcheck
