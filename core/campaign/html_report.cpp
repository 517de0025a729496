#include "axcheck/campaign/html_report.h"

#include "axcheck/campaign/folders.h"
#include "axcheck/io/markup.h"

namespace axcheck {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>axcheck report</title>
<style>
body{font:15px/1.45 system-ui,sans-serif;color:#1c1c1c;background:#fff;max-width:72rem;margin:2rem auto;padding:0 1rem}
h2{margin-top:2.2rem;border-bottom:1px solid #ccc} h3{overflow-wrap:anywhere}
table{border-collapse:collapse} th,td{padding:.15rem .7rem;text-align:right;border-bottom:1px solid #e6e6e6}
th:first-child,td:first-child{text-align:left;overflow-wrap:anywhere}
pre{background:#f5f5f5;padding:.7rem;white-space:pre-wrap;overflow-wrap:anywhere;font-size:13px;margin:0}
.pair{display:flex;flex-wrap:wrap;gap:1rem;align-items:flex-start} .pair pre{flex:1 1 28rem} svg{max-width:100%;height:auto}
#outcome{padding:.6rem 1rem;font-size:1.1rem} .found{background:#ffe0e0} .open{background:#fff2cc} .holds{background:#e0f3dc}
.chart polyline{fill:none;stroke:#1f66b3;stroke-width:2} .chart .label{font:12px system-ui;text-anchor:start} .chart .end{text-anchor:end}
</style></head><body><h1>axcheck report</h1>
)";

// Only `element`, `row` and the pictures take text from outside, and each escapes it.

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>\n", tag, xml_text(text));
}

std::string row(std::string_view cell, const auto&... values) {
  return "<tr>" + (element(cell, fmt::to_string(values)) + ...) + "</tr>\n";
}

std::string section(std::string_view id, std::string_view title, const std::string& body) {
  return body.empty() ? "" : fmt::format("<section id='{}'>{}{}</section>\n", id, element("h2", title), body);
}

/// The most frequent first.
std::string counts_table(std::string_view what, std::string_view unit, const std::map<std::string, uint64_t>& counts) {
  if (counts.empty()) return "";
  std::vector<std::pair<std::string, uint64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  std::string html = "<table>" + row("th", what, unit);
  for (const auto& [name, count] : sorted) html += row("td", name, count);
  return html + "</table>\n";
}

std::string outcome(const CheckReport& report) {
  const std::optional<std::string> shortfall = report.shortfall();
  const size_t count = report.findings.size();
  std::string text = fmt::format("{} finding{} in {} cases and {:.0f} s.", count, count == 1 ? "" : "s",
                                 report.total().cases, report.time.count());
  if (shortfall && count == 0) text += fmt::format(" Undecided: {}.", *shortfall);
  if (!report.finished) text += " The run has not finished.";
  return fmt::format("<p id='outcome' class='{}'>{}</p>\n",
                     count > 0                       ? "found"
                     : shortfall || !report.finished ? "open"
                                                     : "holds",
                     xml_text(text));
}

std::string findings(const CheckReport& report) {
  std::string html;
  for (const Finding& finding : report.findings) {
    const std::string description = describe(finding);
    const size_t heading = description.find('\n');
    html += fmt::format("<article>{}{}<div class='pair'>{}{}</div></article>\n",
                        element("h3", description.substr(0, heading)),
                        element("p", "Saved in " + finding.path.filename().string()),
                        element("pre", description.substr(heading + 1)), picture_of(finding));
  }
  return html;
}

std::string firing(const CheckReport& report) {
  using enum Verdict;
  std::string html = "<table>" + row("th", "Target", "Cases", "Fired", "Proved", "Tested", "Different", "Undecided");
  for (const auto& [name, tally] : report.targets) {
    html += row("td", name, tally.cases, fmt::format("{:.1f}%", tally.percent_fired()), tally.count(proved),
                tally.count(tested), tally.count(different), tally.count(undecided));
  }
  return html + "</table>\n";
}

/// One line for each run. Nothing if the quantity stays at zero.
std::string chart(const CheckReport& report, std::string_view title, uint64_t Moment::* quantity) {
  constexpr double kWidth = 480;
  constexpr double kHeight = 160;
  uint64_t most = 0;
  for (const Moment& moment : report.histories | std::views::join) most = std::max(most, moment.*quantity);
  if (most == 0) return "";
  std::string lines;
  for (const std::vector<Moment>& history : report.histories) {
    lines += fmt::format("<polyline points='0,{}", kHeight);
    for (const Moment& moment : history) {
      lines += fmt::format(" {:.1f},{:.1f}", kWidth * moment.seconds / report.time.count(),
                           kHeight * (1 - static_cast<double>(moment.*quantity) / static_cast<double>(most)));
    }
    lines += "'/>";
  }
  return fmt::format(
      "<svg class='chart' role='img' aria-label='{0}' width='{1}' height='{2}' viewBox='-10 -24 {1} {2}'><path d='M0,0 "
      "V{4} H{3}' fill='none' stroke='#666'/>{5}"
      "<text class='label' y='-10'>{0}, up to {6}</text><text class='label' y='{7}'>0</text><text class='label end' "
      "x='{3}' y='{7}'>{8:.0f} s</text></svg>\n",
      title, kWidth + 20, kHeight + 48, kWidth, kHeight, lines, most, kHeight + 16, report.time.count());
}

std::string unreached(const CheckReport& report) {
  std::string html;
  for (const auto& [target, functions] : report.unreached) {
    std::string uncalled;
    if (functions.empty()) html += element("p", fmt::format("Every line of {} ran.", target));
    for (const SourceFunction& function : functions) {
      std::string lines;
      for (const SourceLine& line : function.lines) lines += fmt::format("{:5}  {}\n", line.number, line.text);
      if (function.was_called)
        html += element("h3", fmt::format("{} in {}", function.name, function.file)) + element("pre", lines);
      if (!function.was_called) uncalled += fmt::format("{}{}", uncalled.empty() ? "" : ", ", function.name);
    }
    if (!uncalled.empty()) html += element("p", "Never called: " + uncalled);
  }
  return html;
}

std::string declines(const CheckReport& report) {
  std::string html;
  for (const auto& [target, reasons] : report.declines)
    html += fmt::format("<details>{}{}</details>\n", element("summary", target),
                        counts_table("Reason", "Nodes, in a sample of the cases", reasons));
  return html;
}

std::string families(const CheckReport& report) {
  std::map<std::string, uint64_t> counts;
  for (const Family& family : report.families) counts[family.graphs] = family.count;
  return counts_table("Graphs", "Count", counts);
}

}  // namespace

std::string html_report(const CheckReport& report) {
  const std::string doubts = counts_table("Op that is not modelled", "Cases", report.unmodelled) +
                             counts_table("Reason", "Cases", report.doubts);
  return std::string(kHead) + outcome(report) + section("findings", "Findings, by cause", findings(report)) +
         section("firing", "Firing rate", firing(report)) +
         section("families", "What was enumerated", families(report)) +
         section("coverage", "Coverage over time",
                 chart(report, "Branches and kinds of rewrite reached", &Moment::features) +
                     chart(report, "Cases that fired", &Moment::fired)) +
         section("undecided", "Undecided", doubts.empty() ? element("p", "No case was left undecided.") : doubts) +
         section("unreached", "Lines that never ran", unreached(report)) +
         section("declines", "Why passes declined", declines(report)) + "</body></html>\n";
}

}  // namespace axcheck
