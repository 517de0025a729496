#pragma once

#include <map>

#include "axcheck/campaign/judge.h"

// Missed optimisations: the movement that a target leaves, above what the built-in pipeline leaves.

namespace axcheck {

/// Sums over the cases that were measured.
struct Missed {
  uint64_t measured = 0;
  /// Those where the target left more than the pipeline.
  uint64_t cases = 0;
  int64_t bytes_left = 0;
  /// The lesser of the target's and the pipeline's, case by case.
  int64_t bytes_best = 0;

  /// How much of the movement that the target left was needless, from 0 to 100.
  double percent() const;
  Missed& operator+=(const Missed& other);
};

/// Measures nothing if the target failed, gave no graph, or replaced ops whose movement is not known.
Missed measure_missed(const Target& target, const Graph& graph, const Judgement& judgement);

struct MissedExample {
  Graph before;
  /// What the target and the pipeline make of it.
  Graph after;
  Graph best;
  int64_t bytes_left = 0;
  int64_t bytes_best = 0;
};

/// The smallest few graphs on which a target missed something, by ops and then by case.
class MissedCases {
 public:
  /// Returns whether it is among them.
  bool add(uint64_t index, const Graph& graph);
  /// Shrinks them, with at most `most_calls` of the target in another process, into examples that differ in their ops.
  std::vector<MissedExample> examples(const Target& target, uint64_t most_calls, Seconds limit) const;

 private:
  std::map<std::pair<size_t, uint64_t>, Graph> smallest_;
};

/// For people.
std::string describe(const MissedExample& example);

}  // namespace axcheck
