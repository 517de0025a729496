// The commands that run a target: check, shrink and replay; and merge, which joins what they found.

#include <unistd.h>

#include "axcheck/campaign/check.h"
#include "axcheck/campaign/folders.h"
#include "axcheck/campaign/merge.h"
#include "axcheck/campaign/neighbourhoods.h"
#include "axcheck/campaign/run_folder.h"
#include "axcheck/campaign/shell.h"
#include "axcheck/io/files.h"
#include "axcheck/ir/scanner.h"
#include "commands.h"
#include "junit.h"
#include "narrowing.h"
#include "progress.h"
#include "reports.h"
#include "targets.h"

namespace axcheck::cli {
namespace {

constexpr uint64_t kDefaultCases = 100'000;
constexpr uint64_t kDefaultContainedCases = 3'000;

/// Makes sure before the work starts that its results can be saved.
Result<Path> findings_folder(const Arguments& arguments) {
  Path folder = arguments.out.empty() ? "axcheck-findings" : arguments.out;
  Path existing = std::filesystem::absolute(folder);
  while (!std::filesystem::exists(existing)) existing = existing.parent_path();
  if (!std::filesystem::is_directory(existing) || access(existing.c_str(), W_OK) != 0) {
    return invalid("{}: findings cannot be saved there, since {} is not a writable folder", folder.string(),
                   existing.string());
  }
  return folder;
}

/// For one given graph, which may be a whole model.
Seconds single_limit(const TargetArguments& arguments) { return Seconds(arguments.timeout.value_or(60)); }

/// K may run from 1 to N or from 0 to N - 1, as CI systems variously count.
Status read_shard(const std::string& text, CheckOptions& options) {
  Scanner in(text);
  const int64_t part = in.integer().value_or(-1);
  const int64_t parts = in.accept("/") ? in.integer().value_or(0) : 0;
  if (part < 0 || parts < 1 || part > parts || !in.at_end())
    return invalid("--shard takes K/N with K from 1 to N, not '{}'", text);
  options.shard = part % parts;
  options.shards = parts;
  return {};
}

Result<CheckOptions> read_options(const Arguments& arguments, const Target& target) {
  const auto as_seconds = [](double count) { return Seconds(count); };
  const uint64_t cases = arguments.seconds  ? CheckOptions::kUnlimited
                         : target.contained ? kDefaultContainedCases
                                            : kDefaultCases;
  CheckOptions options{arguments.seed, arguments.cases.value_or(cases), arguments.seconds.transform(as_seconds),
                       arguments.jobs};
  options.timeout = arguments.target.timeout.transform(as_seconds);
  options.measures_all = arguments.max_missed.has_value();
  options.shows_missed = true;
  options.exhaustive = arguments.exhaustive;
  options.stops_at_first_finding = arguments.fail_fast;
  if (arguments.max_missed && !target.gives_graphs)
    return invalid("--max-missed needs a target that gives graphs, which {} does not", target.name);
  AX_TRY(read_shard(arguments.shard, options));
  if (arguments.like.empty()) return options;
  options.like = neighbourhoods(AX_TRY(graph_in(arguments.like, arguments.target)), arguments.seed);
  if (options.like.empty()) return invalid("{}: no part of it is made of ops that axcheck models", arguments.like);
  return options;
}

TestCase test_case(const Finding& finding, std::string outcome) {
  return {finding.path.filename().string(), std::move(outcome), finding.failure.message, describe(finding)};
}

std::vector<TestCase> test_cases(const CheckReport& report, const KnownFindings& known, const Arguments& arguments) {
  std::vector<TestCase> cases;
  const std::optional<std::string> shortfall = report.shortfall();
  for (const auto& [name, tally] : report.targets) {
    if (!std::ranges::contains(report.findings, name, &Finding::target))
      cases.push_back({name, shortfall ? "error" : "", shortfall.value_or("")});
    if (const std::optional<std::string> excess = missed_too_much(name, tally, arguments))
      cases.push_back({name + ": missed optimisations", "failure", *excess});
  }
  for (const Finding& finding : report.findings) cases.push_back(test_case(finding, "failure"));
  for (const Finding& finding : known.failing) cases.push_back(test_case(finding, "skipped"));
  return cases;
}

/// What tells one run on a target from another.
std::string settings_of(const Arguments& arguments, const CheckOptions& options) {
  const Limits& limits = arguments.limits;
  return fmt::to_string(std::tie(options.seed, options.shard, options.shards, options.cases, options.exhaustive,
                                 limits.ops, limits.types, limits.ranks, limits.opsets, arguments.like));
}

/// Checks the targets, and keeps the run in `folder` if it is timed, names a folder or finds something.
Result<CheckReport> check_and_keep(std::span<const Target> targets, CheckOptions options, const Path& folder,
                                   const Arguments& arguments, bool& is_kept) {
  RunFolder run(folder, targets, settings_of(arguments, options));
  if (options.steers()) AX_TRY(run.resume(options));
  is_kept = arguments.seconds || !arguments.out.empty();
  options.keep = [&](const Checkpoint& checkpoint) {
    const std::vector<Finding>& findings = checkpoint.report.findings;
    is_kept =
        is_kept || !std::ranges::all_of(findings, [&](const Finding& finding) { return options.accepts(finding); });
    const Status kept = is_kept ? run.keep(checkpoint, options) : Status();
    if (kept) return;
    std::string unsaved;
    for (const Finding& finding : findings)
      unsaved += is_finding_folder(finding.path) ? "" : "\n\nnot saved: " + describe(finding);
    throw std::runtime_error(kept.error().message + unsaved);
  };
  options.progress = progress_bar();
  return check(targets, options);
}

Result<Printed> conclusion(const CheckReport& report, const KnownFindings& known, const std::optional<Path>& page,
                           const Arguments& arguments) {
  if (!arguments.junit.empty())
    AX_TRY(write_file(arguments.junit, junit_xml(test_cases(report, known, arguments), report.time.count())));
  return summary(report, known, page, arguments);
}

/// Loads each target once, however many saved cases name it.
class Replayer {
 public:
  explicit Replayer(const TargetArguments& given) : given_(given) {}

