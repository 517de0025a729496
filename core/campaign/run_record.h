#pragma once

#include "axcheck/campaign/report.h"

// A run as a JSON file. Its findings and its corpus have files of their own.

namespace axcheck {

inline constexpr int kRunVersion = 1;

struct RunRecord {
  /// Without its findings.
  CheckReport report;
  /// The names of their folders.
  std::vector<std::string> findings;
  /// The limit on time, or 0, and how much of it is used up.
  double seconds_allowed = 0;
  double seconds_spent = 0;
};

std::string run_record_text(const RunRecord& record);
Result<RunRecord> load_run_record(const std::filesystem::path& path);

}  // namespace axcheck
