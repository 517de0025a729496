#pragma once

#include "axcheck/campaign/finding.h"

// A finding on disk is a folder. docs/formats.md lists what is in it.

namespace axcheck {

/// Writes the finding's folder under `directory`, whole or not at all, and sets its path.
Status save_finding(Finding& finding, const Target& target, const std::filesystem::path& directory);

/// Writes the witness and the excerpt of a `different` to a new folder in `directory`, and returns that folder.
Result<std::filesystem::path> save_difference(const Graph& before, const Graph& after, const Verification& verification,
                                              const std::filesystem::path& directory);

bool is_finding_folder(const std::filesystem::path& path);
Result<Finding> load_finding(const std::filesystem::path& folder);

/// The finding folders and the other graph files at or under `path`, in order of name.
Result<std::vector<std::filesystem::path>> saved_cases(const std::filesystem::path& path);

}  // namespace axcheck
