#include "reports.h"

#include "axcheck/ir/text.h"
#include "table.h"

namespace axcheck::cli {
namespace {

using nlohmann::json;

json json_of(const Missed& missed) {
  return {{"measured", missed.measured},
          {"cases", missed.cases},
          {"bytes_left", missed.bytes_left},
          {"bytes_best", missed.bytes_best},
          {"percent", missed.percent()}};
}

json json_of(const Tally& tally) {
  json verdicts;
  for (size_t i = 0; i < kVerdicts.size(); ++i) verdicts[kVerdicts[i]] = tally.verdicts[i];
  const double mean_nodes = static_cast<double>(tally.ops) / static_cast<double>(std::max<uint64_t>(tally.cases, 1));
  return {{"cases", tally.cases},           {"fired", tally.fired},
          {"failed", tally.failed},         {"verdicts", verdicts},
          {"mean_nodes", mean_nodes},       {"bytes_saved", tally.bytes_before - tally.bytes_after},
          {"missed", json_of(tally.missed)}};
}

Row row_of(const std::string& name, const Tally& tally) {
  Row row{name, fmt::to_string(tally.cases), fmt::format("{:.1f}%", tally.percent_fired())};
  for (const uint64_t count : tally.verdicts) row.push_back(fmt::to_string(count));
  row.push_back(fmt::to_string(tally.bytes_before - tally.bytes_after));
  row.push_back(tally.missed.measured == 0 ? "-" : fmt::format("{:.1f}%", tally.missed.percent()));
  return row;
}

void add_missed_examples(const CheckReport& report, Printed& printed) {
  json& examples = printed.json["missed"]["examples"] = json::array();
  for (const MissedExample& example : report.missed) {
    printed.text += describe(example) + '\n';
    examples.push_back({{"nodes", example.before.op_count()},
                        {"bytes_left", example.bytes_left},
                        {"bytes_best", example.bytes_best},
                        {"before", to_text(example.before)},
                        {"after", to_text(example.after)},
                        {"best", to_text(example.best)},
                        {"description", describe(example)}});
  }
}

void add_coverage(const CheckReport& report, Printed& printed) {
  printed.json.update({{"declines", report.declines}, {"covered", json::array()}, {"unreached", json::array()}});
  for (const Family& family : report.families) {
    printed.json["covered"].push_back({{"graphs", family.graphs}, {"count", family.count}});
    printed.text += fmt::format("enumerated {}: {}\n", counted(family.count, "graph"), family.graphs);
  }
  for (const SourceFunction& function : report.unreached | std::views::values | std::views::join) {
    const auto numbers = function.lines | std::views::transform(&SourceLine::number) | std::ranges::to<std::vector>();
    printed.json["unreached"].push_back(
        {{"file", function.file}, {"function", function.name}, {"lines", numbers}, {"called", function.was_called}});
    if (function.was_called)
      printed.text += fmt::format("never ran, in {}: {}:{}\n", function.name, function.file, fmt::join(numbers, ", "));
  }
}

}  // namespace

json json_of(const Finding& finding) {
  return {{"kind", format_as(finding.failure.kind)},
          {"nodes", finding.before.op_count()},
          {"path", finding.path.string()},
          {"target", finding.target},
          {"count", finding.count},
          {"message", finding.failure.message},
          {"description", describe(finding)}};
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

std::optional<std::string> missed_too_much(const std::string& name, const Tally& tally, const Arguments& arguments) {
  if (!arguments.max_missed || tally.missed.percent() <= *arguments.max_missed) return std::nullopt;
  return fmt::format("{:.3g}% of the movement that {} leaves is needless, which is over {}%", tally.missed.percent(),
                     name, *arguments.max_missed);
}

Printed summary(const CheckReport& report, const KnownFindings& known, const std::optional<std::filesystem::path>& page,
                const Arguments& arguments) {
  Printed printed = listing(report.findings);
  const Tally total = report.total();
  printed.json.update(json_of(total));
  printed.json.update({{"seconds", report.time.count()},
                       {"seed", arguments.seed},
                       {"undecided", report.doubts},
                       {"unmodelled", report.unmodelled},
                       {"target_seconds", total.target_time.count()},
                       {"finished", report.finished},
                       {"report", page ? json(*page) : json()},
                       {"known", json::array()},
                       {"gone", known.gone}});
  add_missed_examples(report, printed);
  const size_t findings_end = printed.text.size();
  add_coverage(report, printed);
  for (const Finding& finding : known.failing) {
    printed.json["known"].push_back(json_of(finding));
    printed.text += fmt::format("known, on {}: {}\n", counted(finding.count, "case"), finding.path.string());
  }
  for (const std::filesystem::path& path : known.gone)
    printed.text += fmt::format("gone, and no longer fails: {}\n", path.string());
  for (const auto& [op, count] : report.unmodelled)
    printed.text += fmt::format("undecided on {}: {} is not modelled\n", counted(count, "case"), op);
  for (const auto& [reason, count] : report.doubts)
    printed.text += fmt::format("undecided on {}: {}\n", counted(count, "case"), reason);

  std::vector<Row> rows{
      {"pass", "cases", "fired", "proved", "tested", "different", "undecided", "bytes saved", "missed"}};
  for (const auto& [name, tally] : report.targets) {
    rows.push_back(row_of(name, tally));
    printed.json["targets"][name] = json_of(tally);
  }
  if (report.targets.size() > 1) rows.push_back(row_of("all", total));
  printed.text += fmt::format(
      "{}{} in {} of {:.1f} ops on average, in {:.1f} s{}\n", printed.text.size() == findings_end ? "" : "\n",
      counted(report.findings.size(), arguments.known.empty() ? "finding" : "new finding"),
      counted(total.cases, "case"), printed.json["mean_nodes"].get<double>(), report.time.count(),
      arguments.paths.empty() ? fmt::format(", with seed {}", arguments.seed) : "");
  if (!report.finished)
    printed.text += arguments.seconds && !arguments.cases && !arguments.exhaustive
                        ? "interrupted: the same command carries on from here\n"
                        : "interrupted\n";
  if (page) printed.text += fmt::format("report: {}\n", page->string());
  if (const std::optional<std::string> shortfall = report.shortfall(); shortfall && report.findings.empty()) {
    printed.exit = Exit::undecided;
    printed.text += fmt::format("undecided: {}\n", *shortfall);
    printed.json["reason"] = *shortfall;
  }
  for (const auto& [name, tally] : report.targets) {
    if (const std::optional<std::string> excess = missed_too_much(name, tally, arguments)) {
      printed.exit = Exit::found;
      printed.text += *excess + '\n';
      printed.json["reason"] = *excess;
    }
  }
  printed.text += '\n' + table_text(rows, 1);
  return printed;
}

}  // namespace axcheck::cli
