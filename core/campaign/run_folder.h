#pragma once

#include "axcheck/campaign/check.h"

// Where runs keep their findings, corpora, records and report. docs/formats.md lists what is in it.

namespace axcheck {

/// Keeps one run on disk as it goes, so that it loses nothing however it ends.
class RunFolder {
 public:
  /// Runs with equal `settings` and targets are the same run.
  RunFolder(std::filesystem::path folder, std::span<const Target> targets, std::string_view settings);

  /// For a run that only time limits: gives `options` the stored corpus and, if the run was interrupted, all that it
  /// takes to carry on.
  Status resume(CheckOptions& options);
  /// Findings with the cause of one in `options.known` are left out.
  Status keep(const Checkpoint& checkpoint, const CheckOptions& options);

 private:
  Status load_corpus(const Target& target, CheckOptions& options);
  Status recheck(const std::filesystem::path& path, CheckOptions& options);
  Status keep_findings(std::span<Finding* const> findings);
  Status keep_corpora(const Checkpoint& checkpoint);
  std::filesystem::path corpus_of(const Target& target) const;

  std::filesystem::path folder_;
  std::filesystem::path record_;
  std::span<const Target> targets_;
  /// The findings that this run has saved, with their counts then.
  std::map<std::filesystem::path, uint64_t> saved_;
  /// Those that were there before it, which it never removes.
  std::set<std::filesystem::path> older_;
  /// The corpus files that were loaded, and have not been seen to reach anything.
  std::set<std::filesystem::path> idle_;
  /// By target, how many entries of its corpus are saved.
  std::vector<size_t> entries_saved_;
  std::optional<Seconds> last_page_;
};

}  // namespace axcheck
