// The commands that run a target: check, shrink and replay.

#include <unistd.h>

#include "axcheck/campaign/check.h"
#include "axcheck/campaign/folders.h"
#include "axcheck/io/files.h"
#include "axcheck/ir/scanner.h"
#include "commands.h"
#include "progress.h"
#include "table.h"
#include "targets.h"

namespace axcheck::cli {
namespace {

using nlohmann::json;

constexpr uint64_t kDefaultCases = 100'000;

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

json json_of(const Finding& finding) {
  return {{"kind", format_as(finding.failure.kind)},
          {"nodes", finding.before.op_count()},
          {"path", finding.path.string()},
          {"target", finding.target},
          {"count", finding.count},
          {"message", finding.failure.message}};
}

json json_of(const Tally& tally) {
  json verdicts;
  for (size_t i = 0; i < kVerdicts.size(); ++i) verdicts[kVerdicts[i]] = tally.verdicts[i];
  const double mean_nodes = static_cast<double>(tally.ops) / static_cast<double>(std::max<uint64_t>(tally.cases, 1));
  return {{"cases", tally.cases}, {"fired", tally.fired},     {"failed", tally.failed},
          {"verdicts", verdicts}, {"mean_nodes", mean_nodes}, {"bytes_saved", tally.bytes_before - tally.bytes_after}};
}

Printed listing(std::span<const Finding> findings) {
  Printed printed{findings.empty() ? Exit::holds : Exit::found, "", {{"findings", json::array()}}};
  for (const Finding& finding : findings) {
    printed.text += describe(finding) + '\n';
    printed.json["findings"].push_back(json_of(finding));
  }
  return printed;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Row row_of(const std::string& name, const Tally& tally) {
  Row row{name, fmt::to_string(tally.cases),
          fmt::format("{:.1f}%", 100.0 * static_cast<double>(tally.fired) /
                                     static_cast<double>(std::max<uint64_t>(tally.cases, 1)))};
  for (const uint64_t count : tally.verdicts) row.push_back(fmt::to_string(count));
  row.push_back(fmt::to_string(tally.bytes_before - tally.bytes_after));
  return row;
}

Printed summary(const CheckReport& report, const Arguments& arguments) {
  Printed printed = listing(report.findings);
  const Tally total = report.total();
  printed.json.update(json_of(total));
  printed.json.update({{"seconds", report.time.count()}, {"seed", arguments.seed}, {"undecided", report.doubts}});
  for (const auto& [reason, count] : report.doubts)
    printed.text += fmt::format("undecided on {}: {}\n", counted(count, "case"), reason);

  std::vector<Row> rows{{"pass", "cases", "fired", "proved", "tested", "different", "undecided", "bytes saved"}};
  for (const auto& [name, tally] : report.targets) {
    rows.push_back(row_of(name, tally));
    printed.json["targets"][name] = json_of(tally);
  }
  if (report.targets.size() > 1) rows.push_back(row_of("all", total));
  printed.text +=
      fmt::format("{}{} in {} of {:.1f} ops on average, in {:.1f} s, with seed {}\n", report.doubts.empty() ? "" : "\n",
                  counted(report.findings.size(), "finding"), counted(total.cases, "case"),
                  printed.json["mean_nodes"].get<double>(), report.time.count(), arguments.seed);
  if (const std::optional<std::string> shortfall = report.shortfall(); shortfall && report.findings.empty()) {
    printed.exit = Exit::undecided;
    printed.text += fmt::format("undecided: {}\n", *shortfall);
    printed.json["reason"] = *shortfall;
  }
  printed.text += '\n' + table_text(rows, 1);
  return printed;
}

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

struct SavedCase {
  Graph graph;
  std::vector<Target> targets;
};

Result<SavedCase> load_case(const Path& path, const TargetArguments& given) {
  if (!is_finding_folder(path)) return SavedCase{AX_TRY(load_graph(path)), AX_TRY(targets_for(given))};
  Finding finding = AX_TRY(load_finding(path));
  std::optional<TargetArguments> arguments = names_target(given) ? given : parse_target_arguments(finding.arguments);
  if (!arguments || !names_target(*arguments))
    return invalid("{}: it does not say how to run its target; name one", path.string());
  return SavedCase{std::move(finding.before), AX_TRY(within(path.string(), targets_for(*arguments)))};
}

}  // namespace

Result<Printed> check_command(const Arguments& arguments) {
  const std::vector<Target> targets = AX_TRY(targets_for(arguments.target));
  const Path folder = AX_TRY(findings_folder(arguments));
  const auto as_seconds = [](double count) { return Seconds(count); };
  CheckOptions options{arguments.seed, arguments.cases.value_or(arguments.seconds ? UINT64_MAX : kDefaultCases),
                       arguments.seconds.transform(as_seconds), arguments.jobs};
  options.timeout = arguments.target.timeout.transform(as_seconds);
  AX_TRY(read_shard(arguments.shard, options));
  options.progress = progress_bar();
  CheckReport report = check(targets, options);
  options.progress = nullptr;
  for (Finding& finding : report.findings) AX_TRY(save_finding(finding, folder));
  return summary(report, arguments);
}

Result<Printed> shrink_command(const Arguments& arguments) {
  if (!names_target(arguments.target)) return invalid("shrink needs a target, such as --pass NAME");
  const Target target = AX_TRY(targets_for(arguments.target)).front();
  const Graph graph = AX_TRY(load_graph(arguments.graph));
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
  AX_TRY(save_finding(finding, folder));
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
  for (const Path& path : paths) {
    const auto [graph, targets] = AX_TRY(load_case(path, arguments.target));
    for (const Target& target : targets) {
      const Judgement judgement = judge_isolated(target, graph, single_limit(arguments.target));
      if (judgement.failure) findings.emplace_back(finding_of(target, graph, judgement)).path = path;
      if (judgement.verdict == Verdict::undecided)
        doubts += fmt::format("undecided: {} on {}: {}\n", target.name, path.string(), judgement.doubt);
    }
  }
  Printed printed = listing(findings);
  if (findings.empty() && !doubts.empty()) printed.exit = Exit::undecided;
  printed.text +=
      fmt::format("{}{} in {}\n", doubts, counted(findings.size(), "finding"), counted(paths.size(), "saved graph"));
  printed.json["cases"] = paths.size();
  return printed;
}

}  // namespace axcheck::cli
