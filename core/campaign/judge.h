#pragma once

#include <chrono>

#include "axcheck/campaign/target.h"

namespace axcheck {

/// Everything that is checked of a target, on one graph.
struct Judgement {
  /// Whether the target changed the graph.
  bool fired = false;
  /// Of the changed graph, if that is valid.
  std::optional<Verdict> verdict;
  /// Why the verdict is `undecided`, and the op that is not modelled, if one is to blame.
  std::string doubt;
  /// The first thing that is wrong and that the target is not allowed.
  std::optional<Failure> failure;
  std::optional<Graph> after;
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
  std::string blocker;
  /// What a contained target took itself.
  Seconds time{};
  std::vector<Feature> reached;
};

/// What an opaque op moves is not known, so costs compare only if none of them was replaced.
bool keeps_opaque_ops(const Graph& before, const Graph& after);

/// The two halves of `judge`. The first keeps to the limit only if the target is contained.
Rewrite call(const Target& target, const Graph& graph, Seconds limit);
Judgement judge_rewrite(const Target& target, const Graph& graph, Rewrite rewrite);

/// Runs the target in this process, unless it is contained. If it takes longer than a `limit` above zero, SIGALRM ends
/// the process.
Judgement judge(const Target& target, const Graph& graph, Seconds limit = {});

/// Runs the target in another process, so that a crash or a hang is a failure like any other.
Judgement judge_isolated(const Target& target, const Graph& graph, Seconds limit);

}  // namespace axcheck
