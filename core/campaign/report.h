#pragma once

#include <map>

#include "axcheck/campaign/finding.h"
#include "axcheck/campaign/missed.h"
#include "axcheck/generate/exhaustive.h"

namespace axcheck {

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
  double percent_fired() const {
    return 100 * static_cast<double>(fired) / static_cast<double>(std::max<uint64_t>(cases, 1));
  }
  void add(const Judgement& judgement, size_t op_count);
  Tally& operator+=(const Tally& other);
};

/// How far a run had come at one time.
struct Moment {
  double seconds = 0;
  uint64_t cases = 0;
  uint64_t fired = 0;
  uint64_t features = 0;
};

/// A graph for the target of that name.
struct GivenCase {
  std::string target;
  Graph graph;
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

  /// By target: why it declined, on a sample of the cases, and its lines that never ran, if it was traced.
  std::map<std::string, Declines> declines;
  std::map<std::string, std::vector<SourceFunction>> unreached;
  /// One for each run that this report joins.
  std::vector<std::vector<Moment>> histories;
  /// For an exhaustive run: its families of graphs, and how many cases it had to check.
  std::vector<Family> families;
  uint64_t planned = 0;

  /// The first case of this run to fail, and when it did.
  std::optional<std::pair<uint64_t, Seconds>> first_failure;

  /// False if it was interrupted, or is still going.
  bool finished = false;
  /// Among the shard's cases, the first that has not been checked.
  uint64_t next_case = 0;
  /// Failures that are still being shrunk.
  std::vector<GivenCase> unshrunk;

  Tally total() const;
  /// Why a run without findings still shows too little, or nothing if it holds.
  std::optional<std::string> shortfall() const;
  /// Adds the counts of a run that went on beside this one, but not its findings.
  void join(const CheckReport& other);
};

}  // namespace axcheck
