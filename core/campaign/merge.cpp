#include "axcheck/campaign/merge.h"

#include "axcheck/campaign/causes.h"
#include "axcheck/campaign/folders.h"
#include "axcheck/campaign/html_report.h"
#include "axcheck/campaign/run_record.h"
#include "axcheck/io/files.h"

namespace axcheck {
namespace {

namespace fs = std::filesystem;

/// All that the folders hold. It is read in full before anything is written.
class Holdings {
 public:
  Status read(const Path& folder) {
    if (!fs::is_directory(folder)) return invalid("{}: there is no such folder", folder.string());
    if (is_finding_folder(folder)) return read_finding(folder);
    for (const Path& path : entries_of(folder / kRunsFolder)) {
      RunRecord record = AX_TRY(load_run_record(path));
      const auto [known, added] = records_.try_emplace(path.filename(), record);
      if (known->second.report.total().cases < record.report.total().cases) known->second = std::move(record);
    }
    for (const Path& path : entries_of(folder)) {
      if (!fs::is_directory(path) || path.filename() == kRunsFolder) continue;
      AX_TRY(is_corpus_folder(path) ? read_corpora(path) : read(path));
    }
    return {};
  }

  Result<CheckReport> write(const Path& out) && {
    CheckReport report{.finished = true};
    for (const RunRecord& record : records_ | std::views::values) {
      report.join(record.report);
      report.finished = report.finished && record.report.finished;
    }
    for (const Finding& finding : findings_ | std::views::values) add_by_cause(report.findings, finding);
    for (Finding& finding : report.findings) {
      std::map<std::string, std::string> files;
      for (const Path& file : entries_of(finding.path)) {
        if (fs::is_regular_file(file)) files[file.filename()] = AX_TRY(read_file(file));
      }
      finding.path = out / fs::canonical(finding.path).filename();
      AX_TRY(write_folder(finding.path, files));
      AX_TRY(update_finding(finding));
    }
    for (const auto& [name, record] : records_) AX_TRY(write_file(out / kRunsFolder / name, run_record_text(record)));
    for (const auto& [name, text] : corpus_)
      AX_TRY(write_file(out / kCorpusFolder / name, text, Durability::until_power_fails));
    AX_TRY(write_file(out / kReportFile, html_report(report)));
    return report;
  }

 private:
  Status read_finding(const Path& folder) {
    Finding finding = AX_TRY(load_finding(folder));
    const auto [known, added] =
        findings_.try_emplace({fs::canonical(folder).filename(), finding.seed, finding.first_case}, finding);
    known->second.count = std::max(known->second.count, finding.count);
    return {};
  }

  Status read_corpora(const Path& corpora) {
    for (const Path& corpus : entries_of(corpora)) {
      for (const Path& file : entries_of(corpus))
        corpus_[corpus.filename() / file.filename()] = AX_TRY(read_file(file));
    }
    return {};
  }

  std::map<Path, RunRecord> records_;
  std::map<std::tuple<Path, uint64_t, uint64_t>, Finding> findings_;
  std::map<Path, std::string> corpus_;
};

}  // namespace

Result<CheckReport> merge_runs(std::span<const Path> folders, const Path& out) {
  Holdings holdings;
  for (const Path& folder : folders) AX_TRY(holdings.read(folder));
  return std::move(holdings).write(out);
}

}  // namespace axcheck
