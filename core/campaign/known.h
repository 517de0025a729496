#pragma once

#include "axcheck/campaign/finding.h"

namespace axcheck {

/// Findings that have been accepted, so that a run fails only on others.
struct KnownFindings {
  /// As they fail today, with counts of 0.
  std::vector<Finding> failing;
  std::vector<std::filesystem::path> gone;

  /// Replays the findings under `directory`. Those of another target are left out, unless they are all there is.
  static Result<KnownFindings> load(const std::filesystem::path& directory, std::span<const Target> targets,
                                    Seconds limit);

  /// Takes those with a known cause out of `findings`, and counts them here.
  void absorb(std::vector<Finding>& findings);
};

}  // namespace axcheck
