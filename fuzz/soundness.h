#pragma once

#include "axcheck/campaign/causes.h"
#include "axcheck/campaign/folders.h"
#include "require.h"

namespace axcheck {

/// Shrinks a failure, a sanitizer's included, into a finding under `directory`, unless one there has its cause. Prints
/// the folder that stands for it.
inline Status file_failure(const Target& target, const Graph& graph, const std::filesystem::path& directory) {
  const SafeJudge judge_safely = [&](const Graph& candidate) { return judge_isolated(target, candidate, Seconds(10)); };
  const Judgement judgement = judge_safely(graph);
  if (!judgement.failure) return {};
  Finding finding = shrink_finding(target, graph, judgement, judge_safely);
  for (const std::filesystem::path& path : AX_TRY(saved_cases(directory))) {
    if (is_finding_folder(path) && same_cause(AX_TRY(load_finding(path)), finding)) finding.path = path;
  }
  if (finding.path.empty()) AX_TRY(save_finding(finding, target, directory));
  fmt::println("{}", finding.path.string());
  std::fflush(stdout);
  return {};
}

/// Aborts if the target fails on the graph. With $AXCHECK_FINDINGS set, it files the failure there instead.
inline void require_sound(const Target& target, const Graph& graph) {
  static const char* const kFindings = std::getenv("AXCHECK_FINDINGS");
  if (kFindings != nullptr) return require(file_failure(target, graph, kFindings));
  const Judgement judgement = judge(target, graph);
  if (judgement.failure) require(invalid("{}", describe(finding_of(target, graph, judgement))));
}

}  // namespace axcheck
