#pragma once

#include "axcheck/campaign/finding.h"

// A finding on disk is a folder. docs/formats.md lists what is in it.

namespace axcheck {

// What a folder of findings holds beside them.
inline constexpr std::string_view kReportFile = "report.html";
inline constexpr std::string_view kRunsFolder = "runs";
inline constexpr std::string_view kCorpusFolder = "corpus";

/// A short name that follows from the text.
std::string id_of(std::string_view text);

/// Writes the finding's folder under `directory`, whole or not at all, and sets its path.
Status save_finding(Finding& finding, const Target& target, const std::filesystem::path& directory);

/// Brings the count in a saved finding's files up to date.
Status update_finding(const Finding& finding);

/// The graphs side by side, with the first wrong node marked.
std::string picture_of(const Finding& finding);

/// Writes the witness and the excerpt of a `different` to a new folder in `directory`, and returns that folder.
Result<std::filesystem::path> save_difference(const Graph& before, const Graph& after, const Verification& verification,
                                              const std::filesystem::path& directory);

bool is_finding_folder(const std::filesystem::path& path);
/// Whether a run keeps its corpora there.
bool is_corpus_folder(const std::filesystem::path& path);
Result<Finding> load_finding(const std::filesystem::path& folder);

/// The finding folders and the other graph files at or under `path`, in order of name. Corpora count only if `path`
/// names them.
Result<std::vector<std::filesystem::path>> saved_cases(const std::filesystem::path& path);

}  // namespace axcheck
