#pragma once

#include <chrono>

#include "axcheck/campaign/target.h"

namespace axcheck {

using Seconds = std::chrono::duration<double>;

/// Everything that is checked of a target, on one graph.
struct Judgement {
  /// Whether the target changed the graph.
  bool fired = false;
  /// Of the changed graph, if that is valid.
  std::optional<Verdict> verdict;
  /// Why the verdict is `undecided`.
  std::string doubt;
  /// The first thing that is wrong and that the target is not allowed.
  std::optional<Failure> failure;
  std::optional<Graph> after;
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
};

/// Runs the target in this process. If it takes longer than a `limit` above zero, SIGALRM ends the process.
Judgement judge(const Target& target, const Graph& graph, Seconds limit = {});

/// Runs the target in a child process, so that a crash or a hang is a failure like any other.
Judgement judge_isolated(const Target& target, const Graph& graph, Seconds limit);

}  // namespace axcheck