  Result<std::pair<Graph, std::vector<Target>>> load(const Path& path) {
    if (!is_finding_folder(path)) return std::pair(AX_TRY(graph_in(path, given_)), AX_TRY(targets(given_)));
    Finding finding = AX_TRY(load_finding(path));
    if (names_target(given_)) return std::pair(std::move(finding.before), AX_TRY(targets(given_)));
    const std::optional<TargetArguments> recorded = parse_target_arguments(finding.arguments);
    if (!recorded || !names_target(*recorded))
      return invalid("{}: it does not say how to run its target; name one", path.string());
    if (!recorded->command.empty()) {
      return invalid("{}: a command from a file is not run unasked; to run it, add --command {}", path.string(),
                     shell_word(recorded->command));
    }
    return std::pair(std::move(finding.before), AX_TRY(within(path.string(), targets(*recorded))));
  }

 private:
  Result<std::vector<Target>> targets(const TargetArguments& arguments) {
    const auto found = std::ranges::find(loaded_, arguments, &Loaded::first);
    return found != loaded_.end() ? found->second
                                  : loaded_.emplace_back(arguments, AX_TRY(targets_for(arguments))).second;
  }

  using Loaded = std::pair<TargetArguments, std::vector<Target>>;
  const TargetArguments& given_;
  std::vector<Loaded> loaded_;
};

}  // namespace

Result<Printed> check_command(const Arguments& arguments) {
  const Path folder = AX_TRY(findings_folder(arguments));
  std::vector<Target> targets = AX_TRY(targets_for(arguments.target));
  for (Target& target : targets) AX_TRY(apply_limits(arguments.limits, target.generator));
  CheckOptions options = AX_TRY(read_options(arguments, targets.front()));
  constexpr double kPatienceWithKnown = 10;
  KnownFindings known =
      arguments.known.empty()
          ? KnownFindings()
          : AX_TRY(KnownFindings::load(arguments.known, targets,
                                       Seconds(arguments.target.timeout.value_or(kPatienceWithKnown))));
  options.known = known.failing;

  bool is_kept = false;
  CheckReport report = AX_TRY(check_and_keep(targets, std::move(options), folder, arguments, is_kept));
  known.absorb(report.findings);
  return conclusion(report, known, is_kept ? std::optional(folder / kReportFile) : std::nullopt, arguments);
}

Result<Printed> merge_command(const Arguments& arguments) {
  const Path folder = AX_TRY(findings_folder(arguments));
  const std::vector<Path> folders(arguments.paths.begin(), arguments.paths.end());
  return conclusion(AX_TRY(merge_runs(folders, folder)), {}, folder / kReportFile, arguments);
}

Result<Printed> shrink_command(const Arguments& arguments) {
  if (!names_target(arguments.target)) return invalid("shrink needs a target, such as --pass NAME");
  const Target target = AX_TRY(targets_for(arguments.target)).front();
  const Graph graph = AX_TRY(graph_in(arguments.graph, arguments.target));
  const Path folder = AX_TRY(findings_folder(arguments));
  const SafeJudge judge_safely = [&](const Graph& candidate) {
    return judge_isolated(target, candidate, single_limit(arguments.target));
  };
  const Judgement judgement = judge_safely(graph);
  if (!judgement.failure) {
    const bool undecided = judgement.verdict == Verdict::undecided;
    const std::string reason = undecided ? "undecided: " + judgement.doubt
                                         : fmt::format("{} does not fail on {}", target.name, arguments.graph);
    return Printed{undecided ? Exit::undecided : Exit::holds,
                   reason + '\n',
                   {{"nodes", graph.op_count()}, {"path", nullptr}, {"reason", reason}}};
  }
  Finding finding = shrink_finding(target, graph, judgement, judge_safely);
  AX_TRY(save_finding(finding, target, folder));
  return Printed{Exit::found,
                 fmt::format("{}\nshrunk from {} to {}\n", describe(finding), counted(graph.op_count(), "op"),
                             finding.before.op_count()),
                 json_of(finding)};
}

Result<Printed> replay_command(const Arguments& arguments) {
  std::vector<Path> paths;
  for (const std::string& path : arguments.paths) paths.append_range(AX_TRY(saved_cases(path)));
  if (paths.empty()) return invalid("{}: there are no findings or graphs there", arguments.paths.front());
  std::vector<Finding> findings;
  std::string doubts;
  std::vector<TestCase> cases;
  Replayer replayer(arguments.target);
  const auto start = std::chrono::steady_clock::now();
  for (const Path& path : paths) {
    const auto [graph, targets] = AX_TRY(replayer.load(path));
    for (const Target& target : targets) {
      const Judgement judgement = judge_isolated(target, graph, single_limit(arguments.target));
      if (judgement.failure) findings.emplace_back(finding_of(target, graph, judgement)).path = path;
      const std::string name = fmt::format("{} on {}", target.name, path.string());
      cases.push_back(judgement.failure ? test_case(findings.back(), "failure")
                                        : TestCase{name, judgement.doubt.empty() ? "" : "error", judgement.doubt});
      cases.back().name = name;
      if (judgement.verdict == Verdict::undecided) doubts += fmt::format("undecided: {}: {}\n", name, judgement.doubt);
    }
  }
  if (!arguments.junit.empty())
    AX_TRY(write_file(arguments.junit, junit_xml(cases, Seconds(std::chrono::steady_clock::now() - start).count())));
  Printed printed = listing(findings);
  if (findings.empty() && !doubts.empty()) printed.exit = Exit::undecided;
  printed.text +=
      fmt::format("{}{} in {}\n", doubts, counted(findings.size(), "finding"), counted(paths.size(), "saved graph"));
  printed.json["cases"] = paths.size();
  return printed;
}

}  // namespace axcheck::cli
