#pragma once

#include "axcheck/campaign/report.h"

namespace axcheck {

/// Joins the findings, by cause, and the corpora and the records of the runs under `folders`, and writes them with a
/// report to `out`. That may be one of the folders, and a run that is met twice counts once.
Result<CheckReport> merge_runs(std::span<const std::filesystem::path> folders, const std::filesystem::path& out);

}  // namespace axcheck
