#include "axcheck/campaign/run_folder.h"

#include "axcheck/campaign/folders.h"
#include "axcheck/campaign/html_report.h"
#include "axcheck/campaign/run_record.h"
#include "axcheck/io/graph_files.h"

namespace axcheck {

namespace fs = std::filesystem;

RunFolder::RunFolder(Path folder, std::span<const Target> targets, std::string_view settings)
    : folder_(std::move(folder)), targets_(targets), entries_saved_(targets.size()) {
  std::string identity(settings);
  for (const Target& target : targets) identity += fmt::format("{}{}", target.name, target.arguments);
  record_ = folder_ / kRunsFolder / (id_of(identity) + ".json");
  older_.insert_range(entries_of(folder_));
}

Path RunFolder::corpus_of(const Target& target) const { return folder_ / kCorpusFolder / file_name_for(target.name); }

Status RunFolder::resume(CheckOptions& options) {
  if (RunRecord record = fs::exists(record_) ? AX_TRY(load_run_record(record_)) : RunRecord{{.finished = true}};
      !record.report.finished) {
    options.earlier = record.report;
    if (record.seconds_allowed == options.time->count()) options.time_spent = Seconds(record.seconds_spent);

    const auto is_stray = [&](const GivenCase& given) {
      return !std::ranges::contains(targets_, given.target, &Target::name);
    };
    std::erase_if(options.earlier.unshrunk, is_stray);
    options.given = options.earlier.unshrunk;
    for (const std::string& name : record.findings) AX_TRY(recheck(folder_ / Path(name).filename(), options));
  }
  for (const Target& target : targets_) AX_TRY(load_corpus(target, options));
  return {};
}

/// The target may have been mended since.
Status RunFolder::recheck(const Path& path, CheckOptions& options) {
  if (!is_finding_folder(path)) return {};
  Finding finding = AX_TRY(load_finding(path));
  const auto target = std::ranges::find(targets_, finding.target, &Target::name);
  if (target == targets_.end()) return {};
  const Judgement judgement = judge_isolated(*target, finding.before, options.timeout.value_or(Seconds(10)));
  if (!judgement.failure) return {};
  older_.erase(path);
  saved_[path] = finding.count;
  options.earlier.findings.push_back(std::move(finding));
  return {};
}

/// The smallest graphs go first, so that they take the place of larger ones that reach no more.
Status RunFolder::load_corpus(const Target& target, CheckOptions& options) {
  std::vector<GivenCase> cases;
  for (const Path& path : entries_of(corpus_of(target))) {
    if (!is_graph_file(path)) continue;
    Result<Graph> graph = load_graph(path);
    // Another run may have removed it, or a power cut emptied it.
    if (std::error_code gone; !graph && (fs::is_empty(path, gone) || gone)) continue;
    if (!graph) return std::unexpected(graph.error());
    if (!is_admitted(target.generator, *graph)) continue;
    idle_.insert(path);
    cases.emplace_back(target.name, std::move(*graph));
  }
  std::ranges::stable_sort(cases, {}, [](const GivenCase& given) { return given.graph.op_count(); });
  options.given.append_range(std::views::as_rvalue(cases));
  return {};
}

Status RunFolder::keep(const Checkpoint& checkpoint, const CheckOptions& options) {
  CheckReport& report = checkpoint.report;
  std::vector<Finding*> findings;
  for (Finding& finding : report.findings) {
    if (!options.accepts(finding)) findings.push_back(&finding);
  }
  const std::map<Path, uint64_t> before = saved_;
  AX_TRY(keep_findings(findings));

  RunRecord record{report,
                   {},
                   options.time.value_or(Seconds()).count(),
                   (options.time_spent + report.time - options.earlier.time).count()};
  for (const Finding* finding : findings) record.findings.push_back(finding->path.filename());
  AX_TRY(write_file(record_, run_record_text(record)));
  // A finding goes only once the simpler one that stands for it is on record.
  for (const Path& path : before | std::views::keys) {
    if (!saved_.contains(path) && !older_.contains(path)) AX_TRY(remove_whole(path));
  }
  AX_TRY(keep_corpora(checkpoint));

  constexpr Seconds kBetweenPages(30);
  if (!checkpoint.is_last && last_page_ && report.time < *last_page_ + kBetweenPages &&
      std::ranges::equal(before | std::views::keys, saved_ | std::views::keys))
    return {};
  last_page_ = report.time;
  record.report.findings.clear();
  for (const Finding* finding : findings) record.report.findings.push_back(*finding);
  return write_file(folder_ / kReportFile, html_report(record.report));
}

Status RunFolder::keep_findings(std::span<Finding* const> findings) {
  std::map<Path, uint64_t> saved;
  for (Finding* finding : findings) {
    if (!saved_.contains(finding->path)) {
      AX_TRY(save_finding(*finding, *std::ranges::find(targets_, finding->target, &Target::name), folder_));
    } else if (saved_[finding->path] != finding->count) {
      AX_TRY(update_finding(*finding));
    }
    saved[finding->path] = finding->count;
  }
  saved_ = std::move(saved);
  return {};
}

Status RunFolder::keep_corpora(const Checkpoint& checkpoint) {
  for (const auto& [target, corpus, count] : std::views::zip(targets_, checkpoint.corpora, entries_saved_)) {
    for (; count < corpus.entries().size(); ++count) {
      const std::string& text = corpus.entries()[count].text;
      const Path path = corpus_of(target) / (id_of(text) + ".axg");
      if (idle_.erase(path) == 0) AX_TRY(write_file(path, text, Durability::until_power_fails));
    }
  }
  for (; checkpoint.covers_given && checkpoint.is_last && !idle_.empty(); idle_.erase(idle_.begin()))
    AX_TRY(remove_whole(*idle_.begin()));
  return {};
}

}  // namespace axcheck
